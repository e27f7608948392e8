/**
 * @file States of several variables in labelled grids, such as Blackjack's strategy chart.
 *
 * Two variables make the rows and the columns, and each combination of the others gets a grid of
 * its own, which is a panel. A side is the whole set of panels for one frame. Where the
 * panels are many, a menu holds each of some variables at a value, and only those panels are shown.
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
 * @property {HeldVariable[]} held The variables that get a menu.
 * @property {string[]} symbols Per action: what stands for it in a cell.
 * @property {string[]} meanings What the symbols stand for, unless they are the actions' names.
 * @property {?Float64Array} amounts Per action: its number, if the actions are amounts.
 * @property {string[]} fences The cells that have a wall on their right, each as "row,column".
 */

/**
 * @typedef {object} HeldVariable
 * @property {string} name What it is called.
 * @property {string[]} values The texts of its values.
 * @property {Int32Array} codes Per panel: the index of its value there.
 * @property {number} first The index of the value to show at first.
 */

const ACTION_COLOURS = [...SERIES_COLOURS, "#f0e442", "#999999"].map(rgb);
// More amounts than this are coloured along a ramp, which shows their order.
const MAX_AMOUNTS_WITHOUT_RAMP = 3;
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
    this.menus = [];
    // These are the arguments of the last `show`, with which another slice is filled.
    this.shown = null;
    this.sideBox = el("div", { class: "sides" });
    this.legend = remark("");
    this.element = el("div", { id: "panels" });
  }

  /** Lay out `sideCount` sides of a `PanelsData`, with empty cells that `show` fills. */
  build(data, sideCount) {
    this.data = data;
    this.sideCount = sideCount;
    this.menus = data.held.map((variable) => this.buildMenu(variable));
    const labels = data.held.map(({ name }, index) => el("label", {}, name, this.menus[index]));
    const menuRow = el("div", { class: "row", id: "slice", hidden: labels.length === 0 }, labels);
    this.element.replaceChildren(menuRow, this.sideBox, this.legend);
    this.buildSlice();
  }

  buildMenu({ name, values, first }) {
    const options = values.map((text, code) => el("option", { selected: code === first }, text));
    const onchange = () => {
      this.buildSlice();
      this.show(...this.shown);
    };
    return el("select", { "aria-label": name, autocomplete: "off", onchange }, options);
  }

  /** Lay out the panels in which the variables have the values that the menus give. */
  buildSlice() {
    const { titles, held } = this.data;
    const isChosen = (panel) => {
      return held.every(({ codes }, index) => codes[panel] === this.menus[index].selectedIndex);
    };
    this.panels = indices(titles.length).filter(isChosen);
    this.sides = indices(this.sideCount).map(() => this.buildSide());
    const boxes = this.sides.map(({ heading, box }) => el("div", {}, heading, box));
    const isEmpty = this.panels.length === 0;
    this.sideBox.replaceChildren(...(isEmpty ? [remark("No state has these values.")] : boxes));
  }

  /** Return the panel that holds a cell of `stateAt`. */
  panelOf(cell) {
    const { rows, columns } = this.data;
    return Math.floor(cell / (rows.length * columns.length));
  }

  /** Switch to the slice that holds a state, if there is one and it is not shown. */
  reveal(state) {
    const cell = this.data.stateAt.indexOf(state);
    if (cell < 0 || this.panels.includes(this.panelOf(cell))) {
      return;
    }
    for (const [index, { codes }] of this.data.held.entries()) {
      this.menus[index].selectedIndex = codes[this.panelOf(cell)];
    }
    this.buildSlice();
  }

  buildSide() {
    const { data } = this;
    const grids = this.panels.map((panel) =>
      labelledGrid(data.titles[panel], data, (row, column) => this.buildCell(panel, row, column)),
    );
    const attributes = {
      class: "grids",
      tabindex: 0,
      role: "application",
      "aria-label": "Chart. Arrow keys move between states.",
      onkeydown: (event) => this.handleKey(event),
    };
    // A square number of panels comes from two variables, such as Taxi's passenger and goal.
    const panelsAcross = Math.sqrt(grids.length);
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
    if (!this.panels.includes(this.panelOf(cell))) {
      // The picked state is in no panel that is shown, so any move leads to the first that is.
      return Number(this.sides[0].cells[0]?.dataset.state);
    }
    const column = (cell % columns.length) + right;
    if (column < 0 || column >= columns.length) {
      return undefined;
    }
    const nextCell = cell + down * columns.length + right;
    return this.panels.includes(this.panelOf(nextCell)) ? stateAt[nextCell] : undefined;
  }

  /** Fill the cells. A side is `{title, frame, layer}`, and shows actions if it has no layer. */
  show(scene, sides, pickedState) {
    this.pickedState = pickedState;
    this.shown = [scene, sides, pickedState];
    const { symbols, meanings } = this.data;
    const colours = actionColours(scene);
    for (const [index, { title, frame, layer }] of sides.entries()) {
      const lookOf = layer ? valueLook(frame, layer) : actionLook(frame, symbols, colours);
      const { heading, cells } = this.sides[index];
      heading.textContent = title;
      for (const cell of cells) {
        this.fillCell(cell, frame, lookOf);
      }
    }
    const showsActions = !sides[0].layer;
    this.legend.textContent = showsActions ? meanings.slice(0, MAX_LEGEND_ENTRIES).join(" · ") : "";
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
