// The playground's form. `values` holds what it shows, or for a box in error, what it held before.

import { button, choices, el } from "bellmap/dom.js";

const TOOLS = {
  pick: "Inspect",
  "#": "Wall",
  H: "Hole",
  G: "Goal",
  S: "Start",
  reward: "Reward",
  ".": "Erase",
};
const MODES = {
  optimal: "Optimal",
  "value-iteration": "Value iteration",
  "policy-iteration": "Policy iteration",
  learn: "Learn",
};
const SETTINGS = {
  alpha: "Alpha",
  epsilon: "Epsilon",
  n: "n",
  lam: "Lambda",
  planning_steps: "Planning steps",
};
const LARGEST = 1e12;

const card = (title, ...parts) => el("section", { class: "card" }, el("h2", {}, title), ...parts);

export class Controls {
  /** `on` has the handlers `change(name)`, `tool`, `train`, `go(by)`, `clear`, `download` and `copy`. */
  constructor(first, on) {
    Object.assign(this, { on, learners: first.learners, boxes: {}, tool: "pick" });
    const [rows, cols] = [first.drawing.length, first.drawing[0].length];
    const learning = { learner: "q-learning", steps: 200000, seed: 0 };
    const unset = Object.fromEntries(Object.keys(SETTINGS).map((name) => [name, null]));
    this.usual = { rows, cols, ...first.world, mode: "optimal", ...learning, ...unset, reward: -1 };
    this.values = { ...this.usual };
    this.recipe = el("pre", { id: "recipe", tabindex: 0 });
    this.modes = choices("Mode", MODES, "optimal", (mode) => this.choose("mode", mode));
    const side = { min: 1, max: first.maxSide, step: 1 };
    const share = { min: 0, max: 1 };
    this.element = el(
      "div",
      { class: "stack controls" },
      card("Watch", this.modes, this.learningForm(first)),
      card(
        "World",
        this.field("rows", "Rows", side),
        this.field("cols", "Columns", side),
        this.field("gamma", "Gamma", share, [0, 1]),
        this.field("slip", "Slip", share, [0, 1]),
        this.field("step_reward", "Step reward", {}, [-1, 1]),
        this.field("goal_reward", "Goal reward"),
        this.field("hole_reward", "Hole reward"),
        this.field("reward", "Reward to paint"),
      ),
      card(
        "Take it with you",
        el(
          "div",
          { class: "choices" },
          button("Download map", on.download),
          button("Copy link", () => on.copy("link")),
          button("Copy command", () => on.copy("command")),
          button("Copy Python", () => on.copy("python")),
        ),
        this.recipe,
      ),
    );
    this.tools = choices("Tool", TOOLS, this.tool, (tool) => this.useTool(tool));
    for (const each of this.tools.children) each.title = `Key: ${each.textContent[0]}`;
    this.steps = [-1, 1].map((by) => button(by < 0 ? "Undo" : "Redo", () => on.go(by)));
    const edits = el("div", { class: "choices" }, this.steps, button("Clear", on.clear));
    this.toolbar = el("div", { class: "row toolbar" }, edits, this.tools);
  }

  learningForm(first) {
    const onchange = ({ target }) => this.choose("learner", target.value);
    const options = Object.keys(this.learners).map((name) => el("option", {}, name));
    this.menu = el("select", { id: "learner", autocomplete: "off", onchange }, options);
    const limits = (name) => ({
      min: name === "n" ? 1 : 0,
      max: first.mostOf[name],
      step: first.mostOf[name] > 1 ? 1 : "any",
      required: false,
    });
    this.learning = el(
      "div",
      {},
      el("label", { class: "field" }, "Learner", this.menu),
      Object.entries(SETTINGS).map(([name, text]) => this.field(name, text, limits(name))),
      this.field("steps", "Steps", { min: 1, max: first.maxSteps, step: 1 }),
      this.field("seed", "Seed", { min: 0, step: 1 }),
      button("Train", this.on.train, { id: "train" }),
    );
    return this.learning;
  }

