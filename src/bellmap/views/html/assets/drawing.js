/**
 * @file Painting one frame of a map on a canvas.
 *
 * The cells' colours go on first, then the path, then what lies in each cell, and last the cursor.
 * The larger the cells are, the more detail they get.
 */

import { inkOn, rgb } from "bellmap/colours.js";
import { cellFormatter, formatCompact } from "bellmap/format.js";
import { placeOf } from "bellmap/geometry.js";
import { Pen } from "bellmap/pen.js";
import { MARK, NO_STATE, pairsOf } from "bellmap/scene.js";

/**
 * @typedef {object} MapView All that one picture of a map shows.
 * @property {BoardData} board The map.
 * @property {Viewport} viewport The part of it that is in view.
 * @property {Frame} frame The values and the policy.
 * @property {Layer} layer What colours the cells.
 * @property {{arrows: boolean, numbers: boolean, wrong: boolean}} toggles What else to draw.
 *   Numbers need cells of the size that `roomForNumbers` gives.
 * @property {number[]} path The states to draw a line through.
 * @property {?number} cursor The picked cell.
 */

// The sides, in pixels, from which a cell has room for each kind of detail.
const ROOM_FOR_LINES = 8;
const ROOM_FOR_SYMBOL = 13;
const ROOM_FOR_NUMBER = 30;
const ROOM_FOR_Q_NUMBERS = 64;
const ROOM_FOR_FOURTH_DIGIT = 84;

const MARK_FILLS = {
  [MARK.wall]: rgb("#7b808a"),
  [MARK.goal]: rgb("#ffffff"),
  [MARK.hole]: rgb("#14161c"),
};
const UNVISITED_FILL = rgb("#d9dce2");
const NOT_FINITE_FILL = rgb("#5a1010");
const WRONG_COLOUR = "#ff5a1f";
const WRONG_FILL = rgb(WRONG_COLOUR);
const PATH_COLOUR = "#ff7bc0";
const GRID_COLOUR = "#8888";
const HOLE_LETTER_COLOUR = "#9aa1ae";
const LETTER_BADGE_COLOUR = "#ffffff";
const REWARD_BADGE_COLOUR = "#ffe9a8";

// The sizes of things in a cell, and their offsets from its centre, are shares of its side. A
// number's `span` is the most that its font size times its length may be, so that it fits.
const VALUE_TEXT = { size: 0.26, span: 1.5, dropBelowArrow: 0.27 };
const Q_TEXT = { size: 0.14, span: 0.56 };
const Q_OFFSET = { x: 0.31, y: 0.33 };
const Q_ARROW_LENGTH = 0.28;
const ARROW = { length: 0.7, lengthAboveNumber: 0.44, riseAboveNumber: 0.14 };
const LETTER = { size: 0.42, sizeInSmallCell: 0.7 };
const START_LETTER = { size: 0.26, left: 0.35, up: 0.33 };
const REWARD_BADGE = { right: 0.3, up: 0.33 };
// Tied arrows point away from the centre. These are shares of the length of a single arrow.
const TIED_ARROW = { length: 0.62, shift: 0.3 };
const UNPLAYED_ARROW_OPACITY = 0.5;
const NO_DIRECTION = [0, 0];

// A line is a share of a cell's side wide, within a limit in pixels.
const PATH_LINE = { widthsPerCell: 6, minWidth: 2.5, opacity: 0.6, opacityOnTinyCells: 0.9 };
const WRONG_OUTLINE = { widthsPerCell: 8, maxWidth: 3.5 };
// White on black shows on any background.
const CURSOR_OUTLINES = [
  { colour: "#000000", width: 5 },
  { colour: "#ffffff", width: 2.5 },
];
// On tiny cells, more badges than this would hide the map.
const MAX_START_BADGES = 50;

const BYTES_PER_PIXEL = 4;
const OPAQUE = 255;

