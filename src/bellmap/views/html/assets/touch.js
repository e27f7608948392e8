/**
 * @file Telling a finger that drags something from one that scrolls the page.
 *
 * A finger that first moves up or down is scrolling. One that first moves sideways, or rests before
 * it moves, is dragging, and may then go in any direction.
 */

// A finger that means to keep still wanders by up to this many pixels.
const SLOP = 8;
// A scroll starts to move sooner than this after the finger lands.
const REST_MS = 350;

/**
 * Follow the drags of one finger that start on an element. A point has `clientX` and `clientY`.
 *
 * @param {HTMLElement} element Where the drags start.
 * @param {object} handlers The functions to call.
 * @param handlers.onStart It takes the point where the finger landed, once that proves to be a
 *   drag, and returns whether the drag is wanted. If it is, the page keeps still.
 * @param handlers.onMove It takes each later point of a wanted drag.
 * @param handlers.onEnd It is called when a wanted drag ends.
 */
export function followDrags(element, { onStart, onMove, onEnd }) {
  // This is where and when the finger landed, until it is known what the finger does.
  let landing = null;
  let isDragging = false;

  const end = () => {
    landing = null;
    if (isDragging) {
      isDragging = false;
      onEnd();
    }
  };
  const land = (event) => {
    // A second finger makes a pinch.
    end();
    if (event.touches.length === 1) {
      const { clientX, clientY } = event.touches[0];
      landing = { clientX, clientY, time: event.timeStamp };
    }
  };
  const move = (event) => {
    const point = event.touches[0];
    if (landing) {
      const { across, down } = distances(landing, point);
      if (Math.max(across, down) < SLOP) {
        return;
      }
      const hasRested = event.timeStamp - landing.time >= REST_MS;
      const isAlone = event.touches.length === 1;
      isDragging = isAlone && (hasRested || across >= down) && onStart(landing);
      landing = null;
    }
    if (isDragging) {
      if (event.cancelable) {
        event.preventDefault();
      }
      onMove(point);
    }
  };
  element.addEventListener("touchstart", land, { passive: true });
  element.addEventListener("touchmove", move, { passive: false });
  element.addEventListener("touchend", end);
  element.addEventListener("touchcancel", end);
}

/**
 * Keep a slider still under a finger that scrolls. Left alone, it jumps to where the finger lands.
 *
 * That jump is put off until the finger proves to be tapping or sliding.
 */
export function ignoreScrolls(slider) {
  let landing = null;
  let isSliding = false;
  // While a finger is down, this is the value from before the browser handled its latest event.
  let valueBeforeEvent = null;
  let tappedValue = null;

  const land = (event) => {
    const { clientX, clientY } = event.targetTouches[0];
    landing = { clientX, clientY };
    isSliding = false;
    valueBeforeEvent = slider.value;
    tappedValue = null;
  };
  const move = (event) => {
    valueBeforeEvent = slider.value;
    if (landing) {
      const { across, down } = distances(landing, event.targetTouches[0]);
      if (Math.max(across, down) >= SLOP) {
        isSliding = across > down;
        landing = null;
      }
    }
  };
  const lift = (event) => {
    valueBeforeEvent = null;
    if (!landing || tappedValue === null) {
      return;
    }
    const { across, down } = distances(landing, event.changedTouches[0]);
    // The touch that stops a coasting page is no tap. Its end cannot be cancelled.
    if (Math.max(across, down) < SLOP && event.cancelable) {
      slider.value = tappedValue;
      slider.dispatchEvent(new Event("input"));
    }
  };
  const putOffJump = (event) => {
    if (valueBeforeEvent !== null && !isSliding) {
      tappedValue = slider.value;
      slider.value = valueBeforeEvent;
      event.stopImmediatePropagation();
    }
  };
  slider.addEventListener("touchstart", land, { passive: true });
  slider.addEventListener("touchmove", move, { passive: true });
  slider.addEventListener("touchend", lift);
  slider.addEventListener("touchcancel", lift);
  slider.addEventListener("input", putOffJump, { capture: true });
}

function distances(start, end) {
  return {
    across: Math.abs(end.clientX - start.clientX),
    down: Math.abs(end.clientY - start.clientY),
  };
}
