/** @file A canvas that shows a map, and reports the cell under the pointer or the cursor. */

import { arrowMove, el } from "bellmap/dom.js";
import { MapDrawing } from "bellmap/drawing.js";
import { clamp, placeOf } from "bellmap/geometry.js";
import { followDrags } from "bellmap/touch.js";
import { ZOOM_STEP } from "bellmap/zoom.js";

// This side, in pixels, keeps a small map from filling a large screen.
const MAX_CELL_SIZE = 130;
// A wheel or a pinch sends many events, so each zooms less than a key does.
const WHEEL_ZOOM_STEP = 1.25;
const MAIN_BUTTON = 0;

/** One map with its caption. It sizes the canvas and handles input, and `MapDrawing` paints it. */
export class Board {
  /**
   * @param {string} id The canvas's id.
   * @param {object} handlers The functions to call on input.
   * @param handlers.onMove It takes the cell to which an arrow key leads.
   * @param handlers.onPress It takes the cell of a click, a drag, a tap, Enter or Space, and
   *   whether that is the first cell of a stroke.
   * @param handlers.onRelease It is called when a pointer lets go.
   * @param handlers.onResize It is called when the room for the map changes.
   * @param handlers.onZoom It takes the factor to zoom by and, from a pointer, the cell under it.
   */
  constructor(id, handlers) {
    this.handlers = handlers;
    this.view = null;
    this.drawnRoom = null;
    // A finger's drag presses cells only while this is set. Otherwise it is left to the browser.
    this.isPaintable = false;
    this.isTouch = false;
    // While a pointer is held down, this is the place where it was last seen.
    this.dragPlace = null;

    this.caption = el("figcaption");
    this.canvas = el("canvas", {
      id,
      tabindex: 0,
      role: "application",
      "aria-label": "Map. Arrow keys move between cells.",
      onpointerdown: (event) => this.handlePointerDown(event),
      onpointermove: (event) => this.isTouch || this.continueDrag(event),
      onlostpointercapture: () => this.isTouch || this.endDrag(),
      onclick: (event) => this.handleTap(event),
      onwheel: (event) => this.handleWheel(event),
      onkeydown: (event) => this.handleKey(event),
    });
    this.element = el("figure", {}, this.caption, this.canvas);
    followDrags(this.canvas, {
      onStart: (point) => {
        if (this.isPaintable) {
          this.startDrag(point);
        }
        return this.isPaintable;
      },
      onMove: (point) => this.continueDrag(point),
      onEnd: () => this.endDrag(),
    });
    const checkRoomSoon = () => requestAnimationFrame(() => this.checkRoom());
    new ResizeObserver(checkRoomSoon).observe(this.element);
    addEventListener("resize", checkRoomSoon);
  }

  /** The most `{width, height}` that the map may take, in pixels. The style sheets decide it. */
  get room() {
    const height = Number.parseFloat(getComputedStyle(this.canvas).maxHeight);
    return { width: this.element.clientWidth, height };
  }

  /** Return the side of a cell, in pixels, with this many rows and columns in view. */
  cellSizeFor({ rows, cols }) {
    const { width, height } = this.room;
    return Math.min(width / cols, height / rows, MAX_CELL_SIZE);
  }

  /** Whether a pointer is held down on the map. */
  get isHeld() {
    return this.dragPlace !== null;
  }

  /** Draw a `MapView`, which drawing.js describes, under a caption. */
  show(caption, view) {
    this.caption.textContent = caption;
    this.view = view;
    this.draw();
  }

  /** Move the cursor without drawing, for a key that comes before the next drawing. */
  setCursor(cell) {
    if (this.view) {
      this.view.cursor = cell;
    }
  }

  checkRoom() {
    const { room, drawnRoom } = this;
    if (drawnRoom && (room.width !== drawnRoom.width || room.height !== drawnRoom.height)) {
      this.drawnRoom = room;
      this.handlers.onResize();
    }
  }

