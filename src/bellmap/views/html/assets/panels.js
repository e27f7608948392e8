/**
 * @file States of several variables in labelled grids, such as Blackjack's strategy chart.
 *
 * Two variables make the rows and the columns, and each combination of the others gets a grid of
 * its own, which is a panel. A side is the whole set of panels for one frame.
 */

import { cellStyle, colourScale, RAMPS, rgb, SERIES_COLOURS } from "bellmap/colours.js";
import { arrowMove, el, labelledGrid, remark } from "bellmap/dom.js";
import { cellFormatter } from "bellmap/format.js";
import { indices } from "bellmap/geometry.js";

/**
 * @typedef {object} PanelsData
 * @property {string[]} titles Per panel: its title.
 * @property {string} rowName The variable that differs between the rows.
 * @property {string[]} rows Their labels.
 * @property {string} columnName The variable that differs between the columns.
 * @property {string[]} columns Their labels.
 * @property {Int32Array} stateAt Per cell, by panel, row and column: its state, or -1.
 * @property {?string[]} symbols Per action: a symbol to show in place of its name.
 * @property {?Float64Array} amounts Per action: its number, if the actions are amounts.
 * @property {string[]} fences The cells that have a wall on their right, each as "row,column".
 */

const ACTION_COLOURS = [...SERIES_COLOURS, "#f0e442", "#999999"].map(rgb);
// More amounts than this are coloured along a ramp, which shows their order.
const MAX_AMOUNTS_WITHOUT_RAMP = 3;
// If any action's name is longer than a cell can hold, all of them are cut short.
const MAX_NAME_LENGTH = 7;
const SHORT_NAME_LENGTH = 3;
const MAX_LEGEND_ENTRIES = 20;
const CELL_DIGITS = 3;

/** The panels of one frame, or of two frames side by side. */
export class Panels {
  /** `onPick(state)` is called when a click or an arrow key picks a state. */
  constructor(onPick) {
    this.onPick = onPick;
    this.data = null;
    this.pickedState = null;
    this.sides = [];
    this.legend = remark("");
    this.element = el("div", { id: "panels" });
  }

  /** Lay out `sideCount` sides of a `PanelsData`, with empty cells that `show` fills. */
  build(data, sideCount) {
    this.data = data;
    this.sides = indices(sideCount).map(() => this.buildSide());
    const sideBoxes = this.sides.map(({ heading, box }) => el("div", {}, heading, box));
    this.element.replaceChildren(el("div", { class: "sides" }, sideBoxes), this.legend);
  }

  buildSide() {
    const { data } = this;
    const grids = data.titles.map((title, panel) =>
      labelledGrid(title, data, (row, column) => this.buildCell(panel, row, column)),
    );
    const attributes = {
      class: "grids",
      tabindex: 0,
      role: "application",
      "aria-label": "Chart. Arrow keys move between states.",
      onkeydown: (event) => this.handleKey(event),
    };
    // A square number of panels comes from two variables, such as Taxi's passenger and goal.
    const panelsAcross = Math.sqrt(data.titles.length);
    if (panelsAcross > 2 && Number.isInteger(panelsAcross)) {
      attributes.style = `--across: ${panelsAcross}`;
    }
    const box = el("div", attributes, grids);
    return { heading: el("h2"), box, cells: [...box.querySelectorAll("[data-state]")] };
  }

  buildCell(panel, row, column) {
    const { rows, columns, stateAt, fences } = this.data;
    const state = stateAt[(panel * rows.length + row) * columns.length + column];
    const className = fences.includes(`${row},${column}`) ? "fence" : null;
    if (state < 0) {
      return el("td", { class: className });
    }
    return el("td", { class: className, "data-state": state, onclick: () => this.onPick(state) });
  }

  handleKey(event) {
    const move = arrowMove(event);
    if (!move) {
      return;
    }
    event.preventDefault();
    const state = this.stateAfter(move);
    if (state !== undefined && state >= 0) {
      this.onPick(state);
    }
  }

