// Which part of a large map is in view.

import { button, el } from "bellmap/dom.js";

const FEWEST_CELLS = 8;
const WORTH_ZOOMING = 16;
const PANS = {
  "←": [0, -1, "left"],
  "↑": [-1, 0, "up"],
  "↓": [1, 0, "down"],
  "→": [0, 1, "right"],
};

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Zoom {
  /** `focus()` gives the cell to zoom in on, and `onChange()` hears of each new view. */
  constructor(focus, onChange) {
    Object.assign(this, { focus, onChange, factor: 1, centre: [0, 0] });
    this.pans = Object.entries(PANS).map(([text, [down, right, name]]) =>
      button(text, () => this.pan(down, right), { "aria-label": `Pan ${name}` }),
    );
    this.element = el(
      "div",
      { class: "choices" },
      button("+", () => this.by(2), { "aria-label": "Zoom in" }),
      button("−", () => this.by(0.5), { "aria-label": "Zoom out" }),
      this.pans,
    );
  }

  /** Return the rows and columns of `board` that are in view. */
  windowOf(board) {
    const side = Math.max(board.rows, board.cols);
    this.board = board;
    this.factor = clamp(this.factor, 1, side > WORTH_ZOOMING ? side / FEWEST_CELLS : 1);
    this.element.hidden = side <= WORTH_ZOOMING;
    for (const pan of this.pans) pan.disabled = this.factor === 1;
    const [rows, cols] = [board.rows, board.cols].map((size) =>
      Math.min(size, Math.ceil(side / this.factor)),
    );
    const top = clamp(this.centre[0] - (rows >> 1), 0, board.rows - rows);
    const left = clamp(this.centre[1] - (cols >> 1), 0, board.cols - cols);
    this.centre = [top + (rows >> 1), left + (cols >> 1)];
    return { top, left, rows, cols };
  }

  by(factor, cell = this.focus()) {
    this.factor *= factor;
    this.centre = [Math.floor(cell / this.board.cols), cell % this.board.cols];
    this.onChange();
  }

  pan(down, right) {
    const { rows, cols } = this.windowOf(this.board);
    this.centre = [this.centre[0] + down * (rows >> 1), this.centre[1] + right * (cols >> 1)];
    this.onChange();
  }

  /** Move just far enough to have a cell in view. */
  reveal(cell) {
    const { top, left, rows, cols } = this.windowOf(this.board);
    const [row, col] = [Math.floor(cell / this.board.cols), cell % this.board.cols];
    this.centre[0] += row - clamp(row, top, top + rows - 1);
    this.centre[1] += col - clamp(col, left, left + cols - 1);
  }
}
