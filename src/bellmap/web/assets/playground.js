/**
 * @file The playground's main module. Every change goes to the server, and its answer is drawn.
 *
 * A change to the sketch or the form takes three steps. It is recorded in the history. The sketch
 * is drawn at once, over the old values. Then the server is asked to solve or learn the new map.
 */

import { Controls, TOOL } from "bellmap/controls.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { snapshotInAddress, UndoHistory } from "bellmap/history.js";
import { HeaderHeight, layOut } from "bellmap/layout.js";
import { linkFaults } from "bellmap/link.js";
import { Notice } from "bellmap/notice.js";
import { recipes } from "bellmap/recipes.js";
import { readScene } from "bellmap/scene.js";
import { blankScene, isStartOrGoal, KIND, Sketch } from "bellmap/sketch.js";

/**
 * @typedef {object} Setup What server.py writes into the page.
 * @property {[string, ?number][][]} drawing The first map, as rows of [kind, own reward].
 * @property {Object<string, number>} world Its gamma, slip and rewards, by their names in a file.
 * @property {Object<string, {className: string, settings: object}>} learners Each learner's class
 *   and default settings, by its name.
 * @property {Object<string, number>} mostOf The largest value allowed for each learner's setting.
 * @property {number} maxSide The most rows or columns that a map may have.
 * @property {number} maxSteps The most steps that a learner may take.
 */

/**
 * @typedef {(Scene & {advice: ?string}) | {error: string}} Answer What comes of a request. `advice`
 *   says what the map lacks, and `error` says why there is no scene.
 */

// Costly changes wait this long for the next key, because half of a number is not worth a redraw.
const TYPING_PAUSE_MS = 250;
// The old values are dimmed only if an answer takes this long, so that quick ones do not flicker.
const STALE_AFTER_MS = 300;
// An answer that takes this long can be cancelled, and gives way to a later request. The server is
// then asked this often whether it is compiling.
const STATUS_EVERY_MS = 700;

const NO_ANSWER_HEADER = {
  heading: "Playground",
  verdict: "No answer yet.",
  figures: [],
  notes: [],
};
const NO_SERVER_MESSAGE =
  "The engine did not answer. Your drawing is safe in the address, and you can still download " +
  "it. Run bellmap play again to go on.";
const CANCELLED_MESSAGE = "Cancelled. Change the map or a setting to start again.";
const NO_LETTER_MESSAGE =
  "The map has no room for another size of reward. Paint one that it has, or erase some.";
const MAP_KEYS_HINT =
  " Enter paints, a tool's first letter chooses it, and Escape goes to the tools.";

class Playground {
  /** @param {Setup} setup */
  constructor(setup) {
    this.setup = setup;
    this.sketch = null;
    // The strokes are numbered, so that the history can group the cells of each.
    this.strokeNumber = 0;
    this.typingTimer = null;

    this.answer = {};
    this.isAsking = false;
    this.waitingRequest = null;
    this.statusTimer = null;
    this.aborter = null;
    // This says what was wrong with the link that opened the world, until the world is changed.
    this.linkFaults = null;
    // This shows an answer that has to wait until the pointer lets go of the map.
    this.deferredShow = null;

    this.history = new UndoHistory((snapshot) => this.restore(snapshot));
    this.explorer = new Explorer({
      onPress: (cell, isFirst) => this.paint(cell, isFirst),
      onMoment: () => this.showCommand(),
      onRelease: () => {
        this.headerHeight.release();
        this.showDeferredAnswer();
      },
    });
    this.controls = new Controls(setup, {
      onChange: (name) => this.handleFormChange(name),
      onTool: () => this.explorer.setPainting(this.controls.tool !== TOOL.inspect),
      onTrain: () => this.requestAnswer({ fromFirstFrame: true }),
      onUndo: () => this.history.undo(),
      onRedo: () => this.history.redo(),
      onClear: () => this.clear(),
      onDownload: () => this.download(),
      onCopy: (kind) => this.copy(kind),
    });
    this.notice = new Notice(() => this.cancel());
    this.headerHeight = new HeaderHeight();
  }

  /** Lay out the page, and open the map in its address, or else the server's first map. */
  start() {
    const { explorer, controls } = this;
    addThemeSwitch();
    addEventListener("keydown", (event) => this.handleKey(event));
    explorer.options.after(document.getElementById("notes"));
    explorer.mainBoard.canvas.ariaLabel += MAP_KEYS_HINT;
    document.querySelector("main").append(this.notice.element, layOut(controls, explorer));

    // The sketch has to be put on a board before the explorer can show that board.
    explorer.scene = blankScene();
    this.restore(snapshotInAddress());
    explorer.show(explorer.scene);
    this.history.record(this.snapshot());
  }

  /** Return the sketch and the form as a query string. */
  snapshot() {
    const entries = Object.entries(this.controls.values).filter(([, value]) => value !== null);
    return new URLSearchParams([["map", this.sketch.toCode()], ...entries]).toString();
  }

