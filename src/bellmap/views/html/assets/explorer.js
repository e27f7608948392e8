/**
 * @file The part of a page in which the reader explores a result's states.
 *
 * States that are cells are drawn on a map. Other states are listed in a table, below panels if
 * they have several variables. The explorer keeps these, the charts and the explanation in step
 * with what the reader chooses: a moment on the timeline, a layer and a state.
 */

import { Board } from "bellmap/board.js";
import { Chart } from "bellmap/chart.js";
import { stateColumns } from "bellmap/columns.js";
import { Choices, el } from "bellmap/dom.js";
import { roomForNumbers } from "bellmap/drawing.js";
import { explainState } from "bellmap/explanation.js";
import { formatNumber } from "bellmap/format.js";
import { hasLayer, LAYER_LABELS, makeLayer } from "bellmap/layers.js";
import { Listing } from "bellmap/listing.js";
import { Panels } from "bellmap/panels.js";
import { isAbsent, NO_STATE, pathFrom, sceneAt, valueNoun } from "bellmap/scene.js";
import { StageRows } from "bellmap/stages.js";
import { Timeline } from "bellmap/timeline.js";
import { Zoom } from "bellmap/zoom.js";

const TOGGLE_LABELS = {
  arrows: "Arrows",
  numbers: "Numbers",
  wrong: "Wrong actions",
  path: "Path",
};
// Panels already show every state, so the table below them is short.
const PAGE_SIZE_BELOW_PANELS = 8;

/** The windows in which the explanation lies below the map, and not beside it, as in page.css. */
export const STACKED_QUERY = matchMedia(
  "(max-width: 560px), (max-width: 960px) and (orientation: portrait)",
);

/** The views of a scene's states and their controls. Put `element` on the page, and call `show`. */
export class Explorer {
  /**
   * The playground paints with two optional handlers. `onPress(cell, isFirst)` is called for
   * presses on the first map, and `onRelease()` when a pointer lets go of either map. A third,
   * `onMoment()`, is called when the timeline moves.
   */
  constructor({ onPress, onRelease, onMoment } = {}) {
    this.scene = null;
    this.layerName = "values";
    this.layer = null;
    this.optimalLayer = null;
    this.toggles = { arrows: true, numbers: true, wrong: true, path: true };
    this.lastPick = null;
    this.followsPick = true;
    this.wasExplanationShort = false;
    this.charts = [];
    this.drawRequest = null;

    const pickState = (state) => {
      if (this.scene.panels) {
        this.panels.reveal(state);
      }
      this.pick(state);
      this.revealExplanation();
    };
    this.panels = new Panels(pickState);
    this.listing = new Listing({ onPick: pickState, isMain: true });
    this.timeline = new Timeline(() => {
      this.draw();
      onMoment?.();
    });
    this.stageRows = new StageRows((state, frameIndex) => {
      this.timeline.step(frameIndex - this.timeline.index);
      pickState(state);
    });
    const pickedCell = () => this.picked;
    this.zoom = new Zoom(pickedCell, () => this.draw());
    this.buildBoards(onPress, onRelease);
    this.buildOptions();
    this.buildLayout();
  }

  buildBoards(onPress, onRelease) {
    const handlers = {
      onMove: (cell) => {
        this.zoom.reveal(cell);
        this.pick(cell);
      },
      onPress: (cell) => this.pick(cell),
      onRelease: () => {
        onRelease?.();
        this.revealExplanation();
      },
      onResize: () => this.drawSoon(),
      onZoom: (factor, cell) => this.zoom.zoomBy(factor, cell),
    };
    const pickAndPress = (cell, isFirst) => {
      this.pick(cell);
      onPress?.(cell, isFirst);
    };
    this.mainBoard = new Board("board", { ...handlers, onPress: pickAndPress });
    this.optimalBoard = new Board("optimal-board", handlers);
    this.boards = [this.mainBoard, this.optimalBoard];
    const figures = this.boards.map((board) => board.element);
    this.boardBox = el("div", { class: "boards" }, figures);
  }

