// The maps or the table, the timeline, the curves and the explanation, kept in step.

import { Board } from "bellmap/board.js";
import { Chart } from "bellmap/chart.js";
import { choices, el } from "bellmap/dom.js";
import { explanation } from "bellmap/explanation.js";
import { compact, percent } from "bellmap/format.js";
import { hasLayer, LAYERS, layerOf } from "bellmap/layers.js";
import { Listing } from "bellmap/listing.js";
import { Timeline } from "bellmap/timeline.js";
import { pairsOf, pathFrom, stateName } from "bellmap/unpack.js";

const TOGGLES = { arrows: "Arrows", numbers: "Numbers", wrong: "Wrong actions", path: "Path" };

export class Explorer {
  /** `onPress(cell)` hears of every press on a map, after the cell is picked. */
  constructor(onPress = () => {}) {
    this.layerName = "values";
    this.toggles = { arrows: true, numbers: true, wrong: true, path: true };
    const onMove = (cell) => this.pick(cell);
    const handlers = { onMove, onPress: (cell) => [onMove(cell), onPress(cell)] };
    this.boards = [new Board("board", handlers), new Board("optimal-board", handlers)];
    this.listing = new Listing(onMove);
    this.timeline = new Timeline(() => this.draw());
    this.layerButtons = choices("Colour by", LAYERS, this.layerName, (name) => this.useLayer(name));
    this.switches = Object.fromEntries(
      Object.entries(TOGGLES).map(([name, text]) => [name, this.switchFor(name, text)]),
    );
    this.boardBox = el(
      "div",
      { class: "boards" },
      this.boards.map((board) => board.element),
    );
    this.scale = el("div", { class: "scale muted" });
    this.mapBox = el(
      "div",
      {},
      el("div", { class: "row" }, this.layerButtons, Object.values(this.switches)),
      this.boardBox,
      this.scale,
    );
    this.chartBox = el("div", { class: "charts" });
    this.explanation = el("aside", { class: "card", id: "explanation" });
    const main = el(
      "section",
      { class: "card" },
      this.mapBox,
      this.listing.element,
      this.timeline.element,
    );
    this.element = el(
      "div",
      { class: "explorer" },
      el("div", { class: "stack" }, main, this.chartBox),
      this.explanation,
    );
  }

  switchFor(name, text) {
    const onchange = (event) => {
      this.toggles[name] = event.target.checked;
      this.draw();
    };
    return el("label", {}, el("input", { type: "checkbox", checked: true, onchange }), text);
  }

  show(scene, index) {
    const { board } = scene;
    this.scene = scene;
    if (this.picked == null || this.picked >= (board ? board.marks : scene.final.V).length) {
      this.picked = board ? board.cellOf[scene.start] : scene.start;
    }
    this.mapBox.hidden = !board;
    this.listing.element.hidden = Boolean(board);
    this.boardBox.classList.toggle("wide", board?.cols > 2 * board?.rows);
    this.boards[1].element.hidden = !scene.optimal;
    this.switches.wrong.hidden = !scene.final.wrong;
    this.switches.path.hidden = !scene.final.onward;
    for (const each of this.layerButtons.children) each.hidden = !hasLayer(scene, each.value);
    this.charts = scene.charts.map((data) => new Chart(data));
    this.chartBox.replaceChildren(...this.charts.map((chart) => chart.element));
    this.timeline.reset(scene.frames.length, index);
    this.useLayer(hasLayer(scene, this.layerName) ? this.layerName : "values");
  }

  useLayer(name) {
    this.layerName = name;
    this.layerButtons.select(name);
    this.layer = layerOf(this.scene, name);
    this.optimalLayer = name === "q" ? this.layer : layerOf(this.scene, "values");
    const { title, range, ramp } = this.layer;
    const bar = el("span", {
      class: "ramp",
      style: `background: linear-gradient(to right, ${ramp})`,
    });
    const key = [
      this.scene.final.wrong && "orange frame: a worse action",
      this.scene.learned && "pale grey: not visited",
    ];
    this.scale.replaceChildren(
      `${title}: ${compact(range[0])}`,
      bar,
      compact(range[1]),
      ...key.filter(Boolean).map((text) => el("span", {}, `· ${text}`)),
    );
    this.draw();
  }

