/**
 * @file Where the playground's parts go, so that the map is in view whichever of them is used.
 *
 * playground.css has the same queries. Parts are moved, and not only drawn elsewhere, so that the
 * keyboard and a screen reader meet them in the order in which they appear.
 */

import { el } from "bellmap/dom.js";
import { STACKED_QUERY } from "bellmap/explorer.js";

const PHONE_QUERY = matchMedia("(max-width: 560px)");
const THREE_COLUMNS_QUERY = matchMedia("(min-width: 1251px)");

/** Return the element that holds the form and the explorer, and rearranges them as needed. */
export function layOut(controls, explorer) {
  const element = el("div", { class: "playground" }, explorer.element);
  const modes = controls.modeChoices.element;
  const arrange = () => {
    if (PHONE_QUERY.matches) {
      controls.toolbar.before(modes);
      explorer.statesCard.append(controls.element);
      return;
    }
    controls.learningForm.before(modes);
    if (STACKED_QUERY.matches || THREE_COLUMNS_QUERY.matches) {
      element.prepend(controls.element);
    } else {
      explorer.sideColumn.append(controls.element);
    }
  };
  explorer.boardBox.before(controls.toolbar);
  arrange();
  for (const query of [PHONE_QUERY, STACKED_QUERY, THREE_COLUMNS_QUERY]) {
    query.addEventListener("change", arrange);
  }
  return element;
}

/** The header's height. It fits the whole verdict, but moves the map below it as little as it can. */
export class HeaderHeight {
  constructor() {
    this.header = document.querySelector("header");
    this.mode = null;
    this.width = innerWidth;
    addEventListener("resize", () => {
      // A phone's address bar changes the window's height with every scroll.
      if (innerWidth !== this.width) {
        this.width = innerWidth;
        this.reset();
      }
    });
  }

  /**
   * Call this before the verdict changes. Within one mode, whose verdicts are of much the same
   * length, the header will not shrink. While the map `isHeld`, it will not grow until `release`.
   */
  keep(mode, isHeld) {
    if (mode !== this.mode && !isHeld) {
      this.mode = mode;
      this.reset();
      return;
    }
    const { header } = this;
    const height = `${header.getBoundingClientRect().height}px`;
    header.style.minHeight = height;
    header.style.maxHeight = isHeld ? height : "";
  }

  release() {
    this.header.style.maxHeight = "";
  }

  /** Let the header fit its verdict exactly. */
  reset() {
    this.header.style.minHeight = "";
    this.release();
  }
}