  buildOptions() {
    const useLayer = (name) => this.useLayer(name);
    this.layerChoices = new Choices("Colour by", LAYER_LABELS, this.layerName, useLayer);
    this.switches = {};
    for (const [name, label] of Object.entries(TOGGLE_LABELS)) {
      this.switches[name] = this.buildSwitch(name, label);
    }
    this.numbersHint = el("span", { class: "muted", hidden: true }, "Zoom in to see numbers.");
    const parts = [this.layerChoices.element, ...Object.values(this.switches), this.numbersHint];
    this.options = el("div", { class: "row options" }, parts);
  }

  buildSwitch(name, label) {
    const onchange = (event) => {
      this.toggles[name] = event.target.checked;
      this.draw();
    };
    const box = el("input", { type: "checkbox", checked: true, autocomplete: "off", onchange });
    return el("label", {}, box, label);
  }

  buildLayout() {
    this.heading = el("h2");
    this.legend = el("div", { class: "scale muted" });
    this.chartBox = el("div", { class: "charts" });
    this.explanation = el("aside", { class: "card", id: "explanation" });
    this.mapKey = el("div", { class: "row map-key" }, this.zoom.element, this.legend);
    this.statesCard = el("section", { class: "card states" }, [
      this.stageRows.element,
      this.heading,
      this.boardBox,
      this.timeline.element,
      this.panels.element,
      this.mapKey,
      this.options,
      this.listing.element,
    ]);
    const leftColumn = el("div", { class: "stack" }, this.statesCard, this.chartBox);
    this.sideColumn = el("div", { class: "side" });
    this.element = el("div", { class: "explorer" }, leftColumn, this.sideColumn);
    this.placeExplanation();
    STACKED_QUERY.addEventListener("change", () => this.placeExplanation());
  }

  placeExplanation() {
    if (STACKED_QUERY.matches) {
      this.mapKey.after(this.explanation);
    } else {
      this.sideColumn.prepend(this.explanation);
    }
  }

  /** Whether a pointer is held down on either map. */
  get isHeld() {
    return this.boards.some((board) => board.isHeld);
  }

  /** The picked cell if there is a map, or else the picked state. At first it is the start. */
  get picked() {
    const { board, final, start } = this.scene;
    // In the playground, the map may have shrunk since the last pick.
    const count = board ? board.marks.length : final.V.length;
    if (this.lastPick !== null && this.lastPick < count) {
      return this.lastPick;
    }
    return board ? board.cellOf[start] : start;
  }

  /** The picked state, or `NO_STATE` if the picked cell has none. */
  get pickedState() {
    const { board } = this.scene;
    if (board) {
      return board.stateAt[this.picked] ?? NO_STATE;
    }
    return this.picked;
  }

  /** Show a scene at the frame with this index, or else at its last frame. */
  show(scene, frameIndex) {
    this.scene = scene;
    this.arrangeViews();
    this.arrangeOptions();

    // Only the charts along the timeline get a cursor, so only they are kept.
    this.charts = scene.charts.map((data) => new Chart(data));
    const stateCharts = scene.stateCharts.map((data) => new Chart(data));
    const allCharts = [...stateCharts, ...this.charts];
    this.chartBox.replaceChildren(...allCharts.map((chart) => chart.element));

    this.timeline.reset(scene.frames.length, frameIndex);
    this.useLayer(hasLayer(scene, this.layerName) ? this.layerName : "values");
  }

  /** Show those of the maps, the panels and the table that suit the scene. */
  arrangeViews() {
    const { board, panels, optimal } = this.scene;
    const isWideMap = Boolean(board) && board.cols > 2 * board.rows;
    this.statesCard.classList.toggle("listed", !board);
    this.boardBox.hidden = !board;
    this.boardBox.classList.toggle("wide", isWideMap);
    this.optimalBoard.element.hidden = !optimal;
    this.panels.element.hidden = !panels;
    this.listing.element.hidden = Boolean(board);
    this.stageRows.element.hidden = !this.scene.stageRows || Boolean(board || panels);
    if (!this.stageRows.element.hidden) {
      this.stageRows.build(this.scene);
    }
    if (panels) {
      this.panels.build(panels, optimal ? 2 : 1);
      this.listing.pageSize = PAGE_SIZE_BELOW_PANELS;
    }
  }

