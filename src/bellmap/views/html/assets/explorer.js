// The maps, the charts or the table of states, the timeline, the curves and the explanation, in step.

import { Board } from "bellmap/board.js";
import { Chart } from "bellmap/chart.js";
import { stateColumns } from "bellmap/columns.js";
import { choices, el } from "bellmap/dom.js";
import { explanation } from "bellmap/explanation.js";
import { number } from "bellmap/format.js";
import { hasLayer, LAYERS, layerOf } from "bellmap/layers.js";
import { Listing } from "bellmap/listing.js";
import { Panels } from "bellmap/panels.js";
import { Timeline } from "bellmap/timeline.js";
import { pathFrom } from "bellmap/unpack.js";
import { Zoom } from "bellmap/zoom.js";

const TOGGLES = { arrows: "Arrows", numbers: "Numbers", wrong: "Wrong actions", path: "Path" };
const NARROW = matchMedia("(max-width: 560px)");

export class Explorer {
  /** `onPress(cell, isFirst)` and `onRelease()` hear of presses on the first map, if they are given. */
  constructor({ onPress, onRelease } = {}) {
    Object.assign(this, { layerName: "values", followsPick: true, chosen: null });
    this.toggles = { arrows: true, numbers: true, wrong: true, path: true };
    this.zoom = new Zoom(
      () => this.picked,
      () => this.draw(),
    );
    const picking = {
      onMove: (cell) => [this.zoom.reveal(cell), this.pick(cell)],
      onPress: (cell) => this.pick(cell),
      onRelease: () => [onRelease?.(), this.revealExplanation()],
      onZoom: (by, cell) => this.zoom.by(by, cell),
    };
    const pressing = { onPress: (cell, isFirst) => [this.pick(cell), onPress?.(cell, isFirst)] };
    this.boards = [
      new Board("board", { ...picking, ...pressing }),
      new Board("optimal-board", picking),
    ];
    const onPick = (state) => [this.pick(state), this.revealExplanation()];
    this.panels = new Panels(onPick);
    this.listing = new Listing({ onPick, ids: true });
    this.timeline = new Timeline(() => this.draw());
    this.layerButtons = choices("Colour by", LAYERS, this.layerName, (name) => this.useLayer(name));
    this.switches = Object.fromEntries(
      Object.entries(TOGGLES).map(([name, text]) => [name, this.switchFor(name, text)]),
    );
    const boards = this.boards.map((board) => board.element);
    this.boardBox = el("div", { class: "boards" }, boards);
    this.scale = el("div", { class: "scale muted" });
    const switches = Object.values(this.switches);
    this.options = el(
      "div",
      { class: "row options" },
      this.layerButtons,
      switches,
      this.zoom.element,
    );
    this.chartBox = el("div", { class: "charts" });
    this.explanation = el("aside", { class: "card", id: "explanation" });
    this.heading = el("h2");
    const parts = [
      this.heading,
      this.boardBox,
      this.timeline.element,
      this.panels.element,
      this.scale,
      this.options,
    ];
    const main = el("section", { class: "card states" }, parts, this.listing.element);
    const left = el("div", { class: "stack" }, main, this.chartBox);
    this.element = el("div", { class: "explorer" }, left, this.explanation);
  }

  switchFor(name, text) {
    const onchange = (event) => {
      this.toggles[name] = event.target.checked;
      this.draw();
    };
    const box = el("input", { type: "checkbox", checked: true, autocomplete: "off", onchange });
    return el("label", {}, box, text);
  }

  get isHeld() {
    return this.boards.some((board) => board.last);
  }

  /** The picked cell of the map, or else the picked state. It is the start until one is picked. */
  get picked() {
    const { board, final, start } = this.scene;
    const fits = this.chosen !== null && this.chosen < (board ? board.marks : final.V).length;
    return fits ? this.chosen : board ? board.cellOf[start] : start;
  }

