// A canvas that shows a map, and reports the cell under the pointer or the keyboard's cursor.

import { el, moveOf } from "bellmap/dom.js";
import { Drawing } from "bellmap/drawing.js";

const TALLEST = 560;
const LARGEST_CELL = 130;

export class Board {
  /**
   * `onMove(cell)` is for arrow keys, and `onPress(cell, isFirst)` for a click, a drag, a tap, Enter
   * or Space. `onRelease()` follows when a pointer lets go, and `onZoom(by, cell)` a pinch.
   */
  constructor(id, { onMove, onPress, onRelease, onZoom }) {
    const letGo = () => {
      this.last = null;
      onRelease();
    };
    this.caption = el("figcaption");
    this.canvas = el("canvas", {
      id,
      tabindex: 0,
      role: "application",
      "aria-label": "Map. Arrow keys move between cells.",
      onpointerdown: (event) => {
        // A finger may be starting to scroll, so it counts only once it has become a tap.
        this.isTouch = event.pointerType === "touch";
        if (this.isTouch || event.button !== 0 || event.ctrlKey) return;
        this.canvas.setPointerCapture(event.pointerId);
        this.last = this.placeOf(event);
        onPress(this.cellAt(...this.last), true);
      },
      onpointermove: (event) => {
        if (this.last) for (const cell of this.cellsUpTo(this.placeOf(event))) onPress(cell, false);
      },
      onlostpointercapture: () => this.last && letGo(),
      onclick: (event) => {
        if (!this.isTouch) return;
        onPress(this.cellAt(...this.placeOf(event)), true);
        letGo();
      },
      onwheel: (event) => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        onZoom(event.deltaY < 0 ? 1.25 : 0.8, this.cellAt(...this.placeOf(event)));
      },
      onkeydown: (event) => {
        const { cursor, board } = this.view;
        const move = moveOf(event);
        const [row, col] = [Math.floor((cursor ?? 0) / board.cols), (cursor ?? 0) % board.cols];
        if (move) onMove(this.cellAt(row + move[0], col + move[1]));
        else if (event.key === "Enter" || event.key === " ") onPress(cursor ?? 0, true);
        else if (!event.ctrlKey && "+=-".includes(event.key)) onZoom(event.key === "-" ? 0.5 : 2);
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
    const { rows, cols } = this.view.window;
    // On a phone, the controls and the explanation need room below the map.
    const tallest = innerWidth <= 560 ? 0.42 * innerHeight : TALLEST;
    const unit = Math.min(this.width / cols, tallest / rows, LARGEST_CELL);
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
    const { top, left, rows, cols } = this.view.window;
    const within = (share, size) => Math.min(Math.max(Math.floor(share * size), 0), size - 1);
    return [
      top + within((event.clientY - box.top) / box.height, rows),
      left + within((event.clientX - box.left) / box.width, cols),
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