  /** Offer only the layers and the switches that the scene has data for. */
  arrangeOptions() {
    const { scene, switches } = this;
    const { board, panels, final } = scene;
    const hasPath = Boolean(final.onward ?? final.route);
    this.options.hidden = !board && !panels;
    this.zoom.element.hidden = !board;
    switches.arrows.hidden = !board || scene.isEstimate;
    switches.numbers.hidden = !board;
    switches.wrong.hidden = !board || !final.wrong;
    switches.path.hidden = !board || !hasPath;
    for (const layerButton of this.layerChoices.buttons) {
      layerButton.hidden = !hasLayer(scene, layerButton.value);
    }
    this.layerChoices.buttonFor("values").textContent = valuesLabel(scene);
  }

  useLayer(name) {
    this.layerName = name;
    this.layerChoices.select(name);
    this.layer = makeLayer(this.scene, name);
    // The optimal frame has no visits, time or error, so it shows its values beside those layers.
    const suitsOptimal = name === "policy" || name === "values" || name === "q";
    this.optimalLayer = suitsOptimal ? this.layer : makeLayer(this.scene, "values");
    this.legend.hidden = this.options.hidden;
    this.legend.replaceChildren(...legendParts(this.scene, this.layer));
    this.draw();
  }

  /** Pick a cell if there is a map, or else a state. */
  pick(cellOrState) {
    this.lastPick = cellOrState;
    for (const board of this.boards) {
      board.setCursor(cellOrState);
    }
    this.drawSoon();
  }

  /** Set whether presses paint. If they do, the path leads from the start and not from the pick. */
  setPainting(isPainting) {
    this.followsPick = !isPainting;
    this.mainBoard.isPaintable = isPainting;
    this.drawSoon();
  }

  /** Scroll to the explanation where it shares a column with other things, and may be out of view. */
  revealExplanation() {
    if (this.isExplanationShort && this.followsPick) {
      requestAnimationFrame(() => this.explanation.scrollIntoView({ block: "nearest" }));
    }
  }

  /** Whether the style sheets give the explanation only a part of the window's height. */
  get isExplanationShort() {
    return getComputedStyle(this.explanation).getPropertyValue("--short") !== "";
  }

  /** Draw before the screen's next refresh, once for any number of calls. */
  drawSoon() {
    cancelAnimationFrame(this.drawRequest);
    this.drawRequest = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const frame = this.scene.frames[this.timeline.index];
    const scene = sceneAt(this.scene, frame);
    const state = this.pickedState;
    const sides = [{ title: layerTitle(scene, frame, this.layerName), frame, layer: this.layer }];
    if (scene.optimal) {
      const title = scene.isEstimate ? `True ${valueNoun(scene)}s` : "Optimal";
      sides.push({ title, frame: scene.optimal, layer: this.optimalLayer });
    }

    // Maps and panels have titles of their own.
    this.heading.hidden = Boolean(scene.board || scene.panels);
    this.heading.textContent = layerTitle(scene, frame, "values");
    if (scene.board) {
      this.drawBoards(sides, state);
    } else {
      const isLeftOut = (row) => isAbsent(frame, row);
      this.listing.show(stateColumns(scene, frame), frame.V.length, state, isLeftOut);
    }
    if (scene.panels) {
      this.panels.show(scene, sides, state);
    }

    this.stageRows.moveCursor(this.timeline.index);
    this.timeline.setCaption(frameCaption(scene, frame));
    for (const chart of this.charts) {
      chart.moveCursor(scene.frames.length > 1 ? frame.position : null);
    }
    if (state === NO_STATE) {
      const hint = el("p", {}, "Pick a state to see how its value comes about.");
      this.explanation.replaceChildren(hint);
    } else {
      this.showExplanation(explainState(scene, frame, state));
    }
  }

