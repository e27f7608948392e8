// The report: states to explore if the result has any, and its tables and curves.

import { Chart } from "bellmap/chart.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { graphic } from "bellmap/graphics.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { Listing } from "bellmap/listing.js";
import { Timeline } from "bellmap/timeline.js";
import { unpacked } from "bellmap/unpack.js";

const WIDE_COLUMNS = 4;

function sortable({ columns, text: texts, shown }, ids) {
  const listing = new Listing({ ids, pageSize: shown ?? undefined });
  const described = columns.map(([name, cells]) => {
    const text = texts.includes(name);
    const key = (row) =>
      text ? cells[row] : Number.parseFloat(cells[row].replace(/,(?=\d)/g, ""));
    return { name, text, key, of: (row) => cells[row] };
  });
  listing.show(described, columns[0][1].length);
  return listing.element;
}

/** A column of shares has a bar behind each. */
function plain({ columns, text }) {
  const cell = ([name, cells], at) => {
    // The terminal draws bars with block characters.
    if (cells[at].startsWith("▇"))
      return el("td", { class: "text bar", "aria-hidden": "true" }, cells[at]);
    const isShare = !text.includes(name) && name !== "quantile" && /^[\d.]+%$/.test(cells[at]);
    const style = isShare && `--share: ${cells[at]}`;
    return el("td", { class: text.includes(name) ? "text" : isShare && "share", style }, cells[at]);
  };
  const rows = columns[0][1].map((_, at) =>
    el(
      "tr",
      {},
      columns.map((column) => cell(column, at)),
    ),
  );
  const heads = columns.map(([name]) => el("th", { class: text.includes(name) && "text" }, name));
  const table = el("table", {}, el("thead", {}, el("tr", {}, heads)), el("tbody", {}, rows));
  return el("div", { class: "scrolls" }, table);
}

function card(table, isMain = false) {
  const { title, columns, footer, shown } = table;
  const isLong = shown && columns[0][1].length > shown;
  const letters = columns.reduce(
    (sum, [, cells]) => sum + Math.max(...cells.map((each) => each.length)),
    0,
  );
  return el(
    "section",
    { class: `card${columns.length >= WIDE_COLUMNS || letters > 45 ? " wide" : ""}` },
    el("h2", {}, title),
    columns.length ? (isMain || isLong ? sortable(table, isMain) : plain(table)) : "",
    footer && el("p", { class: "muted" }, footer),
  );
}

function withoutStates({ tables, charts: data, graphics, checkpoints }) {
  const charts = data.map((each) => new Chart(each));
  const timeline = new Timeline(() => {
    const position = checkpoints[timeline.index];
    timeline.say(`after ${position?.toLocaleString("en")} ${data[0]?.unit}`);
    for (const chart of charts) chart.moveTo(position);
  });
  timeline.reset(checkpoints.length);
  timeline.step(0);
  return el(
    "div",
    { class: "stack" },
    tables.map((table, at) => card(table, at === 0)),
    el(
      "div",
      { class: "charts" },
      charts.map((chart) => chart.element),
      graphics.map(graphic),
    ),
    checkpoints.length ? timeline.element : "",
  );
}

const scene = await unpacked(pageData());
const main = document.querySelector("main");
showHeader(scene);
addThemeSwitch();
if (scene.frames) {
  const explorer = new Explorer();
  main.append(explorer.element);
  explorer.layerName = scene.panels && scene.layer === "values" ? "policy" : scene.layer;
  explorer.show(scene);
  const cards = [...scene.tables.map((table) => card(table)), ...scene.graphics.map(graphic)];
  const box = el("div", { class: "charts", id: "tables" }, cards);
  // What to change comes first, unless a picture shows it at a glance.
  const leads = !scene.board && !scene.panels && scene.tables.length && !scene.learned;
  if (scene.tablesFirst || leads)
    explorer.element.before(el("div", { class: "stack lead" }, box, explorer.chartBox));
  else explorer.chartBox.after(box);
} else main.append(withoutStates(scene));
