/** @file Which part of a large map is in view, and the buttons that change it. */

import { button, el } from "bellmap/dom.js";
import { clamp, placeOf } from "bellmap/geometry.js";

/** One press of a button or a key zooms in by this factor. */
export const ZOOM_STEP = 2;
// At the closest zoom, this many cells of the map's longer side are in view, or fewer if they would
// have no room for their numbers.
const MIN_CELLS_IN_VIEW = 8;
// Panning moves by half of the view, so the view cannot be smaller than this.
const FEWEST_CELLS_IN_VIEW = 2;
// Without this, n / (n / k) could round up to k + 1 cells.
const ROUNDING_ALLOWANCE = 1e-9;
// A map with no more cells than this to a side has no zoom, unless its numbers need it.
const MAX_SIDE_WITHOUT_ZOOM = 16;
const PANS = [
  { symbol: "←", name: "left", down: 0, right: -1 },
  { symbol: "↑", name: "up", down: -1, right: 0 },
  { symbol: "↓", name: "down", down: 1, right: 0 },
  { symbol: "→", name: "right", down: 0, right: 1 },
];

/** The zoom that the maps of a page share. */
export class Zoom {
  /** `pickedCell()` returns the cell to zoom in on, and each new view calls `onChange()`. */
  constructor(pickedCell, onChange) {
    this.pickedCell = pickedCell;
    this.onChange = onChange;
    this.board = null;
    this.factor = 1;
    this.maxFactor = 1;
    this.centre = { row: 0, col: 0 };

    const zoomIn = button("+", () => this.zoomBy(ZOOM_STEP), { "aria-label": "Zoom in" });
    const zoomOut = button("−", () => this.zoomBy(1 / ZOOM_STEP), { "aria-label": "Zoom out" });
    this.panButtons = PANS.map(({ symbol, name, down, right }) =>
      button(symbol, () => this.pan(down, right), { "aria-label": `Pan ${name}` }),
    );
    this.element = el("div", { class: "choices zoom" }, zoomIn, zoomOut, this.panButtons);
  }

  /**
   * Set how far a board can be zoomed, and show the buttons only if it can.
   *
   * `showsNumbers({rows, cols})` returns whether a view of that size has room for numbers.
   */
  setLimits(board, showsNumbers) {
    const longerSide = Math.max(board.rows, board.cols);
    const canZoom = longerSide > MAX_SIDE_WITHOUT_ZOOM || !showsNumbers(board);
    let cellsInView = canZoom ? Math.min(longerSide, MIN_CELLS_IN_VIEW) : longerSide;
    while (cellsInView > FEWEST_CELLS_IN_VIEW && !showsNumbers(sizeInView(board, cellsInView))) {
      cellsInView -= 1;
    }
    this.maxFactor = longerSide / cellsInView;
    this.element.hidden = this.maxFactor === 1;
  }

  /** Keep the zoom, its centre and its buttons within a board's limits. Return the viewport. */
  fitTo(board) {
    const longerSide = Math.max(board.rows, board.cols);
    this.board = board;
    this.factor = clamp(this.factor, 1, this.maxFactor);
    for (const panButton of this.panButtons) {
      panButton.disabled = this.factor === 1;
    }

    const cellsInView = Math.ceil(longerSide / this.factor - ROUNDING_ALLOWANCE);
    const { rows, cols } = sizeInView(board, cellsInView);
    const top = clamp(this.centre.row - half(rows), 0, board.rows - rows);
    const left = clamp(this.centre.col - half(cols), 0, board.cols - cols);
    this.centre = { row: top + half(rows), col: left + half(cols) };
    return { top, left, rows, cols };
  }

  /** Multiply the zoom by a factor, and centre the view on a cell. */
  zoomBy(factor, cell = this.pickedCell()) {
    this.factor *= factor;
    this.centre = placeOf(cell, this.board.cols);
    this.onChange();
  }

  /** Move the view by half of its size. */
  pan(down, right) {
    const { rows, cols } = this.fitTo(this.board);
    this.centre.row += down * half(rows);
    this.centre.col += right * half(cols);
    this.onChange();
  }

  /** Move the view just far enough to hold a cell. */
  reveal(cell) {
    const { top, left, rows, cols } = this.fitTo(this.board);
    const { row, col } = placeOf(cell, this.board.cols);
    this.centre.row += row - clamp(row, top, top + rows - 1);
    this.centre.col += col - clamp(col, left, left + cols - 1);
  }
}

function sizeInView(board, cellsInView) {
  return { rows: Math.min(board.rows, cellsInView), cols: Math.min(board.cols, cellsInView) };
}

function half(count) {
  return Math.floor(count / 2);
}