  /** Fill the explanation. A short one leads with the played action, and folds the sums away. */
  showExplanation(parts) {
    const { explanation } = this;
    const nameOf = (box) => box.querySelector("h3").textContent;
    const isShort = this.isExplanationShort;
    const openBoxes = this.wasExplanationShort ? explanation.querySelectorAll("details[open]") : [];
    const openNames = Array.from(openBoxes, nameOf);
    this.wasExplanationShort = isShort;
    explanation.replaceChildren(...parts);
    if (isShort) {
      explanation.querySelector("details")?.before(...explanation.querySelectorAll(".played"));
      for (const box of explanation.querySelectorAll("details")) {
        box.open = openNames.includes(nameOf(box));
      }
    }
  }

  drawBoards(sides, pickedState) {
    const { scene } = this;
    const { board } = scene;
    const showsNumbers = (size) => this.mainBoard.cellSizeFor(size) >= roomForNumbers(this.layer);
    this.zoom.setLimits(board, showsNumbers);
    const viewport = this.zoom.fitTo(board);
    const toggles = { ...this.toggles, numbers: this.offerNumbers(showsNumbers(viewport)) };
    const cursor = this.picked;
    const startsAtPick = this.followsPick && scene.final.shown[pickedState];
    const pathStart = startsAtPick ? pickedState : scene.start;
    // A map that was resized in the playground has no states until the next answer comes.
    const isOnMap = board.stateAt[board.cellOf[pathStart]] === pathStart;
    for (const [index, { title, frame, layer }] of sides.entries()) {
      const path = toggles.path && isOnMap ? pathFrom(frame, pathStart).states : [];
      this.boards[index].show(title, { board, viewport, frame, layer, toggles, path, cursor });
    }
  }

  /** Let Numbers be ticked only if the cells have room for them, and return whether it is. */
  offerNumbers(hasRoom) {
    const box = this.switches.numbers.control;
    box.disabled = !hasRoom;
    box.checked = hasRoom && this.toggles.numbers;
    this.numbersHint.hidden = hasRoom;
    return box.checked;
  }
}

function valuesLabel(scene) {
  return scene.minimize ? "Costs" : "Values";
}

/** Return the title above a picture of a frame in the named layer. */
function layerTitle(scene, frame, layerName) {
  if (layerName === "shares") {
    return "Percent of the time spent in each state";
  }
  if (layerName !== "values") {
    return LAYER_LABELS[layerName];
  }
  if (frame === scene.final || scene.learned) {
    return scene.title;
  }
  return `${valuesLabel(scene)} so far`;
}

function frameCaption(scene, frame) {
  if (!frame.worth) {
    return frame.caption;
  }
  const verb = scene.minimize ? "really costs" : "really worth";
  return `${frame.caption}: ${verb} ${frame.worth}`;
}

/** Return a layer's colour scale, if there is a layer, and what the other marks mean. */
function legendParts(scene, layer) {
  const parts = [];
  if (layer) {
    const [low, high] = layer.range;
    const style = `background: linear-gradient(to right, ${layer.ramp})`;
    const colourBar = el("span", { class: "ramp", style });
    parts.push(`${layer.title}: ${formatNumber(low)}`, colourBar, formatNumber(high));
  }
  if (scene.final.wrong) {
    const circles = scene.frames.some((frame) => frame.circling?.includes(1));
    const meaning = circles ? "an action that is worse, or circles" : "a worse action";
    parts.push(el("span", {}, `· orange frame: ${meaning}`));
  }
  if (scene.learned) {
    const unvisitedMark = scene.board ? "pale grey" : "?";
    parts.push(el("span", {}, `· ${unvisitedMark}: not visited`));
  }
  return parts;
}
