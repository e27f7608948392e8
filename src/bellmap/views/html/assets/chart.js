/** @file A chart of curves with bands around them, and a cursor that follows the timeline. */

import { Axes } from "bellmap/axes.js";
import { SERIES_COLOURS } from "bellmap/colours.js";
import { card, el, svg } from "bellmap/dom.js";
import { formatNumber } from "bellmap/format.js";

/**
 * @typedef {object} ChartData
 * @property {string} title The chart's heading.
 * @property {string} unit The name of the x axis.
 * @property {boolean} log Whether the y axis is logarithmic.
 * @property {boolean} logX Whether the x axis is logarithmic.
 * @property {?[number, number]} shown The part of the y axis to show, if not all of it.
 * @property {number[]} marks The values of x at which to draw a vertical line.
 * @property {?{x: number, name: string}} marker The value of x that the user chose, if any.
 * @property {Series[]} series The curves.
 */

/**
 * @typedef {object} Series
 * @property {string} name Its name in the legend.
 * @property {Float64Array} x Its points' places, in increasing order.
 * @property {Float64Array} y Their values, which may be infinite or NaN.
 * @property {?Float64Array} low The lower edge of its band, if it has one.
 * @property {?Float64Array} high The upper edge.
 */

const BAND_OPACITY = 0.2;
// These sizes are in pixels. Curves differ in their dashes, widths and dots as well as in their
// colours, so that those that coincide can all be seen.
const DASH_PATTERNS = [null, "7 4", "2 3", "9 3 2 3"];
const USUAL_LINE_WIDTH = 2;
const FIRST_LINE_WIDTH = 4;
const LAST_LINE_WIDTH = 1.5;
const DOT_RADII = [3, 4, 5, 6];
const CROSS_HEIGHT = 8;
const LEGEND_LINE = { x2: 26, y1: 5, y2: 5 };

