// A canvas that shows a map, and reports the cell under the pointer or the keyboard's cursor.

import { el } from "bellmap/dom.js";
import { Drawing } from "bellmap/drawing.js";

const KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const TALLEST = 560;
const LARGEST_CELL = 130;

export class Board {
  /** `onMove(cell)` is for arrow keys, and `onPress(cell)` for a click, a drag, Enter or Space. */
  constructor(id, { onMove, onPress }) {
    this.caption = el("figcaption");
    this.canvas = el("canvas", {
      id,
      tabindex: 0,
      role: "application",
      "aria-label": "Map. Arrow keys move between cells.",
      onpointerdown: (event) => {
        this.canvas.setPointerCapture(event.pointerId);
        this.last = this.placeOf(event);
        onPress(this.cellAt(...this.last));
      },
      onpointermove: (event) => {
        if (!this.canvas.hasPointerCapture(event.pointerId)) return;
        for (const cell of this.cellsUpTo(this.placeOf(event))) onPress(cell);
      },
      onkeydown: (event) => {
        const { cursor, board } = this.view;
        const [row, col] = [Math.floor((cursor ?? 0) / board.cols), (cursor ?? 0) % board.cols];
        const move = KEYS[event.key];
        if (move) onMove(this.cellAt(row + move[0], col + move[1]));
        else if (event.key === "Enter" || event.key === " ") onPress(cursor ?? 0);
        else return;
        event.preventDefault();
      },
    });
    this.element = el("figure", {}, this.caption, this.canvas);
    new ResizeObserver(() =>
      requestAnimationFrame(() => this.width !== this.element.clientWidth && this.draw()),
    ).observe(this.element);
  }

  show(caption, view) {
    this.caption.textContent = caption;
    this.view = view;
    this.draw();
  }

  draw() {
    this.width = this.element.clientWidth;
    if (!this.view || !this.width) return;
    const { rows, cols } = this.view.board;
    const unit = Math.min(this.width / cols, TALLEST / rows, LARGEST_CELL);
    const { canvas } = this;
    canvas.width = Math.max(1, Math.round(cols * unit * devicePixelRatio));
    canvas.height = Math.max(1, Math.round(rows * unit * devicePixelRatio));
    canvas.style.width = `${cols * unit}px`;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    new Drawing(context, unit, this.view).draw();
  }

  placeOf(event) {
    const box = this.canvas.getBoundingClientRect();
    const { rows, cols } = this.view.board;
    return [
      Math.floor(((event.clientY - box.top) / box.height) * rows),
      Math.floor(((event.clientX - box.left) / box.width) * cols),
    ];
  }

  cellAt(row, col) {
    const { rows, cols } = this.view.board;
    return Math.min(Math.max(row, 0), rows - 1) * cols + Math.min(Math.max(col, 0), cols - 1);
  }

  /** Every cell from the last place to this one, so that a quick drag leaves no gaps. */
  cellsUpTo([row, col]) {
    const [fromRow, fromCol] = this.last;
    const steps = Math.max(Math.abs(row - fromRow), Math.abs(col - fromCol));
    this.last = [row, col];
    return Array.from({ length: steps }, (_, step) => {
      const share = (step + 1) / steps;
      return this.cellAt(
        Math.round(fromRow + (row - fromRow) * share),
        Math.round(fromCol + (col - fromCol) * share),
      );
    });
  }
}
