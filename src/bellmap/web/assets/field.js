/** @file A labelled box for one number of the playground's form, which may have a slider too. */

import { el } from "bellmap/dom.js";
import { ignoreScrolls } from "bellmap/touch.js";

// No map needs a larger number than this, so it is the limit of a box that has none of its own.
const MAX_SIZE = 1e12;
const DEFAULT_LIMITS = { step: "any", min: -MAX_SIZE, max: MAX_SIZE, required: true };
const SLIDER_STEP = 0.01;
// Typing that goes on after a pause this long is another edit.
const EDIT_PAUSE_MS = 1500;

/** A number box. The browser checks what is typed against the box's limits. */
export class NumberField {
  /**
   * @param {object} options
   * @param {string} options.name The box's id.
   * @param {string} options.label The text beside it.
   * @param {object} [options.limits] Its `min`, `max`, `step` and `required` attributes.
   * @param {{min: number, max: number}} [options.sliderRange] The ends of a slider to add.
   * @param {() => void} options.onInput It is called after each edit, whether good or bad.
   */
  constructor({ name, label, limits = {}, sliderRange = null, onInput }) {
    this.label = label;
    this.limits = limits;
    this.onInput = onInput;
    // This is the number in the box, or null if it is empty. While the box is in error, it is the
    // number from before the edit: on the way to a refused 70, a good 7 must not stay.
    this.value = null;
    this.valueBeforeEdit = null;
    // The edits are numbered, so that the history can group the keys or the moves of each.
    this.editNumber = 0;
    this.lastInputTime = 0;

    const sharedAttributes = {
      oninput: (event) => this.handleInput(event),
      onfocus: () => this.startEdit(),
      onpointerdown: () => this.startEdit(),
      // Enter, a box's arrows and letting go of a slider each end an edit.
      onchange: () => this.startEdit(),
      // After a reload the address says what the boxes hold, so the browser must not refill them.
      autocomplete: "off",
    };
    this.box = el("input", {
      type: "number",
      ...DEFAULT_LIMITS,
      id: name,
      ...limits,
      ...sharedAttributes,
      onkeydown: (event) => this.replaceDecimalComma(event),
    });
    this.slider = null;
    if (sliderRange) {
      this.slider = el("input", {
        type: "range",
        ...sliderRange,
        step: SLIDER_STEP,
        id: `${name}-slider`,
        "aria-label": `${label} slider`,
        ...sharedAttributes,
      });
      ignoreScrolls(this.slider);
    }
    const labelElement = el("label", { for: name }, label);
    this.element = el("div", { class: "field" }, labelElement, this.box, this.slider);
  }

  get isWhole() {
    return this.limits.step === 1;
  }

  /** Whether the box is in view and holds something that is not allowed. */
  get showsError() {
    return !this.box.validity.valid && !this.box.closest("[hidden]");
  }

  /** The sentence that says what the box must hold. */
  get requirement() {
    const { min, max } = this.limits;
    const kind = this.isWhole ? "a whole number" : "a number";
    const range = max ? ` from ${min} to ${max.toLocaleString("en")}` : "";
    return `${this.label} needs ${kind}${range}.`;
  }

  /** Put `text` in the box, or `defaultValue` if the text is null or not allowed. */
  fill(text, defaultValue) {
    this.box.value = text ?? "";
    if (this.box.value === "" || !this.box.validity.valid) {
      this.box.value = defaultValue ?? "";
    }
    this.value = this.readBox();
    if (this.slider) {
      this.slider.value = this.box.value;
    }
  }

  readBox() {
    return this.box.value === "" ? null : Number(this.box.value);
  }

  startEdit() {
    this.valueBeforeEdit = this.value;
    this.editNumber += 1;
  }

  handleInput({ target: source, timeStamp }) {
    if (source === this.box && timeStamp - this.lastInputTime > EDIT_PAUSE_MS) {
      this.editNumber += 1;
    }
    this.lastInputTime = timeStamp;
    if (source === this.slider) {
      this.box.value = this.slider.value;
    } else if (this.slider) {
      this.slider.value = this.box.value;
    }
    this.value = this.box.validity.valid ? this.readBox() : this.valueBeforeEdit;
    this.onInput();
  }

  /** Type a point for a comma, because a browser may drop the comma and so read -0,5 as -5. */
  replaceDecimalComma(event) {
    if (event.key === "," && !this.isWhole) {
      event.preventDefault();
      document.execCommand("insertText", false, ".");
    }
  }
}
