/**
 * @file The drawing that the user edits. It outlives any answer from the server, good or bad.
 *
 * A drawing is written in two ways. Its file is the map that `bm.gridworld` reads. Its code goes in
 * the page's address: "S.W_.(-3).G" has two rows, a wall, and a cell with a reward of -3.
 */

import { indices, placeOf } from "bellmap/geometry.js";
import { MARK, NO_STATE } from "bellmap/scene.js";

/**
 * @typedef {object} Tile What one cell holds.
 * @property {string} kind One of `KIND`.
 * @property {?number} reward The cell's own reward, if it has one.
 */

/** The kinds of cell, as the characters that stand for them in a map's file. */
export const KIND = { free: ".", start: "S", goal: "G", hole: "H", wall: "#" };

const KIND_NAMES = Object.fromEntries(Object.entries(KIND).map(([name, kind]) => [kind, name]));
const KIND_MARKS = { [KIND.wall]: MARK.wall, [KIND.goal]: MARK.goal, [KIND.hole]: MARK.hole };
const FREE_TILE = { kind: KIND.free, reward: null };
// In a file, each tile with its own reward is one of these letters, which a legend then explains.
const LEGEND_LETTERS = [..."abcdeijklmnopqrtuvwxyzABCDEIJKLMNOPQRTUVWXYZ"];
// In an address, "#" would have to be escaped.
const WALL_CODE = "W";
const ROW_SEPARATOR = "_";
const TILE_CODE = /(?<letter>[.SGHW])(?:\((?<rewardText>[^)]*)\))?/g;

/** Return whether a tile is a start or a goal, which clearing and passing strokes leave alone. */
export function isStartOrGoal(tile) {
  return tile.kind === KIND.start || tile.kind === KIND.goal;
}

/** Return whether every character of a code is understood. */
export function isWellFormed(code) {
  const rest = code.replaceAll(TILE_CODE, "").replaceAll(ROW_SEPARATOR, "");
  const rewardTexts = [...code.matchAll(TILE_CODE)].map((match) => match.groups.rewardText);
  return rest === "" && rewardTexts.every((text) => text === undefined || isNumber(text));
}

/** Return the `{rows, cols}` that holds all the tiles of a code. */
export function sizeOfCode(code) {
  const lengths = code.split(ROW_SEPARATOR).map((row) => [...row.matchAll(TILE_CODE)].length);
  return { rows: lengths.length, cols: Math.max(...lengths) };
}

/** A map that is being drawn. */
export class Sketch {
  /**
   * `tiles` holds rows of tiles, and `size` is the `{rows, cols}` on screen. The tiles may reach
   * beyond that size, so that shrinking the map loses nothing. A missing row or tile is free.
   */
  constructor(tiles, size) {
    this.tiles = tiles;
    this.size = size;
  }

  /** Return the sketch of the server's drawing, which has rows of [kind, reward]. */
  static fromDrawing(drawing, size) {
    const tiles = drawing.map((row) => row.map(([kind, reward]) => ({ kind, reward })));
    return new Sketch(tiles, size);
  }

  /** Return the sketch that a code describes, without any rows and columns past `maxSide`. */
  static fromCode(code, size, maxSide) {
    const rowCodes = code.split(ROW_SEPARATOR).slice(0, maxSide);
    const tiles = rowCodes.map((rowCode) => {
      const matches = [...rowCode.matchAll(TILE_CODE)].slice(0, maxSide);
      return matches.map((match) => decodeTile(match.groups));
    });
    return new Sketch(tiles, size);
  }

  /** Return the code of every tile, on screen or not. */
  toCode() {
    const rowCodes = this.allRows().map((row) => row.map(encodeTile).join(""));
    return rowCodes.join(ROW_SEPARATOR);
  }

