/** @file The bar at the foot of the window, which gives errors, advice and the Cancel button. */

import { button, el } from "bellmap/dom.js";

/** The bar. It is hidden while it has nothing to say. */
export class Notice {
  /** `onCancel()` is called by the Cancel button. */
  constructor(onCancel) {
    this.closedText = null;
    this.message = el("p", { id: "error", role: "alert" });
    this.cancelButton = button("Cancel", onCancel, { id: "cancel" });
    this.closeButton = button("Close", () => this.close());
    const parts = [this.message, this.cancelButton, this.closeButton];
    this.element = el("div", { id: "notice", hidden: true }, parts);
  }

  /**
   * Show a text, or hide the bar if there is none. Advice that was closed stays closed.
   *
   * @param {?string} text What to say.
   * @param {"error" | "advice" | "waiting"} kind While waiting, the bar offers to cancel.
   */
  show(text, kind) {
    const staysClosed = kind === "advice" && text === this.closedText;
    if (!staysClosed && kind !== "waiting") {
      this.closedText = null;
    }
    this.element.hidden = !text || staysClosed;
    this.element.className = kind;
    this.cancelButton.hidden = kind !== "waiting";
    this.closeButton.hidden = kind === "waiting";
    // A screen reader would read the same text out again.
    if (this.message.textContent !== text) {
      this.message.textContent = text ?? "";
    }
  }

  close() {
    this.closedText = this.message.textContent;
    this.element.hidden = true;
  }
}
