// A slider with a play button, over a number of moments.

import { button, el } from "bellmap/dom.js";

const FRAME_MS = 220;

export class Timeline {
  constructor(onChange) {
    this.onChange = onChange;
    this.slider = el("input", {
      type: "range",
      id: "moment",
      min: 0,
      "aria-label": "Moment",
      oninput: () => this.step(0),
    });
    this.button = button("Play", () => (this.timer ? this.pause() : this.play()), {
      class: "play",
      id: "play",
    });
    this.caption = el("output", { id: "caption", "aria-live": "off" });
    this.element = el(
      "div",
      { class: "timeline" },
      this.button,
      button("‹", () => this.step(-1), { "aria-label": "Step back" }),
      this.slider,
      button("›", () => this.step(1), { "aria-label": "Step forward" }),
      this.caption,
    );
  }

  get index() {
    return Number(this.slider.value);
  }

  reset(count, index = count - 1) {
    this.pause();
    this.element.hidden = count < 2;
    this.slider.max = count - 1;
    this.slider.value = index;
  }

  say(text) {
    this.caption.textContent = text;
    this.slider.ariaValueText = text;
  }

  step(by) {
    this.pause();
    this.go(this.index + by);
  }

  go(index) {
    this.slider.value = index;
    this.onChange();
  }

  play() {
    const last = Number(this.slider.max);
    if (this.index === last) this.go(0);
    this.button.textContent = "Pause";
    this.timer = setInterval(() => {
      this.go(this.index + 1);
      if (this.index === last) this.pause();
    }, FRAME_MS);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.button.textContent = "Play";
  }
}
