/** @file The shapes and text of which a map's picture is made. */

import { DARK_INK } from "bellmap/colours.js";
import { clamp } from "bellmap/geometry.js";

// The corners of an arrow of length 1, as distances along it and across it from its middle.
const ARROW_CORNERS = [
  [-0.5, 0.08],
  [0.08, 0.08],
  [0.08, 0.3],
  [0.5, 0],
  [0.08, -0.3],
  [0.08, -0.08],
  [-0.5, -0.08],
];
const TRIANGLE_EDGE_COLOUR = "#fff8";

// These sizes are in pixels.
const TRIANGLE_EDGE_WIDTH = 0.7;
const MAX_FONT_SIZE = 26;
const OUTLINE_INSET = 2;
const MIN_OUTLINE_SIDE = 8;
const BADGE_HEIGHT = 14;
const BADGE_FONT_SIZE = 10;
const BADGE_LETTER_WIDTH = 6;
const BADGE_PADDING = 4;

/**
 * A pen draws on a canvas in the map's units.
 *
 * A point is `{x, y}`, in cells from the map's top left corner. Lengths and font sizes are in cells
 * too, but the widths of lines are in pixels.
 */
export class Pen {
  /** `cellSize` is the side of a cell in pixels. */
  constructor(context, cellSize, board) {
    this.context = context;
    this.cellSize = cellSize;
    this.mapWidth = board.cols * cellSize;
    this.mapHeight = board.rows * cellSize;
  }

  /** Write text that is centred on a point. */
  text(text, { x, y }, { size, colour, isBold = false }) {
    const { context, cellSize } = this;
    const weight = isBold ? "bold" : "";
    const fontSize = Math.min(size * cellSize, MAX_FONT_SIZE);
    context.font = `${weight} ${fontSize}px system-ui, sans-serif`;
    context.fillStyle = colour;
    context.textAlign = "center";
    context.textBaseline = "middle";
    // Digits and capitals have no descenders, so they look centred one pixel lower.
    context.fillText(text, x * cellSize, y * cellSize + 1);
  }

  /** Draw an arrow that is centred on a point. A direction is [down, right]. */
  arrow({ x, y }, [down, right], { length, colour, opacity = 1 }) {
    const { context } = this;
    const spanX = length * right;
    const spanY = length * down;
    const corners = ARROW_CORNERS.map(([along, across]) => ({
      x: x + along * spanX - across * spanY,
      y: y + along * spanY + across * spanX,
    }));
    this.trace(corners);
    context.fillStyle = colour;
    context.globalAlpha = opacity;
    context.fill();
    context.globalAlpha = 1;
  }

  /** Fill the quarter of a cell that lies between its centre and its side in a direction. */
  triangle(centre, [down, right], colour) {
    const { context } = this;
    const firstCorner = { x: centre.x + (right + down) / 2, y: centre.y + (down - right) / 2 };
    const secondCorner = { x: centre.x + (right - down) / 2, y: centre.y + (down + right) / 2 };
    this.trace([centre, firstCorner, secondCorner, centre]);
    context.fillStyle = colour;
    context.strokeStyle = TRIANGLE_EDGE_COLOUR;
    context.lineWidth = TRIANGLE_EDGE_WIDTH;
    context.fill();
    context.stroke();
  }

  /** Draw a line with round corners through some points. */
  line(points, { colour, width, opacity }) {
    const { context } = this;
    this.trace(points);
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.lineJoin = "round";
    context.lineCap = "round";
    context.globalAlpha = opacity;
    context.stroke();
    context.globalAlpha = 1;
  }

  /** Draw a square just inside a cell, or around it if the cell is too small to see. */
  outline(centre, { colour, width }) {
    const { context, cellSize } = this;
    const side = Math.max(MIN_OUTLINE_SIDE, cellSize - 2 * OUTLINE_INSET);
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.strokeRect(centre.x * cellSize - side / 2, centre.y * cellSize - side / 2, side, side);
  }

  /** Write text on a rounded label, which keeps its size at any zoom and stays inside the map. */
  badge(text, { x, y }, colour) {
    const { context, cellSize } = this;
    const height = BADGE_HEIGHT;
    const width = Math.max(height, BADGE_LETTER_WIDTH * text.length + BADGE_PADDING);
    const left = clamp(x * cellSize - width / 2, 0, this.mapWidth - width);
    const top = clamp(y * cellSize - height / 2, 0, this.mapHeight - height);
    context.beginPath();
    context.roundRect(left, top, width, height, height / 2);
    context.fillStyle = colour;
    context.fill();

    const centre = { x: (left + width / 2) / cellSize, y: (top + height / 2) / cellSize };
    this.text(text, centre, { size: BADGE_FONT_SIZE / cellSize, colour: DARK_INK, isBold: true });
  }

  trace(points) {
    this.context.beginPath();
    for (const { x, y } of points) {
      this.context.lineTo(x * this.cellSize, y * this.cellSize);
    }
  }
}
