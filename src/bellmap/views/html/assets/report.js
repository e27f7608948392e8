/**
 * @file The report's main module, which builds the page from the scene that is written into it.
 *
 * Start with scene.js, which describes that data, and then explorer.js.
 */

import { Chart } from "bellmap/chart.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { graphicCard } from "bellmap/graphics.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { readScene } from "bellmap/scene.js";
import { tableCard } from "bellmap/tables.js";
import { Timeline } from "bellmap/timeline.js";

/** Show a result that has states to explore, such as a solution or an audit. */
function showWithStates(scene, main) {
  const explorer = new Explorer();
  main.append(explorer.element);
  // A map shows the policy as arrows over the values, but panels can show only one of the two.
  const opensOnPolicy = scene.panels && scene.layer === "values";
  explorer.layerName = opensOnPolicy ? "policy" : scene.layer;
  explorer.show(scene, scene.firstShown);

  const tables = scene.tables.map((table) => tableCard(table));
  const graphics = scene.graphics.map(graphicCard);
  const cards = el("div", { class: "charts", id: "tables" }, tables, graphics);
  if (tablesComeFirst(scene)) {
    explorer.element.before(el("div", { class: "stack lead" }, cards, explorer.chartBox));
  } else {
    explorer.chartBox.after(cards);
  }
}

/** The tables say what to change, so they come first unless a picture shows that at a glance. */
function tablesComeFirst(scene) {
  if (scene.tablesFirst) {
    return true;
  }
  const hasPicture = Boolean(scene.board || scene.panels || scene.stageRows);
  return scene.tables.length > 0 && !hasPicture && !scene.learned;
}

/** Show a result that has only tables and pictures, such as a comparison of learners. */
function showWithoutStates(scene, main) {
  const tables = scene.tables.map((table, index) => tableCard(table, index === 0));
  const charts = scene.charts.map((data) => new Chart(data));
  const chartCards = charts.map((chart) => chart.element);
  const pictures = el("div", { class: "charts" }, chartCards, scene.graphics.map(graphicCard));
  const stack = el("div", { class: "stack" }, tables, pictures);
  if (scene.checkpoints.length > 0) {
    stack.append(checkpointTimeline(scene, charts).element);
  }
  main.append(stack);
}

/** Return a timeline that moves the charts' cursors between checkpoints. It starts at the last. */
function checkpointTimeline(scene, charts) {
  const unit = scene.charts[0]?.unit;
  const showCheckpoint = () => {
    const position = scene.checkpoints[timeline.index];
    timeline.setCaption(`after ${position.toLocaleString("en")} ${unit}`);
    for (const chart of charts) {
      chart.moveCursor(position);
    }
  };
  const timeline = new Timeline(showCheckpoint);
  timeline.reset(scene.checkpoints.length);
  showCheckpoint();
  return timeline;
}

/** Explain the page's terms at its foot. */
function showGlossary({ glossary }) {
  if (glossary.length === 0) {
    return;
  }
  const entries = glossary.map(([term, meaning]) =>
    el("div", {}, el("dt", {}, term), el("dd", {}, meaning)),
  );
  const title = el("h2", {}, "What the words mean");
  const section = el("section", { id: "glossary" }, title, el("dl", {}, entries));
  document.querySelector("footer").prepend(section);
}

addThemeSwitch();
const scene = await readScene(pageData());
const main = document.querySelector("main");
showHeader(scene);
showGlossary(scene);
if (scene.frames) {
  showWithStates(scene, main);
} else {
  showWithoutStates(scene, main);
}