/** Return the side, in pixels, from which a cell has room for a layer's numbers. */
export function roomForNumbers(layer) {
  return layer.name === "q" ? ROOM_FOR_Q_NUMBERS : ROOM_FOR_NUMBER;
}

/** One picture of a map. Make it, and call `draw` once. */
export class MapDrawing {
  /** `cellSize` is the side of a cell in pixels, and `view` is a `MapView`. */
  constructor(context, cellSize, view) {
    this.context = context;
    this.cellSize = cellSize;
    this.pen = new Pen(context, cellSize, view.board);
    this.board = view.board;
    this.viewport = view.viewport;
    this.frame = view.frame;
    this.layer = view.layer;
    this.toggles = view.toggles;
    this.path = view.path;
    this.cursor = view.cursor;
    this.showsQ = view.layer.name === "q";
    // Where cells are too small for an arrow each, one cell stands for a block of this side.
    this.stride = Math.ceil(ROOM_FOR_SYMBOL / cellSize);
    this.formatValue = this.chooseFormatter();
  }

  chooseFormatter() {
    if (this.layer.name === "visits") {
      return formatCompact;
    }
    const hasRoomForFour = this.cellSize > ROOM_FOR_FOURTH_DIGIT && !this.showsQ;
    return cellFormatter(this.layer.range, hasRoomForFour ? 4 : 3);
  }

  draw() {
    const { cellSize, viewport } = this;
    this.fillCells();
    if (cellSize >= ROOM_FOR_LINES) {
      this.drawGrid();
    }

    // From here on, the origin is the corner of the whole map, and not of the part in view.
    this.context.translate(-viewport.left * cellSize, -viewport.top * cellSize);
    if (this.showsQ) {
      // The triangles of the Q-values would cover the path.
      this.drawCells();
      this.drawPath();
    } else {
      this.drawPath();
      this.drawCells();
    }
    if (cellSize < ROOM_FOR_SYMBOL) {
      this.drawGoalAndStartBadges();
    }
    if (this.cursor != null) {
      for (const style of CURSOR_OUTLINES) {
        this.pen.outline(this.centreOf(this.cursor), style);
      }
    }
  }

  centreOf(cell) {
    const { row, col } = placeOf(cell, this.board.cols);
    return { x: col + 0.5, y: row + 0.5 };
  }

  /** Return the state whose numbers belong in a cell, or `NO_STATE`. */
  stateShownAt(cell) {
    const state = this.board.stateAt[cell] ?? NO_STATE;
    if (state === NO_STATE || this.board.marks[cell] !== MARK.free) {
      return NO_STATE;
    }
    return this.frame.shown[state] ? state : NO_STATE;
  }

  isMarkedWrong(state) {
    return this.toggles.wrong && Boolean(this.frame.wrong?.[state]);
  }

  /** Return a cell's background, as [red, green, blue]. */
  fillOf(cell) {
    const state = this.stateShownAt(cell);
    if (state === NO_STATE) {
      return MARK_FILLS[this.board.marks[cell]] ?? UNVISITED_FILL;
    }
    if (this.cellSize < ROOM_FOR_LINES && this.isMarkedWrong(state)) {
      return WRONG_FILL;
    }
    const value = this.layer.valueAt(this.frame, state);
    return Number.isFinite(value) ? this.layer.colourOf(value) : NOT_FINITE_FILL;
  }

  /** Colour the cells by stretching an image with one pixel for each, which suits a large map. */
  fillCells() {
    const { board, context, cellSize } = this;
    const { top, left, rows, cols } = this.viewport;
    const image = new ImageData(cols, rows);
    for (let row = 0; row < rows; row++) {
      for (let col = 0; col < cols; col++) {
        const [red, green, blue] = this.fillOf((top + row) * board.cols + left + col);
        const firstByte = BYTES_PER_PIXEL * (row * cols + col);
        image.data[firstByte] = red;
        image.data[firstByte + 1] = green;
        image.data[firstByte + 2] = blue;
        image.data[firstByte + 3] = OPAQUE;
      }
    }
    const smallCanvas = new OffscreenCanvas(cols, rows);
    smallCanvas.getContext("2d").putImageData(image, 0, 0);
    // Cells that share a pixel are blended, and larger ones keep sharp edges.
    context.imageSmoothingEnabled = cellSize < 1;
    context.drawImage(smallCanvas, 0, 0, cols * cellSize, rows * cellSize);
  }

