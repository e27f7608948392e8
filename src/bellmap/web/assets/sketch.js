// The drawing that the user edits. It outlives any answer from the engine, good or bad.

import { MARK } from "bellmap/unpack.js";

const MARKS = { "#": MARK.wall, G: MARK.goal, H: MARK.hole };
const KINDS = { ".": "free", S: "start", G: "goal", H: "hole", "#": "wall" };
const LETTERS = [..."abcdeijklmnopqrtuvwxyzABCDEIJKLMNOPQRTUVWXYZ"];
const FREE = [".", null];
const CELL = /([.SGHW])(?:\(([^)]*)\))?/g;

export class Sketch {
  /** `cells` may reach beyond `size`, so that shrinking the map loses nothing. */
  constructor(cells, size = [cells.length, cells[0].length]) {
    Object.assign(this, { cells: cells.map((row) => [...row]), size });
  }

  /** The cells that are on screen, by row. */
  get rows() {
    const [rows, cols] = this.size;
    return Array.from({ length: rows }, (_, row) =>
      Array.from({ length: cols }, (_, col) => this.cells[row]?.[col] ?? FREE),
    );
  }

  placeOf(cell) {
    return [Math.floor(cell / this.size[1]), cell % this.size[1]];
  }

  at(cell) {
    const [row, col] = this.placeOf(cell);
    return this.cells[row]?.[col] ?? FREE;
  }

  /** Set a cell to [kind, reward], and return whether that changed it. */
  paint(cell, content) {
    if (String(this.at(cell)) === String(content)) return false;
    const [row, col] = this.placeOf(cell);
    this.cells[row] ??= [];
    this.cells[row][col] = content;
    return true;
  }

  /** Whether the map's text has a letter for `reward`, beside those in use. */
  hasRoomFor(reward) {
    const paid = [...this.cells.flat(), [".", reward]].filter(([, each]) => each !== null);
    return new Set(paid.map(String)).size <= LETTERS.length;
  }

  /** Take out all but the starts and the goals. */
  clear() {
    const kept = (cell = FREE) => ("SG".includes(cell[0]) ? cell : FREE);
    this.cells = Array.from(this.cells, (row) => Array.from(row ?? [], kept));
  }

  /** Every cell, as the address holds them. A wall is W there, which needs no escaping. */
  get code() {
    const cell = ([kind, reward] = FREE) =>
      kind.replace("#", "W") + (reward === null ? "" : `(${reward})`);
    return Array.from(this.cells, (row) => Array.from(row ?? [], cell).join("")).join("_");
  }

  static fromCode(code, size, maxSide) {
    const cell = ([, kind, reward]) => [
      kind.replace("W", "#"),
      reward && Number.isFinite(Number(reward)) ? Number(reward) : null,
    ];
    const rows = code.split("_").map((row) => [...row.matchAll(CELL)].map(cell).slice(0, maxSide));
    return new Sketch(rows.slice(0, maxSide), size);
  }

  /** The map as a file, with the settings of `world`. */
  text(world) {
    const letters = new Map();
    const character = ([kind, reward]) => {
      if (reward === null) return kind;
      const meaning = `${KINDS[kind]} ${reward}`;
      if (!letters.has(meaning)) letters.set(meaning, LETTERS[letters.size]);
      return letters.get(meaning);
    };
    const rows = this.rows.map((row) => row.map(character).join(""));
    const legend = [...letters].map(([meaning, letter]) => `${letter} = ${meaning}`);
    const settings = Object.entries(world).map(([name, value]) => `${name} = ${value}`);
    return `${[...rows, ...legend, ...settings].join("\n")}\n`;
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
