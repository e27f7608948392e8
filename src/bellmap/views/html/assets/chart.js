// Curves with bands, and a cursor that follows the timeline.

import { el, svg } from "bellmap/dom.js";
import { compact, number, SERIES } from "bellmap/format.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [190, 50, 18, 8, 34];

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
    this.plot = svg("svg", { role: "img", "aria-label": data.title });
    this.readings = data.series.map(() => el("b"));
    const key = data.series.map(({ name }, at) => {
      const swatch = el("i", {
        style: `color: ${SERIES[at % SERIES.length]}; border-top-style: ${at % 2 ? "dashed" : "solid"}`,
      });
      return el("li", {}, swatch, name, " ", this.readings[at]);
    });
    this.element = el(
      "section",
      { class: "card" },
      el("h2", {}, data.title),
      this.plot,
      el("ul", { class: "key" }, key),
    );
    new ResizeObserver(() => this.draw()).observe(this.plot);
  }

  draw() {
    const { series, log, unit, shown, marks } = this.data;
    const width = this.plot.clientWidth;
    if (!width) return;
    const lifted = (value) => (log ? Math.log10(value) : value);
    const [xLow, xHigh] = range(series.flatMap(({ x }) => [x[0], x.at(-1)]));
    const [yLow, yHigh] = range(
      shown ??
        series.flatMap(({ y, low, high }) => [...y, ...(low ?? []), ...(high ?? [])].map(lifted)),
    );
    this.toX = (value) => LEFT + ((value - xLow) / (xHigh - xLow)) * (width - LEFT - RIGHT);
    const toY = (value) =>
      HEIGHT - BOTTOM - ((value - yLow) / (yHigh - yLow)) * (HEIGHT - BOTTOM - TOP);
    const points = (x, y) =>
      [...x].flatMap((place, at) =>
        Number.isFinite(lifted(y[at])) ? `${this.toX(place)},${toY(lifted(y[at]))}` : [],
      );

    const grid = ticks(yLow, yHigh, log).flatMap((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: toY(tick), y2: toY(tick) }),
      svg(
        "text",
        { x: LEFT - 6, y: toY(tick) + 4, "text-anchor": "end" },
        log ? `1e${tick}` : compact(tick),
      ),
    ]);
    const labels = ticks(
      xLow,
      xHigh,
      series.every(({ x }) => x.every(Number.isInteger)),
    ).map((tick) =>
      svg(
        "text",
        { x: this.toX(tick), y: HEIGHT - BOTTOM + 15, "text-anchor": "middle" },
        compact(tick),
      ),
    );
    const curves = series.flatMap(({ x, y, low, high }, at) => {
      const colour = SERIES[at % SERIES.length];
      const band = low ? [...points(x, low), ...points(x, high).reverse()] : [];
      return [
        svg("polygon", { points: band.join(" "), fill: colour, opacity: 0.2 }),
        svg("polyline", {
          points: points(x, y).join(" "),
          fill: "none",
          stroke: colour,
          "stroke-width": 2,
          "stroke-dasharray": at % 2 ? "6 4" : null,
        }),
      ];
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