/** A card that draws a `ChartData`, and draws it again whenever its width changes. */
export class Chart {
  constructor(data) {
    this.data = data;
    // The axes and the cursor exist once the chart is on the page and has a width.
    this.axes = null;
    this.cursor = null;
    this.cursorPosition = null;

    this.plot = svg("svg", { class: "plot", role: "img", "aria-label": data.title });
    this.readings = data.series.map(() => el("b"));
    const legend = data.series.map((series, index) => this.legendEntry(series, index));
    this.element = card(data.title, this.plot, el("ul", { class: "key" }, legend));
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  legendEntry(series, index) {
    const sample = svg("line", { ...LEGEND_LINE, ...lineStyle(index, this.data.series.length) });
    const entry = el("li", {}, svg("svg", {}, sample), series.name, " ", this.readings[index]);
    if (series.y.some(isInfinite)) {
      entry.append(el("span", { class: "muted" }, " (× is infinite)"));
    }
    return entry;
  }

  draw() {
    const { data } = this;
    const { width } = this.plot.getBoundingClientRect();
    if (width === 0) {
      return;
    }
    const axes = new Axes(data, width);
    const marks = data.marks.map((mark) => {
      const x = axes.pixelX(mark);
      return svg("line", { class: "mark", x1: x, x2: x, y1: axes.top, y2: axes.bottom });
    });
    const curves = data.series.flatMap((series, index) => {
      const style = lineStyle(index, data.series.length);
      const dotRadius = DOT_RADII[index % DOT_RADII.length];
      return [
        ...bandShapes(axes, series, style.stroke),
        ...lineShapes(axes, series, style, dotRadius),
        ...infinityCrosses(axes, series, style.stroke),
      ];
    });

    this.axes = axes;
    this.cursor = svg("line", { class: "cursor", y1: axes.top, y2: axes.bottom });
    const background = [...axes.yTicks(), ...marks, ...markerShapes(axes, data.marker)];
    background.push(...axes.xTicks());
    this.plot.replaceChildren(...background, axes.clip(curves), axes.xName(), this.cursor);
    this.moveCursor(this.cursorPosition);
  }

  /** Put the cursor at a value of x, and write the curves' values in the legend. Null hides it. */
  moveCursor(position) {
    this.cursorPosition = position;
    if (position == null) {
      this.cursor?.setAttribute("visibility", "hidden");
      return;
    }
    if (this.cursor) {
      const x = this.axes.pixelX(position);
      this.cursor.setAttribute("visibility", "visible");
      this.cursor.setAttribute("x1", x);
      this.cursor.setAttribute("x2", x);
    }
    for (const [index, series] of this.data.series.entries()) {
      const latestPoint = series.x.findLastIndex((x) => x <= position);
      this.readings[index].textContent = formatNumber(series.y[latestPoint] ?? Number.NaN);
    }
  }
}

/** Return the SVG attributes of the curve with this index, among `count` curves. */
function lineStyle(index, count) {
  const colourIndex = index % SERIES_COLOURS.length;
  // A colour that is used again gets other dashes.
  const timesUsed = Math.floor(index / SERIES_COLOURS.length);
  let width = USUAL_LINE_WIDTH;
  if (count > 2) {
    width = FIRST_LINE_WIDTH - ((FIRST_LINE_WIDTH - LAST_LINE_WIDTH) * index) / (count - 1);
  }
  return {
    stroke: SERIES_COLOURS[colourIndex],
    "stroke-width": width,
    "stroke-dasharray": DASH_PATTERNS[(colourIndex + timesUsed) % DASH_PATTERNS.length],
    fill: "none",
  };
}

function bandShapes(axes, { x, low, high }, colour) {
  if (!low) {
    return [];
  }
  const canDraw = (point) => axes.canDraw(low[point]) && axes.canDraw(high[point]);
  return unbrokenRuns(low.length, canDraw).map((run) => {
    const lowerEdge = coordinates(axes, x, low, run);
    const upperEdge = coordinates(axes, x, high, run);
    const points = [...lowerEdge, ...upperEdge.reverse()].join(" ");
    return svg("polygon", { points, fill: colour, opacity: BAND_OPACITY });
  });
}

/** Return a line for each run of points that can be drawn, or a dot for a run of one point. */
function lineShapes(axes, { x, y }, style, dotRadius) {
  const canDraw = (point) => axes.canDraw(y[point]);
  return unbrokenRuns(y.length, canDraw).map((run) => {
    if (run.length > 1) {
      return svg("polyline", { points: coordinates(axes, x, y, run).join(" "), ...style });
    }
    const [point] = run;
    return svg("circle", {
      cx: axes.pixelX(x[point]),
      cy: axes.pixelY(y[point]),
      r: dotRadius,
      ...style,
      "stroke-width": USUAL_LINE_WIDTH,
      "stroke-dasharray": null,
    });
  });
}

/** Return a cross at the top or the bottom of the chart for each infinite value. */
function infinityCrosses(axes, series, colour) {
  const crosses = [];
  for (const [point, value] of series.y.entries()) {
    if (isInfinite(value)) {
      const x = axes.pixelX(series.x[point]);
      const y = value < 0 ? axes.bottom : axes.top + CROSS_HEIGHT;
      crosses.push(svg("text", { x, y, "text-anchor": "middle", style: `fill: ${colour}` }, "×"));
    }
  }
  return crosses;
}

/** Return the runs of consecutive points, out of `count`, for which `canDraw(point)` holds. */
function unbrokenRuns(count, canDraw) {
  const runs = [[]];
  for (let point = 0; point < count; point++) {
    if (canDraw(point)) {
      runs.at(-1).push(point);
    } else {
      runs.push([]);
    }
  }
  return runs.filter((run) => run.length > 0);
}

/** Return the pixels of some points, each written as "x,y". */
function coordinates(axes, x, y, points) {
  return points.map((point) => `${axes.pixelX(x[point])},${axes.pixelY(y[point])}`);
}

function isInfinite(value) {
  return Math.abs(value) === Infinity;
}

/** Return a solid line at the chosen x, with its name on the side that has more room. */
function markerShapes(axes, marker) {
  if (!marker) {
    return [];
  }
  const x = axes.pixelX(marker.x);
  const isOnRight = x > (axes.left + axes.right) / 2;
  const side = isOnRight ? { dx: "-0.4em", "text-anchor": "end" } : { dx: "0.4em" };
  return [
    svg("line", { class: "marker", x1: x, x2: x, y1: axes.top, y2: axes.bottom }),
    svg("text", { x, y: axes.top, dy: "0.9em", ...side }, marker.name),
  ];
}
