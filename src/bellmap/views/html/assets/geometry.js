/** @file Helpers for places and ranges. A map's cells are numbered row by row, from 0. */

/** @typedef {{row: number, col: number}} Place */
/** @typedef {{top: number, left: number, rows: number, cols: number}} Viewport The part in view. */

/** Return the number between `low` and `high` that is nearest to `value`. */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** Return the row and the column of a cell, on a map that has `cols` columns. */
export function placeOf(cell, cols) {
  return { row: Math.floor(cell / cols), col: cell % cols };
}

/** Return the whole numbers from 0 up to, but not including, `count`. */
export function indices(count) {
  return Array.from({ length: count }, (_, index) => index);
}
