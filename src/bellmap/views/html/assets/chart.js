// Curves with bands, and a cursor that follows the timeline.

import { el, svg } from "bellmap/dom.js";
import { compact, number, SERIES } from "bellmap/format.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [190, 50, 18, 8, 34];

const DASHES = [null, "7 4", "2 3", "9 3 2 3"];

/** Lines that coincide stay apart by their dashes, and since each is thinner than the one before. */
function look(at, count) {
  const turn = Math.floor(at / SERIES.length);
  return {
    stroke: SERIES[at % SERIES.length],
    "stroke-width": count > 2 ? 4 - (2.5 * at) / (count - 1) : 2,
    "stroke-dasharray": DASHES[((at % SERIES.length) + turn) % DASHES.length],
    fill: "none",
  };
}

/** Cut a line's positions wherever it has no value that can be drawn. */
function stretches(isDrawn) {
  const found = [[]];
  isDrawn.forEach((drawn, at) => void (drawn ? found.at(-1).push(at) : found.push([])));
  return found.filter((each) => each.length);
}

function ticks(low, high, whole) {
  const rough = Math.max((high - low) / 5, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

function range(values) {
  const finite = values.filter(Number.isFinite);
  const [low, high] = finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 1];
  return high - low > 1e-9 * Math.abs(high) ? [low, high] : [low - 0.5, high + 0.5];
}

export class Chart {
  constructor(data) {
    this.data = data;
    this.plot = svg("svg", { class: "plot", role: "img", "aria-label": data.title });
    this.readings = data.series.map(() => el("b"));
    const key = data.series.map(({ name }, at) => {
      const line = svg("line", { x2: 26, y1: 5, y2: 5, ...look(at, data.series.length) });
      const endless = data.series[at].y.some((value) => Math.abs(value) === Infinity);
      const note = endless && el("span", { class: "muted" }, " (× is infinite)");
      return el("li", {}, svg("svg", {}, line), name, " ", this.readings[at], note);
    });
    this.element = el(
      "section",
      { class: "card" },
      el("h2", {}, data.title),
      this.plot,
      el("ul", { class: "key" }, key),
    );
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  draw() {
    const { series, log, logX, unit, shown, marks } = this.data;
    const { width } = this.plot.getBoundingClientRect();
    if (!width) return;
    const lifted = (value) => (log ? Math.log10(value) : value);
    const [xLow, xHigh] = range(series.flatMap(({ x }) => [x[0], x.at(-1)]));
    const [yLow, yHigh] = range(
      shown ??
        series.flatMap(({ y, low, high }) => [...y, ...(low ?? []), ...(high ?? [])].map(lifted)),
    );
    const along = (value) => (logX ? Math.log10(Math.max(value, xLow)) : value);
    const share = (value) => (along(value) - along(xLow)) / (along(xHigh) - along(xLow));
    this.toX = (value) => LEFT + share(value) * (width - LEFT - RIGHT);
    const toY = (value) =>
      HEIGHT - BOTTOM - ((value - yLow) / (yHigh - yLow)) * (HEIGHT - BOTTOM - TOP);
    const points = (x, y, places) => places.map((at) => `${this.toX(x[at])},${toY(lifted(y[at]))}`);
    const drawn = (...ys) =>
      stretches([...ys[0]].map((_, at) => ys.every((y) => Number.isFinite(lifted(y[at])))));

    const grid = ticks(yLow, yHigh, log).flatMap((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: toY(tick), y2: toY(tick) }),
      svg(
        "text",
        { x: LEFT - 6, y: toY(tick) + 4, "text-anchor": "end" },
        log ? `1e${tick}` : compact(tick),
      ),
    ]);
    const isWhole = series.every(({ x }) => x.every(Number.isInteger));
    const across = ticks(along(xLow), along(xHigh), logX || isWhole);
    const labels = (logX ? across.map((power) => 10 ** power) : across).map((tick) =>
      svg(
        "text",
        { x: this.toX(tick), y: HEIGHT - BOTTOM + 15, "text-anchor": "middle" },
        compact(tick),
      ),
    );
    const curves = series.flatMap(({ x, y, low, high }, at) => {
      const style = look(at, series.length);
      const bands = (low ? drawn(low, high) : []).map((places) => {
        const outline = [...points(x, low, places), ...points(x, high, places).reverse()];
        return svg("polygon", { points: outline.join(" "), fill: style.stroke, opacity: 0.2 });
      });
      const lines = drawn(y).map((places) => {
        if (places.length > 1)
          return svg("polyline", { points: points(x, y, places).join(" "), ...style });
        const centre = { cx: this.toX(x[places[0]]), cy: toY(lifted(y[places[0]])) };
        return svg("circle", {
          ...centre,
          r: 3 + (at % 4),
          ...style,
          "stroke-width": 2,
          "stroke-dasharray": null,
        });
      });
      const crosses = [...y].flatMap((value, place) => {
        if (Math.abs(value) !== Infinity) return [];
        const where = { x: this.toX(x[place]), y: value < 0 ? HEIGHT - BOTTOM : TOP + 8 };
        return svg(
          "text",
          { ...where, "text-anchor": "middle", style: `fill: ${style.stroke}` },
          "×",
        );
      });
      return [...bands, ...lines, ...crosses];
    });
    for (const x of marks.map(this.toX))
      grid.push(svg("line", { class: "mark", x1: x, x2: x, y1: TOP, y2: HEIGHT - BOTTOM }));
    this.cursor = svg("line", { class: "cursor", y1: TOP, y2: HEIGHT - BOTTOM });
    const name = svg(
      "text",
      { x: (LEFT + width - RIGHT) / 2, y: HEIGHT - 3, "text-anchor": "middle" },
      unit,
    );
    // An inner svg clips what lies outside the range that is shown.
    const [top, height] = [TOP - 2, HEIGHT - BOTTOM - TOP + 4];
    const viewBox = `0 ${top} ${width} ${height}`;
    const clipped = svg("svg", { y: top, width, height, viewBox }, ...curves);
    this.plot.replaceChildren(...grid, ...labels, clipped, name, this.cursor);
    this.moveTo(this.position);
  }

  moveTo(position) {
    this.position = position;
    this.cursor?.setAttribute("visibility", position == null ? "hidden" : "visible");
    if (position == null) return;
    for (const end of ["x1", "x2"]) this.cursor?.setAttribute(end, this.toX(position));
    this.data.series.forEach(({ x, y }, at) => {
      this.readings[at].textContent = number(
        y[x.findLastIndex((place) => place <= position)] ?? Number.NaN,
      );
    });
  }
}
