/** @file The playground's form, and the toolbar above its map. */

import { button, Choices, card, el } from "bellmap/dom.js";
import { NumberField } from "bellmap/field.js";
import { KIND } from "bellmap/sketch.js";

/** The tools that do not paint a kind of cell. Each other tool is named by its `KIND`. */
export const TOOL = { inspect: "pick", reward: "reward" };

// On the map, the first letter of a tool's label chooses it.
const TOOL_LABELS = {
  [TOOL.inspect]: "Inspect",
  [KIND.wall]: "Wall",
  [KIND.hole]: "Hole",
  [KIND.goal]: "Goal",
  [KIND.start]: "Start",
  [TOOL.reward]: "Reward",
  [KIND.free]: "Erase",
};
const MODE_LABELS = {
  optimal: "Optimal",
  "value-iteration": "Value iteration",
  "policy-iteration": "Policy iteration",
  learn: "Learn",
};
const LEARNER_SETTING_LABELS = {
  alpha: "Alpha",
  epsilon: "Epsilon",
  n: "n",
  lam: "Lambda",
  planning_steps: "Planning steps",
};
const LEARNER_SETTINGS = Object.keys(LEARNER_SETTING_LABELS);
const TOUCH_HINT = "To paint a line, drag sideways, or hold and then drag.";
const ZERO_TO_ONE = { min: 0, max: 1 };

/** Return the value that everything in the form starts with, in the order of the page's address. */
function defaultValues(setup) {
  const values = {
    rows: setup.drawing.length,
    cols: setup.drawing[0].length,
    ...setup.world,
    mode: "optimal",
    learner: "q-learning",
    steps: 200_000,
    seed: 0,
  };
  // An empty box leaves the setting to the learner.
  for (const name of LEARNER_SETTINGS) {
    values[name] = null;
  }
  values.reward = -1;
  return values;
}

/** The form, which is `element`, and the map's tools, which are `toolbar`. */
export class Controls {
  /**
   * @param {Setup} setup What the server offers, which playground.js describes.
   * @param {object} handlers The functions to call on input.
   * @param handlers.onChange It takes the name of a value that was changed.
   * @param handlers.onTool It is called when a tool is chosen.
   * @param handlers.onTrain It is called by the Train button.
   * @param handlers.onUndo It is called by the Undo button.
   * @param handlers.onRedo It is called by the Redo button.
   * @param handlers.onClear It is called by the Clear button.
   * @param handlers.onDownload It is called by the Download button.
   * @param handlers.onCopy It takes what to copy, which is "link", "command" or "python".
   */
  constructor(setup, handlers) {
    this.handlers = handlers;
    this.learners = setup.learners;
    this.defaults = defaultValues(setup);
    // These are the form's values by name. For a box in error, it is what the box held before.
    this.values = { ...this.defaults };
    this.fields = {};
    this.tool = TOOL.inspect;

    const cards = [this.buildWatchCard(setup), this.buildWorldCard(setup), this.buildExportCard()];
    this.element = el("div", { class: "stack controls" }, cards);
    this.toolbar = this.buildToolbar();
  }

  buildWatchCard(setup) {
    const chooseMode = (mode) => this.choose("mode", mode);
    this.modeChoices = new Choices("Mode", MODE_LABELS, this.defaults.mode, chooseMode);

    const onchange = (event) => this.choose("learner", event.target.value);
    const options = Object.keys(this.learners).map((name) => el("option", {}, name));
    this.learnerMenu = el("select", { id: "learner", autocomplete: "off", onchange }, options);
    this.learningForm = el("div", { id: "learning" }, [
      el("label", { class: "field" }, "Learner", this.learnerMenu),
      ...LEARNER_SETTINGS.map((name) => this.addLearnerSetting(name, setup.mostOf[name])),
      this.addField("steps", "Steps", { min: 1, max: setup.maxSteps, step: 1 }),
      this.addField("seed", "Seed", { min: 0, step: 1 }),
      button("Train", this.handlers.onTrain, { id: "train" }),
    ]);
    return card("Watch", this.modeChoices.element, this.learningForm);
  }

  buildWorldCard(setup) {
    const sideLimits = { min: 1, max: setup.maxSide, step: 1 };
    return card("World", [
      this.addField("rows", "Rows", sideLimits),
      this.addField("cols", "Columns", sideLimits),
      this.addField("gamma", "Gamma", ZERO_TO_ONE, ZERO_TO_ONE),
      this.addField("slip", "Slip", ZERO_TO_ONE, ZERO_TO_ONE),
      this.addField("step_reward", "Step reward", {}, { min: -1, max: 1 }),
      this.addField("goal_reward", "Goal reward"),
      this.addField("hole_reward", "Hole reward"),
      this.addField("reward", "Reward to paint"),
    ]);
  }

