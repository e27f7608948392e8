// A table that sorts and searches, and draws one page of rows at a time so that it stays quick.

import { button, el, moveOf } from "bellmap/dom.js";
import { number } from "bellmap/format.js";

const PAGE = 25;
// Letters that Unicode does not take apart into a plain one and an accent.
const PLAIN = { ø: "o", ß: "ss", æ: "ae", œ: "oe", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };
const collator = new Intl.Collator("en", { numeric: true });

/** Drop what people do not type when they search: accents, letter case and spaces. */
function plain(text) {
  return text
    .normalize("NFKD")
    .replace(/[\p{M}\s]/gu, "")
    .toLowerCase()
    .replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter);
}

function isBlank(key) {
  return key == null || key === "" || key === "–" || key === "?" || Number.isNaN(key);
}

export class Listing {
  /** Only a page's main table has `ids`. With `onPick`, a row can be picked. */
  constructor({ onPick, ids = false, pageSize = PAGE } = {}) {
    this.pageSize = pageSize;
    Object.assign(this, { onPick, page: 0, sortedBy: null, direction: 1 });
    const restart = () => this.arrange(0);
    this.search = el("input", {
      type: "search",
      id: ids && "search",
      placeholder: "Search",
      "aria-label": "Search the table",
      oninput: restart,
    });
    this.only = el("input", { type: "checkbox", onchange: restart });
    this.filter = el("label", { hidden: true }, this.only, "Only decisions to change");
    this.head = el("tr");
    this.body = el("tbody");
    this.count = el("span", { class: "muted" });
    this.pagers = [-1, 1].map((by) =>
      button(by < 0 ? "Previous" : "Next", () => this.turnTo(this.page + by)),
    );
    this.element = el(
      "div",
      {},
      el("div", { class: "row" }, this.search, this.filter, this.count, this.pagers),
      el(
        "div",
        { class: "scrolls listing" },
        el("table", { id: ids && "listing" }, el("thead", {}, this.head), this.body),
      ),
    );
  }

  /** Each column has a name, `of(row)`, and may be `text` or have its own sorting `key(row)`. */
  show(columns, size, picked) {
    if (this.head.children.length !== columns.length) {
      const heading = ({ name, text }, at) =>
        el(
          "th",
          { class: text && "text", scope: "col" },
          button(name, () => this.sort(at)),
        );
      this.head.replaceChildren(...columns.map(heading));
    }
    Object.assign(this, { columns, size, picked });
    this.filter.hidden = !columns.some(({ warns }) => warns);
    this.arrange(this.page);
  }

  sort(at) {
    this.direction = this.sortedBy === at ? -this.direction : 1;
    this.sortedBy = at;
    const order = this.direction > 0 ? "ascending" : "descending";
    for (const [place, heading] of [...this.head.children].entries())
      heading.ariaSort = place === at ? order : null;
    this.arrange(0);
  }

  arrange(page) {
    const query = plain(this.search.value);
    const texts = this.columns.filter(({ text }) => text);
    this.rows = Array.from({ length: this.size }, (_, row) => row);
    if (query)
      this.rows = this.rows.filter((row) => texts.some(({ of }) => plain(of(row)).includes(query)));
    if (this.only.checked)
      this.rows = this.rows.filter((row) => this.columns.some(({ warns }) => warns?.(row)));
    const column = this.columns[this.sortedBy];
    if (column) {
      const keys = Array.from({ length: this.size }, (_, row) => (column.key ?? column.of)(row));
      const compare = column.text ? collator.compare : (a, b) => (a > b) - (a < b);
      this.rows.sort(
        (a, b) => isBlank(keys[a]) - isBlank(keys[b]) || this.direction * compare(keys[a], keys[b]),
      );
    }
    this.turnTo(page);
  }

  /** Pick the row before or after `row`, on whichever page it is. */
  step(row, by) {
    const at = this.rows.indexOf(row) + by;
    if (!(at in this.rows)) return;
    this.turnTo(Math.floor(at / this.pageSize));
    this.body.children[at % this.pageSize].focus();
    this.onPick(this.rows[at]);
  }

  turnTo(page) {
    this.page = Math.max(0, Math.min(page, Math.ceil(this.rows.length / this.pageSize) - 1));
    const first = this.page * this.pageSize;
    const shown = this.rows.slice(first, first + this.pageSize);
    const focused = [...this.body.children].indexOf(document.activeElement);
    this.body.replaceChildren(...shown.map((row) => this.rowOf(row)));
    this.body.children[focused]?.focus();
    this.count.textContent = shown.length
      ? `${first + 1}–${first + shown.length} of ${this.rows.length.toLocaleString("en")}`
      : "no match";
    this.pagers[0].disabled = this.page === 0;
    this.pagers[1].disabled = first + this.pageSize >= this.rows.length;
    for (const pager of this.pagers) pager.hidden = this.size <= this.pageSize;
  }

  rowOf(row) {
    const cells = this.columns.map(({ of, text, wide, warns }) => {
      const value = of(row);
      return el(
        "td",
        { class: `${text ? "text" : ""} ${wide ? "sentence" : ""} ${warns?.(row) ? "wrong" : ""}` },
        typeof value === "number" ? number(value, 6) : value,
      );
    });
    if (!this.onPick) return el("tr", {}, cells);
    const pick = () => this.onPick(row);
    const onkeydown = (event) => {
      const by = moveOf(event)?.[0];
      if (event.key === "Enter") pick();
      if (!by) return;
      event.preventDefault();
      this.step(row, by);
    };
    return el(
      "tr",
      { tabindex: 0, "aria-current": String(row === this.picked), onclick: pick, onkeydown },
      cells,
    );
  }
}
