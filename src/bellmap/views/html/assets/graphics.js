// Heatmaps, bars and intervals.

import { el, labelledGrid } from "bellmap/dom.js";
import { colourScale, inkOn, number, RAMPS } from "bellmap/format.js";

function heatmap(data) {
  const finite = data.cells.filter(Number.isFinite);
  const ramp = data.reversed ? RAMPS.viridis.toReversed() : RAMPS.viridis;
  const colour = colourScale(ramp, [Math.min(...finite), Math.max(...finite)]);
  const cell = (row, column) => {
    const value = data.cells[row * data.columns.length + column];
    const fill = Number.isFinite(value) && colour(value);
    const style = fill && `background: rgb(${fill}); color: ${inkOn(fill)}`;
    return el("td", { style }, number(value, 2));
  };
  return el("div", { class: "grids" }, labelledGrid("", data, cell));
}

/** `spans` holds a point, a low end and a high end for each name. */
function ranges({ names, texts, spans, zero }) {
  const ends = [...spans.filter(Number.isFinite), ...(zero ? [0] : [])];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const at = (value) => (100 * (value - low)) / (high - low || 1);
  const rows = names.map((name, row) => {
    const [point, from, to] = spans.slice(3 * row, 3 * row + 3);
    const track = el(
      "div",
      { class: "track" },
      zero && el("u", { style: `left: ${at(0)}%` }),
      el("span", { style: `left: ${at(from)}%; width: ${at(to) - at(from)}%` }),
      el("i", { style: `left: ${at(point)}%` }),
    );
    const label = el("div", { class: "row" }, name, el("span", { class: "muted" }, texts[row]));
    return el("div", { class: "range" }, label, track);
  });
  return el("div", {}, rows);
}

export function graphic(data) {
  const body = data.cells ? heatmap(data) : ranges(data);
  return el("section", { class: "card" }, el("h2", {}, data.title), body);
}