  /** A number box, with a slider if `reach` is given. */
  field(name, text, limits = {}, reach = null) {
    // On the way to a refused 70, the box holds a good 7, which must not stay.
    let before;
    const onfocus = () => {
      before = this.values[name];
    };
    const oninput = ({ target }) => {
      for (const input of [box, slider]) if (input && input !== target) input.value = target.value;
      const typed = box.value === "" ? null : Number(box.value);
      this.values[name] = box.validity.valid ? typed : before;
      this.on.change(name);
    };
    // A browser may drop a decimal comma, and so read -0,5 as -5.
    const onkeydown = (event) => {
      if (event.key !== "," || limits.step === 1) return;
      event.preventDefault();
      document.execCommand("insertText", false, ".");
    };
    // The browser must not put back what the boxes held: the address says that.
    const shared = { oninput, onfocus, autocomplete: "off" };
    const usual = { type: "number", step: "any", min: -LARGEST, max: LARGEST, required: true };
    const box = el("input", { ...usual, id: name, ...limits, ...shared, onkeydown });
    const range = reach && { type: "range", min: reach[0], max: reach[1], step: 0.01 };
    const named = { id: `${name}-slider`, "aria-label": `${text} slider` };
    const slider = reach && el("input", { ...range, ...named, ...shared });
    const element = el("div", { class: "field" }, el("label", { for: name }, text), box, slider);
    this.boxes[name] = { box, slider, element, text, limits };
    return element;
  }

  /** Show `given`, of texts by name, with the usual value for any that is missing or not allowed. */
  fill(given) {
    for (const [name, { box, slider }] of Object.entries(this.boxes)) {
      box.value = given.get(name) ?? "";
      if (!box.value || !box.validity.valid) box.value = this.usual[name] ?? "";
      this.values[name] = box.value === "" ? null : Number(box.value);
      if (slider) slider.value = box.value;
    }
    for (const [name, known] of Object.entries({ mode: MODES, learner: this.learners }))
      this.values[name] = Object.hasOwn(known, given.get(name))
        ? given.get(name)
        : this.usual[name];
    this.arrange();
  }

  choose(name, value) {
    this.values[name] = value;
    this.arrange();
    this.on.change(name);
  }

  arrange() {
    const { mode, learner } = this.values;
    const { settings } = this.learners[learner];
    this.modes.select(mode);
    this.menu.value = learner;
    this.learning.hidden = mode !== "learn";
    for (const name of Object.keys(SETTINGS)) {
      this.boxes[name].element.hidden = !(name in settings);
      this.boxes[name].box.placeholder = settings[name] ?? "auto";
    }
  }

  /** The learner's class, and those of its settings that were given. */
  get learner() {
    const { className, settings } = this.learners[this.values.learner];
    const given = Object.keys(SETTINGS).filter(
      (name) => name in settings && this.values[name] !== null,
    );
    return {
      className,
      settings: Object.fromEntries(given.map((name) => [name, this.values[name]])),
    };
  }

  /** What is wrong with the first box in view that holds no usable number, if any. */
  get fault() {
    const wrong = Object.values(this.boxes).find(
      ({ box }) => !box.validity.valid && !box.closest("[hidden]"),
    );
    if (!wrong) return null;
    const { min, max, step } = wrong.limits;
    const range = max ? ` from ${min} to ${max.toLocaleString("en")}` : "";
    return `${wrong.text} needs a ${step === 1 ? "whole " : ""}number${range}.`;
  }

  useTool(tool) {
    this.tool = tool;
    this.tools.select(tool);
    this.on.tool();
  }

  /** On the map, a tool's first letter chooses it, and Escape goes to its button. */
  press(key) {
    const tool = Object.keys(TOOLS).find((each) => TOOLS[each][0] === key.toUpperCase());
    if (tool) this.useTool(tool);
    else if (key === "Escape") this.tools.querySelector('[aria-pressed="true"]').focus();
  }
}