  draw() {
    this.drawnRoom = this.room;
    if (this.drawnRoom.width === 0) {
      return;
    }
    const { canvas } = this;
    const { rows, cols } = this.view.viewport;
    const cellSize = this.cellSizeFor({ rows, cols });
    canvas.width = Math.max(1, Math.round(cols * cellSize * devicePixelRatio));
    canvas.height = Math.max(1, Math.round(rows * cellSize * devicePixelRatio));
    canvas.style.width = `${cols * cellSize}px`;

    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    new MapDrawing(context, cellSize, this.view).draw();
  }

  handlePointerDown(event) {
    // A finger may be starting to scroll, so it counts only once it has become a tap or a drag.
    this.isTouch = event.pointerType === "touch";
    if (this.isTouch || event.button !== MAIN_BUTTON || event.ctrlKey) {
      return;
    }
    this.canvas.setPointerCapture(event.pointerId);
    this.startDrag(event);
  }

  startDrag(point) {
    this.dragPlace = this.placeUnder(point);
    this.handlers.onPress(this.cellAt(this.dragPlace), true);
  }

  continueDrag(point) {
    if (!this.isHeld) {
      return;
    }
    const previousPlace = this.dragPlace;
    this.dragPlace = this.placeUnder(point);
    // A quick drag skips cells between two events, and must leave no gaps.
    const cells = placesAlong(previousPlace, this.dragPlace).map((place) => this.cellAt(place));
    for (const cell of cells) {
      this.handlers.onPress(cell, false);
    }
  }

  endDrag() {
    if (this.isHeld) {
      this.release();
    }
  }

  release() {
    this.dragPlace = null;
    this.handlers.onRelease();
  }

  handleTap(event) {
    if (this.isTouch) {
      this.handlers.onPress(this.cellAt(this.placeUnder(event)), true);
      this.release();
    }
  }

  handleWheel(event) {
    // A pinch on a touchpad arrives as the wheel with Ctrl. The wheel alone scrolls the page.
    if (!event.ctrlKey) {
      return;
    }
    event.preventDefault();
    const factor = event.deltaY < 0 ? WHEEL_ZOOM_STEP : 1 / WHEEL_ZOOM_STEP;
    this.handlers.onZoom(factor, this.cellAt(this.placeUnder(event)));
  }

  handleKey(event) {
    const cursor = this.view.cursor ?? 0;
    const move = arrowMove(event);
    if (move) {
      const { row, col } = placeOf(cursor, this.view.board.cols);
      this.handlers.onMove(this.cellAt({ row: row + move.down, col: col + move.right }));
    } else if (event.key === "Enter" || event.key === " ") {
      this.handlers.onPress(cursor, true);
    } else if (!event.ctrlKey && (event.key === "+" || event.key === "=")) {
      this.handlers.onZoom(ZOOM_STEP);
    } else if (!event.ctrlKey && event.key === "-") {
      this.handlers.onZoom(1 / ZOOM_STEP);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Return the place in view that is nearest to an event's pointer. */
  placeUnder(event) {
    const box = this.canvas.getBoundingClientRect();
    const { top, left, rows, cols } = this.view.viewport;
    const shareDown = (event.clientY - box.top) / box.height;
    const shareAcross = (event.clientX - box.left) / box.width;
    return {
      row: top + clamp(Math.floor(shareDown * rows), 0, rows - 1),
      col: left + clamp(Math.floor(shareAcross * cols), 0, cols - 1),
    };
  }

  /** Return the cell of the map that is nearest to a place. */
  cellAt({ row, col }) {
    const { rows, cols } = this.view.board;
    return clamp(row, 0, rows - 1) * cols + clamp(col, 0, cols - 1);
  }
}

/** Return the places on the straight line after `start`, up to and including `end`. */
function placesAlong(start, end) {
  const down = end.row - start.row;
  const right = end.col - start.col;
  const stepCount = Math.max(Math.abs(down), Math.abs(right));
  const places = [];
  for (let step = 1; step <= stepCount; step++) {
    const share = step / stepCount;
    const row = Math.round(start.row + down * share);
    const col = Math.round(start.col + right * share);
    places.push({ row, col });
  }
  return places;
}