  show(scene, index) {
    const { board, panels } = scene;
    this.scene = scene;
    this.boardBox.hidden = !board;
    this.panels.element.hidden = !panels;
    if (panels) this.panels.build(scene, scene.optimal ? 2 : 1);
    this.options.hidden = !board && !panels;
    this.zoom.element.hidden = !board;
    this.listing.element.hidden = Boolean(board);
    if (panels) this.listing.pageSize = 8;
    this.boardBox.classList.toggle("wide", board?.cols > 2 * board?.rows);
    this.boards[1].element.hidden = !scene.optimal;
    const offered = { wrong: scene.final.wrong, path: scene.final.onward ?? scene.final.route };
    for (const [name, each] of Object.entries(this.switches))
      each.hidden = !board || (name in offered && !offered[name]);
    for (const each of this.layerButtons.children) each.hidden = !hasLayer(scene, each.value);
    this.layerButtons.querySelector('[value="values"]').textContent = scene.minimize
      ? "Costs"
      : "Values";
    this.charts = scene.charts.map((data) => new Chart(data));
    const still = (scene.stateCharts ?? []).map((data) => new Chart(data));
    this.chartBox.replaceChildren(...[...still, ...this.charts].map((chart) => chart.element));
    this.timeline.reset(scene.frames.length, index);
    this.useLayer(hasLayer(scene, this.layerName) ? this.layerName : "values");
  }

  useLayer(name) {
    const { scene } = this;
    this.layerName = name;
    this.layerButtons.select(name);
    this.layer = name === "policy" ? null : layerOf(scene, name);
    this.optimalLayer = name === "q" || !this.layer ? this.layer : layerOf(scene, "values");
    const { title, range, ramp } = this.layer ?? {};
    const bar = el("span", {
      class: "ramp",
      style: `background: linear-gradient(to right, ${ramp})`,
    });
    const key = [
      scene.final.wrong && "orange frame: a worse action",
      scene.learned && (scene.board ? "pale grey: not visited" : "?: not visited"),
    ];
    this.scale.hidden = this.options.hidden;
    this.scale.replaceChildren(
      ...(this.layer ? [`${title}: ${number(range[0])}`, bar, number(range[1])] : []),
      ...key.filter(Boolean).map((text) => el("span", {}, `· ${text}`)),
    );
    this.draw();
  }

  /** Pick a cell of the map, or a state. */
  pick(place) {
    this.chosen = place;
    // The next key can come before the next drawing.
    for (const { view } of this.boards) if (view) view.cursor = place;
    this.drawSoon();
  }

  /** Whether the path leads from the picked cell, and not always from the start. */
  followPick(follows) {
    this.followsPick = follows;
    this.drawSoon();
  }

  /** On a phone the explanation lies below the map, and may be out of view. */
  revealExplanation() {
    if (NARROW.matches && this.followsPick)
      requestAnimationFrame(() => this.explanation.scrollIntoView({ block: "nearest" }));
  }

  drawSoon() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { scene } = this;
    const frame = scene.frames[this.timeline.index];
    const state = scene.board ? (scene.board.stateAt[this.picked] ?? -1) : this.picked;
    const sofar = `${scene.minimize ? "Costs" : "Values"} so far`;
    const values = frame === scene.final || scene.learned ? scene.title : sofar;
    const title = { ...LAYERS, values, shares: "Percent of the time" }[this.layerName];
    const sides = [[title, frame, this.layer]];
    if (scene.optimal) sides.push(["Optimal", scene.optimal, this.optimalLayer]);
    this.heading.hidden = Boolean(scene.board || scene.panels);
    this.heading.textContent = values;
    if (scene.board) this.drawBoards(sides, state);
    else this.listing.show(stateColumns(scene, frame), frame.V.length, state);
    if (scene.panels) this.panels.show(scene, sides, state);
    const really = scene.minimize ? "really costs" : "really worth";
    this.timeline.say(frame.worth ? `${frame.caption}: ${really} ${frame.worth}` : frame.caption);
    for (const chart of this.charts) chart.moveTo(scene.frames.length > 1 ? frame.position : null);
    this.explanation.replaceChildren(
      ...(state < 0
        ? [el("p", {}, "Pick a state to see how its value comes about.")]
        : explanation(scene, frame, state)),
    );
  }

  drawBoards(sides, state) {
    const { scene, toggles } = this;
    const { board } = scene;
    const from = this.followsPick && scene.final.shown[state] ? state : scene.start;
    const shared = { board, window: this.zoom.windowOf(board), toggles, cursor: this.picked };
    sides.forEach(([title, frame, layer], at) => {
      const isCurrent = board.stateAt[board.cellOf[from]] === from;
      const path = toggles.path && isCurrent ? pathFrom(frame, from).states : [];
      this.boards[at].show(title, { ...shared, frame, layer, path });
    });
  }
}
