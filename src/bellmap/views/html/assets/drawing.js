// Drawing a frame on a canvas. Coordinates are in cells; `unit` is a cell's side in pixels.

import { compact, inCells, inkOn, rgb } from "bellmap/format.js";
import { MARK, pairsOf } from "bellmap/unpack.js";

const FILLS = {
  [MARK.wall]: rgb("#7b808a"),
  [MARK.goal]: rgb("#ffffff"),
  [MARK.hole]: rgb("#14161c"),
};
const UNVISITED = rgb("#d9dce2");
const LOST = rgb("#5a1010");
const WRONG = "#ff5a1f";
const PATH = "#ff7bc0";
const ARROW = [
  [-0.5, 0.08],
  [0.08, 0.08],
  [0.08, 0.3],
  [0.5, 0],
  [0.08, -0.3],
  [0.08, -0.08],
  [-0.5, -0.08],
];

export class Drawing {
  /** `view` holds the board and its window, the frame, the layer, the toggles and the selection. */
  constructor(context, unit, view) {
    Object.assign(this, { context, unit }, view);
    this.write =
      this.layer.name === "visits"
        ? compact
        : inCells(this.layer.range, unit > 84 && this.layer.name !== "q" ? 4 : 3);
  }

  draw() {
    const { board, unit } = this;
    const { top, left, rows, cols } = this.window;
    this.fillCells();
    this.context.translate(-left * unit, -top * unit);
    if (this.layer.name !== "q") this.drawPath();
    const stride = Math.ceil(13 / unit);
    for (let row = top + (stride >> 1); row < top + rows; row += stride) {
      for (let col = left + (stride >> 1); col < left + cols; col += stride)
        this.drawCell(row, col, stride);
    }
    if (this.layer.name === "q") this.drawPath();
    if (unit < 13) {
      board.marks.forEach((mark, cell) => void (mark === MARK.goal && this.badge(cell, "G")));
      for (const cell of board.startCells.slice(0, 50)) this.badge(cell, "S");
    }
    if (this.cursor != null) {
      this.outline(this.cursor, "#000000", 5);
      this.outline(this.cursor, "#ffffff", 2.5);
    }
  }

  /** The state whose numbers belong in a cell, or -1. */
  shownAt(cell) {
    const state = this.board.stateAt[cell] ?? -1;
    return this.board.marks[cell] === MARK.free && state >= 0 && this.frame?.shown[state]
      ? state
      : -1;
  }

  isWrong(cell) {
    return this.toggles.wrong && this.shownAt(cell) >= 0 && this.frame.wrong?.[this.shownAt(cell)];
  }

  fillOf(cell) {
    const state = this.shownAt(cell);
    if (state < 0) return FILLS[this.board.marks[cell]] ?? UNVISITED;
    if (this.unit < 8 && this.isWrong(cell)) return rgb(WRONG);
    const value = this.layer.of(this.frame, state);
    return Number.isFinite(value) ? this.layer.colour(value) : LOST;
  }

  fillCells() {
    const { board, context, unit } = this;
    const { top, left, rows, cols } = this.window;
    const image = new ImageData(cols, rows);
    for (let at = 0; at < rows * cols; at++) {
      const cell = (top + Math.floor(at / cols)) * board.cols + left + (at % cols);
      const [red, green, blue] = this.fillOf(cell);
      image.data[4 * at] = red;
      image.data[4 * at + 1] = green;
      image.data[4 * at + 2] = blue;
      image.data[4 * at + 3] = 255;
    }
    const small = new OffscreenCanvas(cols, rows);
    small.getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = unit < 1;
    context.drawImage(small, 0, 0, cols * unit, rows * unit);
    if (unit < 8) return;
    context.fillStyle = "#8888";
    for (let col = 0; col <= cols; col++) context.fillRect(col * unit - 0.5, 0, 1, rows * unit);
    for (let row = 0; row <= rows; row++) context.fillRect(0, row * unit - 0.5, cols * unit, 1);
  }

  drawCell(row, col, stride) {
    const { board, unit } = this;
    const cell = row * board.cols + col;
    const [x, y, state, ink] = [col + 0.5, row + 0.5, this.shownAt(cell), inkOn(this.fillOf(cell))];
    if (state >= 0 && this.layer.name === "q" && unit >= 13) this.triangles(x, y, state);
    else if (state >= 0) {
      const numbered = this.toggles.numbers && unit >= 30;
      const arrowed = this.toggles.arrows && board.directions.some(Boolean);
      const text = this.write(this.layer.of(this.frame, state));
      if (numbered)
        this.text(text, x, y + (arrowed ? 0.27 : 0), Math.min(0.26, 1.5 / text.length), ink);
      if (arrowed)
        this.arrows(x, y - (numbered ? 0.14 : 0), state, (numbered ? 0.44 : 0.7) * stride, ink);
    }
    if (unit >= 8 && this.isWrong(cell)) this.outline(cell, WRONG, Math.min(3.5, unit / 8));
    if (unit < 13) return;
    const letter = { [MARK.goal]: "G", [MARK.hole]: "H" }[board.marks[cell]];
    if (letter)
      this.text(letter, x, y, unit < 30 ? 0.7 : 0.42, letter === "G" ? ink : "#9aa1ae", "bold");
    if (board.startCells.includes(cell)) {
      if (unit < 30) this.badge(cell, "S");
      else this.text("S", x - 0.35, y - 0.33, 0.26, ink, "bold");
    }
    const reward = board.rewards?.[cell];
    if (Number.isFinite(reward))
      this.badge(cell, (reward > 0 ? "+" : "") + compact(reward), unit < 30 ? 0 : 0.3, "#ffe9a8");
  }

