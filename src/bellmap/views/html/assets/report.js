// The report: states to explore if the result has any, and its tables and curves.

import { Chart } from "bellmap/chart.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { Listing } from "bellmap/listing.js";
import { Timeline } from "bellmap/timeline.js";
import { unpacked } from "bellmap/unpack.js";

function sortable({ columns, text: texts }) {
  const listing = new Listing();
  const described = columns.map(([name, cells]) => {
    const text = texts.includes(name);
    const key = (row) =>
      text ? cells[row] : Number.parseFloat(cells[row].replace(/,(?=\d)/g, ""));
    return { name, text, key, of: (row) => cells[row] };
  });
  listing.show(described, columns[0][1].length);
  return listing.element;
}

function plain({ columns, text }) {
  const row = (tag, of) =>
    el(
      "tr",
      {},
      columns.map((column) => el(tag, { class: text.includes(column[0]) && "text" }, of(column))),
    );
  const rows = columns[0][1].map((_, at) => row("td", ([, cells]) => cells[at]));
  const head = row("th", ([name]) => name);
  return el(
    "div",
    { class: "scrolls" },
    el("table", {}, el("thead", {}, head), el("tbody", {}, rows)),
  );
}

function card(table, body) {
  return el(
    "section",
    { class: "card" },
    el("h2", {}, table.title),
    table.columns.length ? body(table) : "",
    table.footer && el("p", { class: "muted" }, table.footer),
  );
}

function withoutStates({ tables, charts: data, checkpoints }) {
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
    tables.map((table, at) => card(table, at ? plain : sortable)),
    el(
      "div",
      { class: "charts" },
      charts.map((chart) => chart.element),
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
  explorer.layerName = scene.layer;
  explorer.show(scene);
  const tables = scene.tables.map((table) => card(table, plain));
  const box = el("div", { class: "charts", id: "tables" }, tables);
  if (scene.tablesFirst)
    explorer.element.before(el("div", { class: "stack lead" }, box, explorer.chartBox));
  else explorer.chartBox.after(box);
} else main.append(withoutStates(scene));
