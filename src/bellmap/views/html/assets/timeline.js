/** @file A slider with a play button, which moves through the moments of a solve or a run. */

import { button, el } from "bellmap/dom.js";
import { ignoreScrolls } from "bellmap/touch.js";

// Playing shows each moment for long enough to see it, and still gets through a run quickly.
const MOMENT_MS = 220;

/** The slider, its buttons and its caption. */
export class Timeline {
  /** `onChange()` is called whenever the user, or playing, moves to a moment. */
  constructor(onChange) {
    this.onChange = onChange;
    this.playTimer = null;
    this.slider = el("input", {
      type: "range",
      id: "moment",
      min: 0,
      "aria-label": "Moment",
      oninput: () => this.step(0),
    });
    ignoreScrolls(this.slider);
    this.playButton = button("Play", () => this.playOrPause(), { class: "play", id: "play" });
    this.caption = el("output", { id: "caption", "aria-live": "off" });
    const back = button("‹", () => this.step(-1), { "aria-label": "Step back" });
    const forward = button("›", () => this.step(1), { "aria-label": "Step forward" });
    const parts = [this.playButton, back, this.slider, forward, this.caption];
    this.element = el("div", { class: "timeline" }, parts);
  }

  /** The number of the present moment, from 0. */
  get index() {
    return Number(this.slider.value);
  }

  /** Start again with `count` moments, at the one numbered `index`, without calling `onChange`. */
  reset(count, index = count - 1) {
    this.pause();
    this.element.hidden = count < 2;
    this.slider.max = count - 1;
    this.slider.value = index;
  }

  setCaption(text) {
    this.caption.textContent = text;
    this.slider.ariaValueText = text;
  }

  /** Stop playing, and move by a number of moments. */
  step(offset) {
    this.pause();
    this.goTo(this.index + offset);
  }

  goTo(index) {
    this.slider.value = index;
    this.onChange();
  }

  playOrPause() {
    if (this.playTimer === null) {
      this.play();
    } else {
      this.pause();
    }
  }

  /** Play to the end. From the end, play from the start. */
  play() {
    const lastIndex = Number(this.slider.max);
    if (this.index === lastIndex) {
      this.goTo(0);
    }
    this.playButton.textContent = "Pause";
    this.playTimer = setInterval(() => {
      this.goTo(this.index + 1);
      if (this.index === lastIndex) {
        this.pause();
      }
    }, MOMENT_MS);
  }

  pause() {
    clearInterval(this.playTimer);
    this.playTimer = null;
    this.playButton.textContent = "Play";
  }
}
