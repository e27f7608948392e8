/** @file A chart's axes: the range of each, its ticks, and where a value lies in pixels. */

import { svg } from "bellmap/dom.js";
import { formatCompact } from "bellmap/format.js";
import { indices } from "bellmap/geometry.js";

// These sizes are in pixels. The height is also in the style sheet, and the margins hold labels.
const CHART_HEIGHT = 190;
const MARGIN = { left: 50, right: 18, top: 8, bottom: 34 };
const Y_LABEL_OFFSET = { left: 6, down: 4 };
const X_LABEL_DROP = 15;
const X_NAME_RISE = 3;
// A line along the edge of the range needs this much room to keep its thickness.
const CLIP_PADDING = 2;

// An axis is cut into at most about this many steps, each a power of ten times a round factor.
const MAX_STEP_COUNT = 5;
const ROUND_FACTORS = [1, 2, 5, 10];
// Numbers that are relatively closer than this differ only by rounding.
const ROUNDING_TOLERANCE = 1e-9;

/** The axes of a `ChartData`, for a chart that is `width` pixels wide. */
export class Axes {
  constructor(data, width) {
    this.data = data;
    this.width = width;
    this.top = MARGIN.top;
    this.bottom = CHART_HEIGHT - MARGIN.bottom;
    this.left = MARGIN.left;
    this.right = width - MARGIN.right;

    // The range of x is in the data's units, and that of y is in the units of `scaleY`.
    const xEnds = data.series.flatMap(({ x }) => [x[0], x.at(-1)]);
    this.xRange = rangeOf(xEnds);
    this.yRange = rangeOf(data.shown ?? this.allScaledY());
  }

  allScaledY() {
    const values = this.data.series.flatMap(({ y, low, high }) => {
      return low ? [...y, ...low, ...high] : [...y];
    });
    return values.map((value) => this.scaleY(value));
  }

  /** Return an x on the scale on which the axis is even: its logarithm, or else itself. */
  scaleX(x) {
    return this.data.logX ? Math.log10(Math.max(x, this.xRange.low)) : x;
  }

  /** Return a y on the scale on which the axis is even. */
  scaleY(y) {
    return this.data.log ? Math.log10(y) : y;
  }

  /** Return whether a y has a place on the axis, which zero on a log scale does not. */
  canDraw(y) {
    return Number.isFinite(this.scaleY(y));
  }

  pixelX(x) {
    const low = this.scaleX(this.xRange.low);
    const high = this.scaleX(this.xRange.high);
    const share = (this.scaleX(x) - low) / (high - low);
    return this.left + share * (this.right - this.left);
  }

  pixelY(y) {
    return this.pixelOfScaledY(this.scaleY(y));
  }

  pixelOfScaledY(scaledY) {
    const { low, high } = this.yRange;
    const share = (scaledY - low) / (high - low);
    return this.bottom - share * (this.bottom - this.top);
  }

  /** Return a horizontal line and a label for each tick of the y axis. */
  yTicks() {
    const isLog = this.data.log;
    return ticksBetween(this.yRange.low, this.yRange.high, isLog).flatMap((tick) => {
      const y = this.pixelOfScaledY(tick);
      const line = svg("line", { class: "grid", x1: this.left, x2: this.right, y1: y, y2: y });
      const text = isLog ? `1e${tick}` : formatCompact(tick);
      const place = { x: this.left - Y_LABEL_OFFSET.left, y: y + Y_LABEL_OFFSET.down };
      return [line, svg("text", { ...place, "text-anchor": "end" }, text)];
    });
  }

  /** Return a label for each tick of the x axis. */
  xTicks() {
    const { series, logX } = this.data;
    const allWhole = series.every(({ x }) => x.every(Number.isInteger));
    const low = this.scaleX(this.xRange.low);
    const high = this.scaleX(this.xRange.high);
    return ticksBetween(low, high, logX || allWhole).map((tick) => {
      const x = logX ? 10 ** tick : tick;
      return centredText(formatCompact(x), this.pixelX(x), this.bottom + X_LABEL_DROP);
    });
  }

  /** Return the name of the x axis. */
  xName() {
    return centredText(this.data.unit, (this.left + this.right) / 2, CHART_HEIGHT - X_NAME_RISE);
  }

  /** Return an inner `svg` element, which cuts off the parts of shapes outside the range of y. */
  clip(shapes) {
    const { width } = this;
    const top = this.top - CLIP_PADDING;
    const height = this.bottom - this.top + 2 * CLIP_PADDING;
    return svg("svg", { y: top, width, height, viewBox: `0 ${top} ${width} ${height}` }, shapes);
  }
}

function centredText(text, x, y) {
  return svg("text", { x, y, "text-anchor": "middle" }, text);
}

/** Return the `{low, high}` of the finite values, widened if they are all the same. */
function rangeOf(values) {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) {
    return { low: 0, high: 1 };
  }
  const low = Math.min(...finite);
  const high = Math.max(...finite);
  if (high - low > ROUNDING_TOLERANCE * Math.abs(high)) {
    return { low, high };
  }
  return { low: low - 0.5, high: high + 0.5 };
}

/** Return a few evenly spaced round numbers from `low` to `high`. */
function ticksBetween(low, high, mustBeWhole) {
  const minStep = Math.max((high - low) / MAX_STEP_COUNT, mustBeWhole ? 1 : 0);
  const powerOfTen = 10 ** Math.floor(Math.log10(minStep));
  const roundFactor = ROUND_FACTORS.find((factor) => factor * powerOfTen >= minStep);
  const step = powerOfTen * roundFactor;
  const firstMultiple = Math.ceil(low / step);
  const lastMultiple = Math.floor(high / step + ROUNDING_TOLERANCE);
  return indices(lastMultiple - firstMultiple + 1).map((index) => (firstMultiple + index) * step);
}
