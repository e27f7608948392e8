/** @file A table that sorts and searches. It draws one page of rows at a time, to stay quick. */

import { arrowMove, button, el } from "bellmap/dom.js";
import { FULL_DIGITS, formatNumber } from "bellmap/format.js";
import { indices } from "bellmap/geometry.js";

/**
 * @typedef {object} Column Its functions take a row's number, which sorting does not change.
 * @property {string} name Its heading.
 * @property {(row: number) => string|number} cell It returns what a row shows.
 * @property {(row: number) => string|number} [sortKey] It returns what to sort by, if not `cell`.
 * @property {?((row: number) => boolean)} [warns] It returns whether a row's decision is wrong.
 * @property {boolean} [isText] Whether it holds words, which are searched and aligned left.
 * @property {boolean} [isSentence] Whether it holds sentences, which need more room.
 */

const DEFAULT_PAGE_SIZE = 25;
// A longer text gets a wider column, so that a phone does not put each word on a line of its own.
const MAX_SHORT_TEXT_LENGTH = 16;
const ASCENDING = 1;
// Unicode does not take these letters apart into a plain one and an accent.
const PLAIN_LETTERS = {
  ø: "o",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ł: "l",
  đ: "d",
  ð: "d",
  þ: "th",
  ı: "i",
};
const ACCENT_OR_SPACE = /[\p{M}\s]/gu;
const NOT_ASCII = /[^ -~]/g;
const BLANK_TEXTS = ["", "–", "?"];
// This puts "s2" before "s10".
const collator = new Intl.Collator("en", { numeric: true });

/** A table with a search box and buttons that turn its pages. */
export class Listing {
  /**
   * With `onPick`, a row can be picked, and `onPick(row)` is then called. Only the page's main
   * table, which `isMain` marks, gives its elements ids.
   */
  constructor({ onPick, isMain = false, pageSize = DEFAULT_PAGE_SIZE } = {}) {
    this.onPick = onPick;
    this.pageSize = pageSize;
    this.columns = [];
    this.rowCount = 0;
    this.pickedRow = null;
    this.isLeftOut = () => false;
    // These are the rows that pass the search and the filter, in their sorted order.
    this.rows = [];
    this.page = 0;
    this.sortedColumn = null;
    this.sortDirection = ASCENDING;

    const toolbar = this.buildToolbar(isMain);
    this.head = el("tr");
    this.body = el("tbody");
    const id = isMain ? "listing" : null;
    const table = el("table", { id }, el("thead", {}, this.head), this.body);
    this.element = el("div", {}, toolbar, el("div", { class: "scrolls listing" }, table));
  }

  buildToolbar(isMain) {
    const startAgain = () => this.refresh(0);
    this.searchBox = el("input", {
      type: "search",
      id: isMain ? "search" : null,
      placeholder: "Search",
      "aria-label": "Search the table",
      oninput: startAgain,
    });
    this.onlyWrongBox = el("input", { type: "checkbox", onchange: startAgain });
    this.filter = el("label", { hidden: true }, this.onlyWrongBox, "Only decisions to change");
    this.counter = el("span", { class: "muted" });
    this.previousButton = button("Previous", () => this.turnTo(this.page - 1));
    this.nextButton = button("Next", () => this.turnTo(this.page + 1));
    const parts = [this.searchBox, this.filter, this.counter, this.previousButton, this.nextButton];
    return el("div", { class: "row" }, parts);
  }

  /**
   * Show `rowCount` rows of some columns, but none for which `isLeftOut(row)` is true.
   *
   * The search, the order and the page stay as they were.
   */
  show(columns, rowCount, pickedRow, isLeftOut = () => false) {
    if (this.head.children.length !== columns.length) {
      const headings = columns.map((column, index) => this.buildHeading(column, index));
      this.head.replaceChildren(...headings);
    }
    this.columns = columns;
    this.rowCount = rowCount;
    this.pickedRow = pickedRow;
    this.isLeftOut = isLeftOut;
    this.filter.hidden = !columns.some((column) => column.warns);
    this.refresh(this.page);
  }

  buildHeading(column, index) {
    const sortButton = button(column.name, () => this.sortBy(index));
    return el("th", { class: column.isText ? "text" : null, scope: "col" }, sortButton);
  }

  /** Sort by the column with this index, or reverse the order if it is already the sorted one. */
  sortBy(columnIndex) {
    this.sortDirection = this.sortedColumn === columnIndex ? -this.sortDirection : ASCENDING;
    this.sortedColumn = columnIndex;
    const order = this.sortDirection === ASCENDING ? "ascending" : "descending";
    for (const [index, heading] of [...this.head.children].entries()) {
      heading.ariaSort = index === columnIndex ? order : null;
    }
    this.refresh(0);
  }