  restore(snapshot) {
    const { controls, setup } = this;
    const parameters = new URLSearchParams(snapshot);
    controls.fill(parameters);
    this.linkFaults = linkFaults(parameters, controls.values, setup);
    const code = parameters.get("map");
    if (code) {
      this.sketch = Sketch.fromCode(code, controls.size, setup.maxSide);
    } else {
      this.sketch = Sketch.fromDrawing(setup.drawing, controls.size);
    }
    this.update({ fromFirstFrame: false });
  }

  /** Put a change that the user made in the history. `UndoHistory.record` explains `group`. */
  recordEdit(group = null) {
    this.linkFaults = null;
    this.history.record(this.snapshot(), group);
  }

  /** Return the map's file, with the form's gamma, slip and rewards. */
  mapFile() {
    const world = {};
    for (const name of Object.keys(this.setup.world)) {
      world[name] = this.controls.values[name];
    }
    return this.sketch.toFile(world);
  }

  /** Use the chosen tool on a cell. A stroke skips starts and goals, unless it began there. */
  paint(cell, isFirst) {
    const { sketch } = this;
    const { tool, values } = this.controls;
    if (isFirst) {
      this.strokeNumber += 1;
    }
    const isProtected = !isFirst && isStartOrGoal(sketch.tileIn(cell));
    if (tool === TOOL.inspect || isProtected) {
      return;
    }

    let tile = { kind: tool, reward: null };
    if (tool === TOOL.reward) {
      tile = { kind: KIND.free, reward: values.reward };
      if (!sketch.hasLetterFor(tile)) {
        this.notice.show(NO_LETTER_MESSAGE, "error");
        return;
      }
    }
    const hasChanged = sketch.paint(cell, tile);
    if (hasChanged) {
      this.recordEdit(this.strokeNumber);
      this.update({ fromFirstFrame: false });
    }
  }

  clear() {
    this.sketch.clear();
    this.recordEdit();
    this.update({ fromFirstFrame: false });
  }

  handleFormChange(name) {
    const { controls, answer } = this;
    const isNumberBox = name in controls.fields;
    this.sketch.size = controls.size;
    this.recordEdit(isNumberBox ? `${name} ${controls.fields[name].editNumber}` : null);
    // The reward to paint is no part of the map, so a good answer still holds.
    if (name === "reward" && !controls.error && !answer.error) {
      controls.undoButton.disabled = !this.history.canUndo;
      controls.redoButton.disabled = !this.history.canRedo;
      this.showRemarks();
      return;
    }

    const isCostly = name === "rows" || name === "cols" || controls.values.mode === "learn";
    const delay = isNumberBox && isCostly ? TYPING_PAUSE_MS : 0;
    const fromFirstFrame = name === "mode" || name === "learner";
    document.body.ariaBusy = true;
    clearTimeout(this.typingTimer);
    this.typingTimer = setTimeout(() => {
      this.typingTimer = null;
      this.update({ fromFirstFrame });
    }, delay);
  }

  handleKey(event) {
    // A number box has its own undo.
    if (event.target.matches('input[type="number"]')) {
      return;
    }
    if (event.ctrlKey || event.metaKey) {
      this.handleUndoKey(event);
    } else if (event.target === this.explorer.mainBoard.canvas && !event.altKey) {
      this.controls.handleMapKey(event.key);
    }
  }

  handleUndoKey(event) {
    const key = event.key.toLowerCase();
    if (key !== "z" && key !== "y") {
      return;
    }
    event.preventDefault();
    if (key === "y" || event.shiftKey) {
      this.history.redo();
    } else {
      this.history.undo();
    }
  }

  /** Draw the sketch over the old values, and ask for new ones. */
  update({ fromFirstFrame }) {
    const { explorer, controls } = this;
    this.sketch.applyTo(explorer.scene.board);
    explorer.drawSoon();
    controls.undoButton.disabled = !this.history.canUndo;
    controls.redoButton.disabled = !this.history.canRedo;
    this.requestAnswer({ fromFirstFrame });
  }

  /**
   * Ask the server about the present map, and show its answer at its first or its last frame.
   *
   * One request is out at a time. Of those that come meanwhile, only the latest is sent after it.
   * A slow request is dropped for that one.
   */
  async requestAnswer({ fromFirstFrame }) {
    this.waitingRequest = { fromFirstFrame };
    const wasAsking = this.isAsking;
    this.isAsking = true;
    this.showCommand();
    if (wasAsking) {
      return;
    }
    document.body.ariaBusy = true;
    while (this.waitingRequest) {
      const request = this.waitingRequest;
      this.waitingRequest = null;
      const staleTimer = setTimeout(() => document.body.classList.add("stale"), STALE_AFTER_MS);
      this.statusTimer = setInterval(() => this.showWhatIsAwaited(), STATUS_EVERY_MS);
      const { error, values } = this.controls;
      this.aborter = new AbortController();
      let answer = { error };
      if (!error) {
        answer = await fetchAnswer({ ...values, map: this.mapFile() }, this.aborter.signal);
      }
      clearTimeout(staleTimer);
      clearInterval(this.statusTimer);
      this.statusTimer = null;
      const wasReplaced = this.aborter.signal.aborted && this.waitingRequest;
      if (!wasReplaced) {
        this.answer = answer;
        this.showAnswer(request.fromFirstFrame);
      }
    }
    this.isAsking = false;
    this.showCommand();
    document.body.ariaBusy = this.typingTimer !== null;
  }

