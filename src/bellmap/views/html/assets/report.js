// The report: one result to explore, or a comparison's ranking and curves.

import { Chart } from "bellmap/chart.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { Listing } from "bellmap/listing.js";
import { Timeline } from "bellmap/timeline.js";
import { unpacked } from "bellmap/unpack.js";

function comparison({ ranking, charts: data, checkpoints, unit }) {
  const listing = new Listing();
  const columns = Object.entries(ranking).map(([name, cells]) => {
    const text = ["learner", "method", "tied with"].includes(name);
    const key = (row) =>
      text ? cells[row] : Number.parseFloat(cells[row].replace(/,(?=\d)/g, ""));
    return { name, text, key, of: (row) => cells[row] };
  });
  listing.show(columns, Object.values(ranking)[0].length);
  const charts = data.map((each) => new Chart(each));
  const timeline = new Timeline(() => {
    const position = checkpoints[timeline.index];
    timeline.say(`after ${position?.toLocaleString("en")} ${unit}`);
    for (const chart of charts) chart.moveTo(position);
  });
  timeline.reset(checkpoints.length);
  timeline.step(0);
  const curves = el(
    "div",
    { class: "charts" },
    charts.map((chart) => chart.element),
  );
  return el(
    "div",
    { class: "stack" },
    el("section", { class: "card" }, listing.element),
    curves,
    timeline.element,
  );
}

const scene = await unpacked(pageData());
const main = document.querySelector("main");
showHeader(scene);
addThemeSwitch();
if (scene.ranking) main.append(comparison(scene));
else {
  const explorer = new Explorer();
  main.append(explorer.element);
  explorer.show(scene);
}