  /** Return the file of the tiles on screen. `world` has settings to add, such as gamma. */
  toFile(world) {
    const letters = new Map();
    const characterOf = (tile) => {
      if (tile.reward === null) {
        return tile.kind;
      }
      const meaning = describeTile(tile);
      if (!letters.has(meaning)) {
        letters.set(meaning, LEGEND_LETTERS[letters.size]);
      }
      return letters.get(meaning);
    };
    const mapLines = this.visibleRows().map((row) => row.map(characterOf).join(""));
    const legendLines = [...letters].map(([meaning, letter]) => `${letter} = ${meaning}`);
    const settingLines = Object.entries(world).map(([name, value]) => `${name} = ${value}`);
    return `${[...mapLines, ...legendLines, ...settingLines].join("\n")}\n`;
  }

  /** Return all the rows, with the gaps in them filled. They may differ in length. */
  allRows() {
    return Array.from(this.tiles, (row) => Array.from(row ?? [], (tile) => tile ?? FREE_TILE));
  }

  visibleRows() {
    const { rows, cols } = this.size;
    return indices(rows).map((row) => indices(cols).map((col) => this.tileAt({ row, col })));
  }

  tileAt({ row, col }) {
    return this.tiles[row]?.[col] ?? FREE_TILE;
  }

  tileIn(cell) {
    return this.tileAt(placeOf(cell, this.size.cols));
  }

  /** Put a tile in a cell, and return whether that changed the cell. */
  paint(cell, tile) {
    const oldTile = this.tileIn(cell);
    if (oldTile.kind === tile.kind && oldTile.reward === tile.reward) {
      return false;
    }
    const { row, col } = placeOf(cell, this.size.cols);
    this.tiles[row] ??= [];
    this.tiles[row][col] = tile;
    return true;
  }

  /** Return whether the file's legend has enough letters for a tile beside those in use. */
  hasLetterFor(newTile) {
    const tiles = [...this.tiles.flat(), newTile];
    const meanings = tiles.filter((tile) => tile.reward !== null).map(describeTile);
    return new Set(meanings).size <= LEGEND_LETTERS.length;
  }

  /** Take out all but the starts and the goals. */
  clear() {
    const cleared = (tile) => (isStartOrGoal(tile) ? tile : FREE_TILE);
    this.tiles = this.allRows().map((row) => row.map(cleared));
  }

  /** Put the drawing on a scene's board. Values stay where they were until new ones arrive. */
  applyTo(board) {
    const tiles = this.visibleRows().flat();
    const { rows, cols } = this.size;
    if (rows !== board.rows || cols !== board.cols) {
      // The cells are numbered anew, so none of the old states belongs in them.
      board.stateAt = new Int32Array(tiles.length).fill(NO_STATE);
    }
    board.rows = rows;
    board.cols = cols;
    board.marks = Uint8Array.from(tiles, (tile) => KIND_MARKS[tile.kind] ?? MARK.free);
    board.rewards = tiles.map((tile) => tile.reward);
    board.startCells = indices(tiles.length).filter((cell) => tiles[cell].kind === KIND.start);
  }
}

/** Return what a file's legend says of a tile that has its own reward, such as "goal 5". */
function describeTile({ kind, reward }) {
  return `${KIND_NAMES[kind]} ${reward}`;
}

function encodeTile({ kind, reward }) {
  const letter = kind === KIND.wall ? WALL_CODE : kind;
  return reward === null ? letter : `${letter}(${reward})`;
}

function decodeTile({ letter, rewardText }) {
  const kind = letter === WALL_CODE ? KIND.wall : letter;
  return { kind, reward: isNumber(rewardText) ? Number(rewardText) : null };
}

function isNumber(text) {
  return Boolean(text) && Number.isFinite(Number(text));
}

/** Return a scene with no values, to draw on while the server has given none. */
export function blankScene() {
  const frame = { V: [], shown: [], caption: "" };
  return {
    title: "Your map",
    board: { rows: 0, cols: 0, cellOf: [0], stateAt: [], marks: [], directions: [] },
    start: 0,
    frames: [frame],
    final: frame,
    charts: [],
    stateCharts: [],
  };
}