  /** Drop a slow request if a later one waits. Otherwise say what is awaited, and offer to cancel. */
  async showWhatIsAwaited() {
    if (this.waitingRequest) {
      this.aborter.abort();
      return;
    }
    const { statusTimer } = this;
    const notice = await fetchNotice();
    if (this.statusTimer === statusTimer) {
      const activity = this.controls.values.mode === "learn" ? "Learning…" : "Solving…";
      this.notice.show(notice?.replaceAll("`", "") ?? activity, "waiting");
    }
  }

  /** Stop waiting for an answer. The server sees the connection close, and stops its work. */
  cancel() {
    this.waitingRequest = null;
    this.aborter.abort();
  }

  showAnswer(fromFirstFrame) {
    const { answer, explorer } = this;
    const scene = answer.error ? blankScene() : answer;
    // Adding or removing the second map resizes the first, which must keep still under a pointer.
    const changesLayout = Boolean(scene.optimal) !== Boolean(explorer.scene.optimal);
    if (explorer.isHeld && changesLayout) {
      this.deferredShow = () => this.showAnswer(fromFirstFrame);
      return;
    }

    this.showRemarks();
    document.body.classList.toggle("stale", Boolean(answer.error));
    this.sketch.applyTo(scene.board);
    const frameIndex = fromFirstFrame ? 0 : scene.frames.length - 1;
    explorer.show(scene, frameIndex);
    this.headerHeight.keep(this.controls.values.mode, explorer.isHeld);
    showHeader(answer.error ? NO_ANSWER_HEADER : answer);
    if (fromFirstFrame && scene.learned) {
      explorer.timeline.play();
    }
  }

  showDeferredAnswer() {
    if (this.deferredShow) {
      this.deferredShow();
      this.deferredShow = null;
      this.showCommand();
    }
  }

  /** Say what is wrong with the link, and give the answer's error or its advice. */
  showRemarks() {
    const { error, advice } = this.answer;
    const text = [this.linkFaults, error ?? advice].filter(Boolean).join("\n");
    const isFault = this.linkFaults || (error && error !== CANCELLED_MESSAGE);
    this.notice.show(text, isFault ? "error" : "advice");
  }

  download() {
    const href = URL.createObjectURL(new Blob([this.mapFile()], { type: "text/plain" }));
    el("a", { href, download: "map.txt" }).click();
    URL.revokeObjectURL(href);
  }

  /** Return the "link", the "command" or the "python" that reproduces what the page shows. */
  recipe(kind) {
    if (kind === "link") {
      return `${location.origin}/#${this.snapshot()}`;
    }
    const { values, learner } = this.controls;
    return recipes(this.mapFile(), values, learner, this.momentInView())[kind];
  }

  /** Return the sweep or the step to which the timeline has gone back, or null if it has not. */
  momentInView() {
    if (this.isAsking) {
      return null;
    }
    const frame = this.answer.frames?.[this.explorer.timeline.index];
    return frame && frame !== this.answer.final ? frame.position : null;
  }

  showCommand() {
    this.controls.recipeBox.textContent = this.recipe("command");
  }

  async copy(kind) {
    const { recipeBox } = this.controls;
    // The next moment would replace the text.
    this.explorer.timeline.pause();
    const text = this.recipe(kind);
    recipeBox.textContent = text;
    getSelection().selectAllChildren(recipeBox);
    try {
      await navigator.clipboard?.writeText(text);
    } catch {
      // The browser withholds the clipboard, but the text is selected for the user to copy.
    }
  }
}

/** Send the form's values and the map's file to the server, and return its `Answer`. */
async function fetchAnswer(request, signal) {
  try {
    const response = await fetch("scene", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(request),
      signal,
    });
    const json = await response.json();
    if (json.error) {
      return { error: asSentence(json.error) };
    }
    return await readScene(json);
  } catch {
    return { error: signal.aborted ? CANCELLED_MESSAGE : NO_SERVER_MESSAGE };
  }
}

/** Return the server's notice of what it is compiling, or null if it has none. */
async function fetchNotice() {
  try {
    const response = await fetch("status");
    return (await response.json()).notice;
  } catch {
    return null;
  }
}

function asSentence(text) {
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}

new Playground(pageData()).start();
