/** @file A result's tables, which are the same ones that the terminal prints. */

import { el, remark } from "bellmap/dom.js";
import { indices } from "bellmap/geometry.js";
import { Listing } from "bellmap/listing.js";

/**
 * @typedef {object} TableData
 * @property {string} title The card's heading.
 * @property {[string, string[]][]} columns Each column's name and its cells, already written out.
 * @property {string[]} text The names of the columns that hold words and not numbers.
 * @property {?number} shown The number of rows to show at a time, if not all of them.
 * @property {?string} footer A sentence to put below the table.
 */

// A table with this many columns, or with more characters across than this, needs a wide card.
const MIN_WIDE_COLUMNS = 4;
const MAX_NARROW_CHARACTERS = 45;
// The terminal draws bars with this character.
const BAR_CHARACTER = "▇";
const PERCENTAGE = /^[\d.]+%$/;
const THOUSANDS_SEPARATOR = /,(?=\d)/g;

/** Return the card of a `TableData`. A long table, or the page's main one, sorts and searches. */
export function tableCard(data, isMain = false) {
  const columns = data.columns.map(([name, cells]) => {
    return { name, cells, isText: data.text.includes(name) };
  });
  const parts = [el("h2", {}, data.title)];
  if (columns.length > 0) {
    const rowCount = columns[0].cells.length;
    const isLong = Boolean(data.shown) && rowCount > data.shown;
    if (isMain || isLong) {
      const listing = new Listing({ isMain, pageSize: data.shown ?? undefined });
      listing.show(columns.map(sortableColumn), rowCount);
      parts.push(listing.element);
    } else {
      parts.push(staticTable(columns, rowCount));
    }
  }
  if (data.footer) {
    parts.push(remark(data.footer));
  }
  return el("section", { class: isWide(columns) ? "card wide" : "card" }, parts);
}

function isWide(columns) {
  let characters = 0;
  for (const { cells } of columns) {
    characters += Math.max(...cells.map((text) => text.length));
  }
  return columns.length >= MIN_WIDE_COLUMNS || characters > MAX_NARROW_CHARACTERS;
}

/** Return a `Column` for a listing. Numbers are read back from their text to be sorted. */
function sortableColumn({ name, cells, isText }) {
  const column = { name, isText, cell: (row) => cells[row] };
  if (!isText) {
    column.sortKey = (row) => Number.parseFloat(cells[row].replace(THOUSANDS_SEPARATOR, ""));
  }
  return column;
}

function staticTable(columns, rowCount) {
  const headings = columns.map(({ name, isText }) => {
    return el("th", { class: isText ? "text" : null }, name);
  });
  const rows = indices(rowCount).map((row) => {
    const cells = columns.map((column) => staticCell(column, row));
    return el("tr", {}, cells);
  });
  const table = el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, rows));
  return el("div", { class: "scrolls" }, table);
}

function staticCell(column, row) {
  const text = column.cells[row];
  if (text.startsWith(BAR_CHARACTER)) {
    return el("td", { class: "text bar", "aria-hidden": "true" }, text);
  }
  if (column.isText) {
    return el("td", { class: "text" }, text);
  }
  // The style sheet draws a bar behind a share. A quantile is a percentage, but is not a share.
  if (column.name !== "quantile" && PERCENTAGE.test(text)) {
    return el("td", { class: "share", style: `--share: ${text}` }, text);
  }
  return el("td", {}, text);
}