  drawGrid() {
    const { context, cellSize } = this;
    const { rows, cols } = this.viewport;
    context.fillStyle = GRID_COLOUR;
    for (let col = 0; col <= cols; col++) {
      context.fillRect(col * cellSize - 0.5, 0, 1, rows * cellSize);
    }
    for (let row = 0; row <= rows; row++) {
      context.fillRect(0, row * cellSize - 0.5, cols * cellSize, 1);
    }
  }

  drawPath() {
    if (this.path.length < 2) {
      return;
    }
    const points = this.path.map((state) => this.centreOf(this.board.cellOf[state]));
    const cellsAreTiny = this.cellSize < ROOM_FOR_SYMBOL;
    this.pen.line(points, {
      colour: PATH_COLOUR,
      width: Math.max(PATH_LINE.minWidth, this.cellSize / PATH_LINE.widthsPerCell),
      opacity: cellsAreTiny ? PATH_LINE.opacityOnTinyCells : PATH_LINE.opacity,
    });
  }

  /** Draw what lies in the middle cell of each block, which is every cell if they are large. */
  drawCells() {
    const { stride } = this;
    const { top, left, rows, cols } = this.viewport;
    const middle = Math.floor(stride / 2);
    for (let row = top + middle; row < top + rows; row += stride) {
      for (let col = left + middle; col < left + cols; col += stride) {
        this.drawCell(row * this.board.cols + col);
      }
    }
  }

  drawCell(cell) {
    const { cellSize } = this;
    const centre = this.centreOf(cell);
    const state = this.stateShownAt(cell);
    const ink = inkOn(this.fillOf(cell));
    if (state !== NO_STATE) {
      if (this.showsQ && cellSize >= ROOM_FOR_SYMBOL) {
        this.drawQValues(state, centre);
      } else {
        this.drawValueAndPolicy(state, centre, ink);
      }
      if (cellSize >= ROOM_FOR_LINES && this.isMarkedWrong(state)) {
        const width = Math.min(WRONG_OUTLINE.maxWidth, cellSize / WRONG_OUTLINE.widthsPerCell);
        this.pen.outline(centre, { colour: WRONG_COLOUR, width });
      }
    }
    if (cellSize >= ROOM_FOR_SYMBOL) {
      this.drawGoalOrHole(cell, centre, ink);
      this.drawStart(cell, centre, ink);
      this.drawReward(cell, centre);
    }
  }

  drawValueAndPolicy(state, centre, ink) {
    const hasNumber = this.toggles.numbers;
    const hasArrows = this.toggles.arrows && this.board.directions.some(Boolean);
    if (hasNumber && hasArrows) {
      const below = { x: centre.x, y: centre.y + VALUE_TEXT.dropBelowArrow };
      const above = { x: centre.x, y: centre.y - ARROW.riseAboveNumber };
      this.drawValue(state, below, ink);
      this.drawArrows(state, above, ARROW.lengthAboveNumber * this.stride, ink);
    } else if (hasNumber) {
      this.drawValue(state, centre, ink);
    } else if (hasArrows) {
      this.drawArrows(state, centre, ARROW.length * this.stride, ink);
    }
  }

  drawValue(state, point, ink) {
    const text = this.formatValue(this.layer.valueAt(this.frame, state));
    this.pen.text(text, point, { size: fittingSize(text, VALUE_TEXT), colour: ink });
  }

