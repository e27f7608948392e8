/** @file The pictures that do not follow the timeline: heatmaps, bars and intervals. */

import { cellStyle, colourScale, RAMPS } from "bellmap/colours.js";
import { card, el, labelledGrid } from "bellmap/dom.js";
import { formatNumber } from "bellmap/format.js";

/**
 * @typedef {object} HeatmapData
 * @property {string} title The card's heading.
 * @property {string} rowName The setting that differs between the rows.
 * @property {string[]} rows Their labels, from the top.
 * @property {string} columnName The setting that differs between the columns.
 * @property {string[]} columns Their labels.
 * @property {Float64Array} cells The numbers, row by row, with NaN where there is none.
 * @property {boolean} reversed Whether lower is better, and so gets the brighter colour.
 */

/**
 * @typedef {object} RangesData Intervals on one scale. A bar is an interval that starts at zero.
 * @property {string} title The card's heading.
 * @property {string[]} names Per interval: its name.
 * @property {string[]} texts Per interval: its numbers in words.
 * @property {Float64Array} spans Per interval: a point to mark, its low end and its high end.
 * @property {boolean} [zero] Whether to mark zero.
 */

const NUMBERS_PER_SPAN = 3;

/** Return the card that shows a `HeatmapData` or a `RangesData`. */
export function graphicCard(data) {
  return card(data.title, data.cells ? heatmap(data) : ranges(data));
}

function heatmap(data) {
  const finite = data.cells.filter(Number.isFinite);
  const ramp = data.reversed ? RAMPS.viridis.toReversed() : RAMPS.viridis;
  const colourOf = colourScale(ramp, [Math.min(...finite), Math.max(...finite)]);
  const makeCell = (row, column) => {
    const value = data.cells[row * data.columns.length + column];
    const style = Number.isFinite(value) ? cellStyle(colourOf(value)) : null;
    return el("td", { style }, formatNumber(value, 2));
  };
  return el("div", { class: "grids" }, labelledGrid("", data, makeCell));
}

function ranges({ names, texts, spans, zero: marksZero }) {
  const valuesOnScale = [...spans.filter(Number.isFinite)];
  if (marksZero) {
    valuesOnScale.push(0);
  }
  const lowest = Math.min(...valuesOnScale);
  const highest = Math.max(...valuesOnScale);
  const scaleLength = highest === lowest ? 1 : highest - lowest;
  const percentAlong = (value) => (100 * (value - lowest)) / scaleLength;

  const rows = names.map((name, row) => {
    const first = NUMBERS_PER_SPAN * row;
    const [point, low, high] = spans.slice(first, first + NUMBERS_PER_SPAN);
    const left = percentAlong(low);
    const width = percentAlong(high) - left;
    const zeroMark = marksZero ? el("u", { style: `left: ${percentAlong(0)}%` }) : null;
    const interval = el("span", { style: `left: ${left}%; width: ${width}%` });
    const pointMark = el("i", { style: `left: ${percentAlong(point)}%` });
    const track = el("div", { class: "track" }, zeroMark, interval, pointMark);
    const label = el("div", { class: "row" }, name, el("span", { class: "muted" }, texts[row]));
    return el("div", { class: "range" }, label, track);
  });
  return el("div", {}, rows);
}