  arrows(x, y, state, size, ink) {
    const { frame, context } = this;
    const best = pairsOf(frame, state).filter((pair) => frame.best[pair]);
    const [shift, length] = best.length > 1 ? [0.3 * size, 0.62 * size] : [0, size];
    for (const pair of best) {
      const [down, right] = this.board.directions[frame.action[pair]] ?? [0, 0];
      context.globalAlpha = frame.action[pair] === frame.played[state] ? 1 : 0.5;
      this.arrow(x + shift * right, y + shift * down, length * right, length * down, ink);
    }
    context.globalAlpha = 1;
  }

  arrow(x, y, right, down, ink) {
    const corners = ARROW.map(([along, across]) => [
      x + along * right - across * down,
      y + along * down + across * right,
    ]);
    this.trace(corners);
    this.context.fillStyle = ink;
    this.context.fill();
  }

  triangles(x, y, state) {
    const { frame, context } = this;
    for (const pair of pairsOf(frame, state)) {
      const [down, right] = this.board.directions[frame.action[pair]];
      const fill = this.layer.colour(frame.Q[pair]);
      this.trace([
        [x, y],
        [x + (right + down) / 2, y + (down - right) / 2],
        [x + (right - down) / 2, y + (down + right) / 2],
        [x, y],
      ]);
      Object.assign(context, { fillStyle: `rgb(${fill})`, strokeStyle: "#fff8", lineWidth: 0.7 });
      context.fill();
      context.stroke();
      const [atX, atY, text] = [x + 0.31 * right, y + 0.33 * down, this.write(frame.Q[pair])];
      if (this.toggles.numbers && this.unit >= 64) {
        this.text(
          text,
          atX,
          atY,
          Math.min(0.14, 0.56 / text.length),
          inkOn(fill),
          frame.best[pair] ? "bold" : "",
        );
      } else if (this.toggles.arrows && frame.best[pair])
        this.arrow(atX, atY, 0.28 * right, 0.28 * down, inkOn(fill));
    }
  }

  drawPath() {
    if (this.path.length < 2) return;
    const { context } = this;
    this.trace(this.path.map((state) => this.centre(this.board.cellOf[state])));
    const lineWidth = Math.max(2.5, this.unit / 6);
    Object.assign(context, {
      strokeStyle: PATH,
      lineWidth,
      lineJoin: "round",
      lineCap: "round",
      globalAlpha: this.unit < 13 ? 0.9 : 0.6,
    });
    context.stroke();
    context.globalAlpha = 1;
  }

  outline(cell, strokeStyle, lineWidth) {
    const [x, y] = this.centre(cell).map((place) => place * this.unit);
    const half = Math.max(4, this.unit / 2 - 2);
    Object.assign(this.context, { strokeStyle, lineWidth });
    this.context.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }

  badge(cell, text, corner = 0, fill = "#ffffff") {
    const { context, unit, board } = this;
    const [width, height] = [Math.max(14, 6 * text.length + 4), 14];
    const [x, y] = this.centre(cell);
    const left = Math.min(Math.max(0, (x + corner) * unit - width / 2), board.cols * unit - width);
    const top = Math.min(
      Math.max(0, (y - 1.1 * corner) * unit - height / 2),
      board.rows * unit - height,
    );
    context.beginPath();
    context.roundRect(left, top, width, height, 7);
    context.fillStyle = fill;
    context.fill();
    this.text(
      text,
      (left + width / 2) / unit,
      (top + height / 2) / unit,
      10 / unit,
      "#1b1f27",
      "bold",
    );
  }

  centre(cell) {
    return [(cell % this.board.cols) + 0.5, Math.floor(cell / this.board.cols) + 0.5];
  }

  trace(points) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x * this.unit, y * this.unit);
  }

  text(text, x, y, size, fillStyle, weight = "") {
    const font = `${weight} ${Math.min(size * this.unit, 26)}px system-ui, sans-serif`;
    Object.assign(this.context, { font, fillStyle, textAlign: "center", textBaseline: "middle" });
    this.context.fillText(text, x * this.unit, y * this.unit + 1);
  }
}