  /** Draw an arrow for each of a state's best actions. Those that are not played are paler. */
  drawArrows(state, centre, fullLength, ink) {
    const { frame } = this;
    const bestPairs = pairsOf(frame, state).filter((pair) => frame.best[pair]);
    const isTied = bestPairs.length > 1;
    const shift = isTied ? TIED_ARROW.shift * fullLength : 0;
    const length = isTied ? TIED_ARROW.length * fullLength : fullLength;
    for (const pair of bestPairs) {
      const action = frame.action[pair];
      const direction = this.board.directions[action] ?? NO_DIRECTION;
      const [down, right] = direction;
      const point = { x: centre.x + shift * right, y: centre.y + shift * down };
      const opacity = action === frame.played[state] ? 1 : UNPLAYED_ARROW_OPACITY;
      this.pen.arrow(point, direction, { length, colour: ink, opacity });
    }
  }

  /** Split a cell into a triangle for each action, in the colour of its Q-value. */
  drawQValues(state, centre) {
    const { frame, pen } = this;
    for (const pair of pairsOf(frame, state)) {
      const direction = this.board.directions[frame.action[pair]];
      const fill = this.layer.colourOf(frame.Q[pair]);
      pen.triangle(centre, direction, `rgb(${fill})`);

      const [down, right] = direction;
      const point = { x: centre.x + Q_OFFSET.x * right, y: centre.y + Q_OFFSET.y * down };
      const isBest = Boolean(frame.best[pair]);
      const colour = inkOn(fill);
      if (this.toggles.numbers) {
        const text = this.formatValue(frame.Q[pair]);
        pen.text(text, point, { size: fittingSize(text, Q_TEXT), colour, isBold: isBest });
      } else if (this.toggles.arrows && isBest) {
        pen.arrow(point, direction, { length: Q_ARROW_LENGTH, colour });
      }
    }
  }

  drawGoalOrHole(cell, centre, ink) {
    const mark = this.board.marks[cell];
    const size = this.cellSize < ROOM_FOR_NUMBER ? LETTER.sizeInSmallCell : LETTER.size;
    if (mark === MARK.goal) {
      this.pen.text("G", centre, { size, colour: ink, isBold: true });
    } else if (mark === MARK.hole) {
      this.pen.text("H", centre, { size, colour: HOLE_LETTER_COLOUR, isBold: true });
    }
  }

  drawStart(cell, centre, ink) {
    if (!this.board.startCells.includes(cell)) {
      return;
    }
    if (this.cellSize < ROOM_FOR_NUMBER) {
      this.pen.badge("S", centre, LETTER_BADGE_COLOUR);
    } else {
      const corner = { x: centre.x - START_LETTER.left, y: centre.y - START_LETTER.up };
      this.pen.text("S", corner, { size: START_LETTER.size, colour: ink, isBold: true });
    }
  }

  drawReward(cell, centre) {
    const reward = this.board.rewards?.[cell];
    if (!Number.isFinite(reward)) {
      return;
    }
    const sign = reward > 0 ? "+" : "";
    const corner = { x: centre.x + REWARD_BADGE.right, y: centre.y - REWARD_BADGE.up };
    const point = this.cellSize < ROOM_FOR_NUMBER ? centre : corner;
    this.pen.badge(sign + formatCompact(reward), point, REWARD_BADGE_COLOUR);
  }

  /** Mark the goals and the starts of a map whose cells are too small to hold a letter. */
  drawGoalAndStartBadges() {
    const { marks, startCells } = this.board;
    for (let cell = 0; cell < marks.length; cell++) {
      if (marks[cell] === MARK.goal) {
        this.pen.badge("G", this.centreOf(cell), LETTER_BADGE_COLOUR);
      }
    }
    for (const cell of startCells.slice(0, MAX_START_BADGES)) {
      this.pen.badge("S", this.centreOf(cell), LETTER_BADGE_COLOUR);
    }
  }
}

/** Return the usual font size, or a smaller one if the text would not fit. */
function fittingSize(text, { size, span }) {
  return Math.min(size, span / text.length);
}