  /** Return what `stateAt` holds one move from the picked state, or undefined past an edge. */
  stateAfter({ down, right }) {
    const { stateAt, columns } = this.data;
    const cell = stateAt.indexOf(this.pickedState);
    if (cell < 0) {
      // The picked state is in no panel, so any move leads to the first state that is.
      return stateAt.find((state) => state >= 0);
    }
    const column = (cell % columns.length) + right;
    if (column < 0 || column >= columns.length) {
      return undefined;
    }
    return stateAt[cell + down * columns.length + right];
  }

  /** Fill the cells. A side is `{title, frame, layer}`, and shows actions if it has no layer. */
  show(scene, sides, pickedState) {
    this.pickedState = pickedState;
    const labels = actionLabels(scene);
    const colours = actionColours(scene);
    for (const [index, { title, frame, layer }] of sides.entries()) {
      const lookOf = layer ? valueLook(frame, layer) : actionLook(frame, labels, colours);
      const { heading, cells } = this.sides[index];
      heading.textContent = title;
      for (const cell of cells) {
        this.fillCell(cell, frame, lookOf);
      }
    }
    const showsActions = !sides[0].layer;
    this.legend.textContent = showsActions ? legendText(scene, labels) : "";
  }

  fillCell(cell, frame, lookOf) {
    const state = Number(cell.dataset.state);
    if (frame.shown[state]) {
      const { text, fill } = lookOf(state);
      cell.textContent = text;
      cell.style.cssText = cellStyle(fill);
    } else {
      const isTerminal = frame.played[state] < 0;
      cell.textContent = isTerminal ? "" : "?";
      cell.style.cssText = "";
    }
    cell.classList.toggle("mistake", Boolean(frame.wrong?.[state]));
    cell.ariaCurrent = String(state === this.pickedState);
  }
}

/** Return a function from a state to the `{text, fill}` of its number in a layer. */
function valueLook(frame, layer) {
  const formatValue = cellFormatter(layer.range, CELL_DIGITS);
  return (state) => {
    const value = layer.valueAt(frame, state);
    return { text: formatValue(value), fill: layer.colourOf(value) };
  };
}

/** Return a function from a state to the `{text, fill}` of its action. */
function actionLook(frame, labels, colours) {
  return (state) => {
    const action = frame.played[state];
    return { text: labels[action], fill: colours[action] };
  };
}

/** Return the text that stands for each action in a cell. */
function actionLabels(scene) {
  const { symbols, amounts } = scene.panels;
  let names = scene.actions;
  if (symbols) {
    names = symbols;
  } else if (amounts) {
    names = Array.from(amounts, String);
  }
  if (names.every((name) => name.length <= MAX_NAME_LENGTH)) {
    return names;
  }
  return names.map((name) => name.slice(0, SHORT_NAME_LENGTH));
}

/** Return the [red, green, blue] of each action. */
export function actionColours(scene) {
  const amounts = scene.panels?.amounts;
  const maxDistinct = amounts ? MAX_AMOUNTS_WITHOUT_RAMP : ACTION_COLOURS.length;
  if (scene.actions.length <= maxDistinct) {
    return ACTION_COLOURS;
  }
  const positions = amounts ?? indices(scene.actions.length);
  const colourOf = colourScale(RAMPS.viridis, [Math.min(...positions), Math.max(...positions)]);
  return Array.from(positions, colourOf);
}

/** Return the line that says which action each symbol or shortened name stands for. */
function legendText(scene, labels) {
  const { symbols, amounts } = scene.panels;
  if (amounts && !symbols) {
    return "";
  }
  const entries = [];
  for (const [action, label] of labels.entries()) {
    if (label !== scene.actions[action]) {
      entries.push(`${label} ${scene.actions[action]}`);
    }
  }
  return entries.slice(0, MAX_LEGEND_ENTRIES).join(" · ");
}