  /** Filter and sort the rows again, and show a page of them. */
  refresh(page) {
    this.rows = this.matchingRows();
    const column = this.columns[this.sortedColumn];
    if (column) {
      this.sortRows(column);
    }
    this.turnTo(page);
  }

  matchingRows() {
    let rows = indices(this.rowCount).filter((row) => !this.isLeftOut(row));
    const query = searchable(this.searchBox.value);
    if (query) {
      const textColumns = this.columns.filter((column) => column.isText);
      const matches = (row) =>
        textColumns.some(({ cell }) => searchable(cell(row)).includes(query));
      rows = rows.filter(matches);
    }
    if (this.onlyWrongBox.checked) {
      rows = rows.filter((row) => this.columns.some((column) => column.warns?.(row)));
    }
    return rows;
  }

  /** Sort the rows by a column. Blank cells come last in either direction. */
  sortRows(column) {
    const keyOf = column.sortKey ?? column.cell;
    const keys = indices(this.rowCount).map((row) => keyOf(row));
    const blanks = keys.map(isBlank);
    const compare = column.isText ? collator.compare : compareNumbers;
    this.rows.sort((first, second) => {
      if (blanks[first] !== blanks[second]) {
        return blanks[first] ? 1 : -1;
      }
      return this.sortDirection * compare(keys[first], keys[second]);
    });
  }

  /** Show a page, or the nearest one that exists. */
  turnTo(page) {
    const { rows, pageSize } = this;
    const lastPage = Math.ceil(rows.length / pageSize) - 1;
    this.page = Math.max(0, Math.min(page, lastPage));
    const first = this.page * pageSize;
    const pageRows = rows.slice(first, first + pageSize);

    // The rows are new elements, so the keyboard's focus has to be put back.
    const focusedIndex = [...this.body.children].indexOf(document.activeElement);
    this.body.replaceChildren(...pageRows.map((row) => this.buildRow(row)));
    this.body.children[focusedIndex]?.focus();

    if (pageRows.length > 0) {
      const total = rows.length.toLocaleString("en");
      this.counter.textContent = `${first + 1}–${first + pageRows.length} of ${total}`;
    } else {
      this.counter.textContent = "no match";
    }
    this.previousButton.disabled = this.page === 0;
    this.nextButton.disabled = first + pageSize >= rows.length;
    const fitsOnePage = this.rowCount <= pageSize;
    this.previousButton.hidden = fitsOnePage;
    this.nextButton.hidden = fitsOnePage;
  }

  buildRow(row) {
    const cells = this.columns.map((column) => buildCell(column, row));
    if (!this.onPick) {
      return el("tr", {}, cells);
    }
    const attributes = {
      tabindex: 0,
      "aria-current": String(row === this.pickedRow),
      onclick: () => this.onPick(row),
      onkeydown: (event) => this.handleKey(event, row),
    };
    return el("tr", attributes, cells);
  }

  handleKey(event, row) {
    const move = arrowMove(event);
    if (event.key === "Enter") {
      this.onPick(row);
    } else if (move && move.down !== 0) {
      event.preventDefault();
      this.pickNeighbour(row, move.down);
    }
  }

  /** Pick the row that lies `offset` places after `row`, on whichever page it is. */
  pickNeighbour(row, offset) {
    const position = this.rows.indexOf(row) + offset;
    if (position < 0 || position >= this.rows.length) {
      return;
    }
    this.turnTo(Math.floor(position / this.pageSize));
    this.body.children[position % this.pageSize].focus();
    this.onPick(this.rows[position]);
  }
}

function buildCell(column, row) {
  const value = column.cell(row);
  const text = typeof value === "number" ? formatNumber(value, FULL_DIGITS) : value;
  const classes = [
    column.isText ? "text" : "",
    column.isText && text?.length > MAX_SHORT_TEXT_LENGTH ? "long" : "",
    column.isSentence ? "sentence" : "",
    column.warns?.(row) ? "wrong" : "",
  ];
  return el("td", { class: classes.join(" ") }, text);
}

/** Return text without what people do not type when they search: accents, capitals and spaces. */
function searchable(text) {
  return text
    .normalize("NFKD")
    .replace(ACCENT_OR_SPACE, "")
    .toLowerCase()
    .replace(NOT_ASCII, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

function isBlank(key) {
  return key == null || Number.isNaN(key) || BLANK_TEXTS.includes(key);
}

/** Compare two numbers for sorting. Subtracting them would give NaN for equal infinities. */
function compareNumbers(first, second) {
  if (first < second) {
    return -1;
  }
  return first > second ? 1 : 0;
}