  /** Pick a cell of the map, or a row of the table. */
  pick(place) {
    this.picked = place;
    // The next key can come before the next drawing.
    for (const { view } of this.boards) if (view) view.cursor = place;
    this.drawSoon();
  }

  drawSoon() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { scene } = this;
    const frame = scene.frames[this.timeline.index];
    const state = scene.board ? (scene.board.stateAt[this.picked] ?? -1) : this.picked;
    if (scene.board) this.drawBoards(frame, state);
    else this.listing.show(columns(scene, frame), frame.V.length, state);
    this.timeline.say(
      frame.worth ? `${frame.caption}: really worth ${frame.worth}` : frame.caption,
    );
    for (const chart of this.charts) chart.moveTo(scene.frames.length > 1 ? frame.position : null);
    this.explanation.replaceChildren(
      ...(state < 0
        ? [el("p", {}, "Pick a state to see how its value comes about.")]
        : explanation(scene, frame, state)),
    );
  }

  drawBoards(frame, state) {
    const { scene, toggles } = this;
    const view = (shown, layer) => {
      const path = toggles.path && state >= 0 ? pathFrom(shown, state).states : [];
      return { board: scene.board, frame: shown, layer, toggles, path, cursor: this.picked };
    };
    const title = frame === scene.final || scene.learned ? scene.title : "Values so far";
    const titles = { ...LAYERS, values: title, shares: "Percent of the time" };
    this.boards[0].show(titles[this.layerName], view(frame, this.layer));
    if (scene.optimal) this.boards[1].show("Optimal", view(scene.optimal, this.optimalLayer));
  }
}

function columns(scene, frame) {
  const { optimal, truth } = scene;
  const shares = (shown, state) =>
    pairsOf(shown, state)
      .filter((pair) => shown.weights?.[pair] > 0 && shown.weights[pair] < 1)
      .map((pair) => `${scene.actions[shown.action[pair]]} ${percent(shown.weights[pair])}`)
      .join(", ");
  const played = (shown) => (state) =>
    shown.visited[state]
      ? shares(shown, state) || (scene.actions[shown.played[state]] ?? "–")
      : "?";
  const tied = (state) =>
    pairsOf(frame, state).filter(
      (pair) =>
        frame.visited[state] && frame.best[pair] && frame.action[pair] !== frame.played[state],
    );
  const warns = (state) => frame.wrong?.[state];
  return [
    { name: "state", text: true, of: (state) => stateName(scene, state) },
    {
      name: "action",
      text: true,
      of: (state) => played(frame)(state) + (warns(state) ? " ✗" : ""),
      warns,
    },
    {
      name: frame.gain ? "bias" : "value",
      of: (state) => (frame.visited[state] ? frame.V[state] : Number.NaN),
    },
    frame.gain && { name: "gain", of: (state) => frame.gain[state] },
    !optimal &&
      !frame.weights && {
        name: "as good",
        text: true,
        of: (state) =>
          tied(state)
            .map((pair) => scene.actions[frame.action[pair]])
            .join(", "),
      },
    optimal && { name: "optimal action", text: true, of: played(optimal) },
    scene.faults && { name: "at fault", text: true, of: (state) => scene.faults[state] ?? "" },
    optimal && { name: "optimal value", of: (state) => optimal.V[state] },
    hasLayer(scene, "error") && {
      name: "error",
      of: (state) =>
        frame.visited[state] ? Math.abs(frame.V[state] - truth.V[state]) : Number.NaN,
    },
    scene.shares && { name: "% of the time", of: (state) => 100 * scene.shares[state] },
    frame.visits && { name: "visits", of: (state) => frame.visits[state] },
  ].filter(Boolean);
}