  buildExportCard() {
    const { onDownload, onCopy } = this.handlers;
    const buttons = el("div", { class: "choices" }, [
      button("Download map", onDownload),
      button("Copy link", () => onCopy("link")),
      button("Copy command", () => onCopy("command")),
      button("Copy Python", () => onCopy("python")),
    ]);
    this.recipeBox = el("pre", { id: "recipe", tabindex: 0 });
    return card("Take it with you", buttons, this.recipeBox);
  }

  buildToolbar() {
    this.toolChoices = new Choices("Tool", TOOL_LABELS, this.tool, (tool) => this.useTool(tool));
    for (const toolButton of this.toolChoices.buttons) {
      toolButton.title = `Key: ${shortcutOf(toolButton.value)}`;
    }
    this.undoButton = button("Undo", this.handlers.onUndo);
    this.redoButton = button("Redo", this.handlers.onRedo);
    const clearButton = button("Clear", this.handlers.onClear);
    const edits = el("div", { class: "choices" }, this.undoButton, this.redoButton, clearButton);
    const hint = el("span", { class: "muted touch-hint" }, TOUCH_HINT);
    return el("div", { class: "row toolbar" }, edits, hint, this.toolChoices.element);
  }

  /** Make the `NumberField` for a named value, and return its element. */
  addField(name, label, limits, sliderRange) {
    const onInput = () => {
      this.values[name] = this.fields[name].value;
      this.handlers.onChange(name);
    };
    this.fields[name] = new NumberField({ name, label, limits, sliderRange, onInput });
    return this.fields[name].element;
  }

  addLearnerSetting(name, max) {
    // The settings that can pass 1 are counts of steps, and the others are rates.
    const isCount = max > 1;
    const min = name === "n" ? 1 : 0;
    const limits = { min, max, step: isCount ? 1 : "any", required: false };
    return this.addField(name, LEARNER_SETTING_LABELS[name], limits);
  }

  /** The map's size, as `{rows, cols}`. */
  get size() {
    return { rows: this.values.rows, cols: this.values.cols };
  }

  /** The chosen learner's class, and those of its settings whose boxes are not empty. */
  get learner() {
    const { className, settings: defaults } = this.learners[this.values.learner];
    const settings = {};
    for (const name of LEARNER_SETTINGS) {
      if (name in defaults && this.values[name] !== null) {
        settings[name] = this.values[name];
      }
    }
    return { className, settings };
  }

  /** What is wrong with the first box in view that holds no usable number, or null. */
  get error() {
    const wrongField = Object.values(this.fields).find((field) => field.showsError);
    return wrongField ? wrongField.requirement : null;
  }

  /** Fill the form from `URLSearchParams`. A missing or refused value gets its default. */
  fill(parameters) {
    for (const [name, field] of Object.entries(this.fields)) {
      field.fill(parameters.get(name), this.defaults[name]);
      this.values[name] = field.value;
    }
    const mode = parameters.get("mode");
    const learner = parameters.get("learner");
    this.values.mode = Object.hasOwn(MODE_LABELS, mode) ? mode : this.defaults.mode;
    this.values.learner = Object.hasOwn(this.learners, learner) ? learner : this.defaults.learner;
    this.showModeAndLearner();
  }

  /** Set "mode" or "learner" to what the user chose. */
  choose(name, value) {
    this.values[name] = value;
    this.showModeAndLearner();
    this.handlers.onChange(name);
  }

  /** Mark the chosen mode and learner, and show only the boxes that apply to them. */
  showModeAndLearner() {
    const { mode, learner } = this.values;
    const defaults = this.learners[learner].settings;
    this.modeChoices.select(mode);
    this.learnerMenu.value = learner;
    this.learningForm.hidden = mode !== "learn";
    for (const name of LEARNER_SETTINGS) {
      const field = this.fields[name];
      field.element.hidden = !(name in defaults);
      field.box.placeholder = defaults[name] ?? "auto";
    }
  }

  useTool(tool) {
    this.tool = tool;
    this.toolChoices.select(tool);
    this.toolbar.classList.toggle("painting", tool !== TOOL.inspect);
    this.handlers.onTool();
  }

  /** Handle a key on the map. A tool's letter chooses it, and Escape goes to the tool's button. */
  handleMapKey(key) {
    const tool = Object.keys(TOOL_LABELS).find((name) => shortcutOf(name) === key.toUpperCase());
    if (tool) {
      this.useTool(tool);
    } else if (key === "Escape") {
      this.toolChoices.buttonFor(this.tool).focus();
    }
  }
}

function shortcutOf(tool) {
  return TOOL_LABELS[tool][0];
}
