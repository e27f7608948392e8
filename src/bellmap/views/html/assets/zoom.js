/** @file Which part of a large map is in view, and the buttons that change it. */

import { button, el } from "bellmap/dom.js";
import { clamp, placeOf } from "bellmap/geometry.js";

/** One press of a button or a key zooms in by this factor. */
export const ZOOM_STEP = 2;
// At the closest zoom, this many cells of the map's longer side are in view.
const MIN_CELLS_IN_VIEW = 8;
// A map with no more cells than this to a side can be read whole, so it has no zoom.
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
    this.centre = { row: 0, col: 0 };

    const zoomIn = button("+", () => this.zoomBy(ZOOM_STEP), { "aria-label": "Zoom in" });
    const zoomOut = button("−", () => this.zoomBy(1 / ZOOM_STEP), { "aria-label": "Zoom out" });
    this.panButtons = PANS.map(({ symbol, name, down, right }) =>
      button(symbol, () => this.pan(down, right), { "aria-label": `Pan ${name}` }),
    );
    this.element = el("div", { class: "choices" }, zoomIn, zoomOut, this.panButtons);
  }

  /** Keep the zoom, its centre and its buttons within a board's limits. Return the viewport. */
  fitTo(board) {
    const longerSide = Math.max(board.rows, board.cols);
    const canZoom = longerSide > MAX_SIDE_WITHOUT_ZOOM;
    const maxFactor = canZoom ? longerSide / MIN_CELLS_IN_VIEW : 1;
    this.board = board;
    this.factor = clamp(this.factor, 1, maxFactor);
    this.element.hidden = !canZoom;
    for (const panButton of this.panButtons) {
      panButton.disabled = this.factor === 1;
    }

    const cellsInView = Math.ceil(longerSide / this.factor);
    const rows = Math.min(board.rows, cellsInView);
    const cols = Math.min(board.cols, cellsInView);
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

function half(count) {
  return Math.floor(count / 2);
}
