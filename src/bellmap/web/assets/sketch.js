// The drawing that the user edits. It outlives any answer from the engine, good or bad.

import { MARK } from "bellmap/unpack.js";

const MARKS = { "#": MARK.wall, G: MARK.goal, H: MARK.hole };
const FREE = [".", null];

export class Sketch {
  constructor(rows) {
    this.rows = rows;
  }

  get size() {
    return [this.rows.length, this.rows[0].length];
  }

  /** Set a cell to [kind, reward], and return whether that changed it. */
  paint(cell, content) {
    const [, cols] = this.size;
    const row = this.rows[Math.floor(cell / cols)];
    const changed = String(row[cell % cols]) !== String(content);
    row[cell % cols] = content;
    return changed;
  }

  resize(rows, cols) {
    this.rows = Array.from({ length: rows }, (_, row) =>
      Array.from({ length: cols }, (_, col) => this.rows[row]?.[col] ?? FREE),
    );
  }

  /** Put the drawing on a board. Values stay where they were until new ones arrive. */
  applyTo(board) {
    const cells = this.rows.flat();
    const [rows, cols] = this.size;
    if (rows !== board.rows || cols !== board.cols)
      board.stateAt = new Int32Array(cells.length).fill(-1);
    Object.assign(board, {
      rows,
      cols,
      marks: Uint8Array.from(cells, ([kind]) => MARKS[kind] ?? MARK.free),
      rewards: cells.map(([, reward]) => reward),
      startCells: cells.flatMap(([kind], cell) => (kind === "S" ? cell : [])),
    });
  }
}

/** A scene with no values, to draw on before the engine has given any. */
export function blankScene() {
  const frame = { V: [], shown: [], caption: "" };
  const board = { rows: 0, cols: 0, cellOf: [0], stateAt: [], marks: [], directions: [] };
  return { frames: [frame], final: frame, board, start: 0, charts: [], title: "Your map" };
}
