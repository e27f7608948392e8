// The playground's form. `values` always holds what it shows.

import { button, choices, el } from "bellmap/dom.js";

const TOOLS = {
  "#": "Wall",
  H: "Hole",
  G: "Goal",
  S: "Start",
  reward: "Reward",
  ".": "Erase",
  pick: "Inspect",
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

export class Controls {
  /** `on` has the handlers `change`, `resize`, `train`, `download` and `copy`. */
  constructor(first, [rows, cols], on) {
    this.values = {
      ...first.world,
      rows,
      cols,
      tool: "#",
      reward: -1,
      mode: "optimal",
      learner: "q-learning",
      steps: 200000,
      seed: 0,
    };
    this.learners = first.learners;
    const side = { min: 1, max: first.maxSide, step: 1 };
    this.settings = Object.entries(SETTINGS).map(([name, text]) => [
      name,
      this.field(name, text, { min: 0, placeholder: "auto" }),
    ]);
    const onchange = (event) => this.useLearner(event.target.value);
    const menu = el(
      "select",
      { id: "learner", onchange },
      Object.keys(first.learners).map((name) => el("option", {}, name)),
    );
    this.learning = el(
      "div",
      { hidden: true },
      el("label", { class: "field" }, "Learner", menu),
      this.settings.map(([, field]) => field),
      this.field("steps", "Steps", { min: 1, max: first.maxSteps }),
      this.field("seed", "Seed", { min: 0, step: 1 }),
      button("Train", on.train, { id: "train" }),
    );
    this.rewardField = this.field("reward", "Reward to paint", {});
    this.recipe = el("pre", { id: "recipe", tabindex: 0 });
    const useTool = (tool) => {
      this.values.tool = tool;
      this.rewardField.hidden = tool !== "reward";
    };
    const useMode = (mode) => {
      this.values.mode = mode;
      this.learning.hidden = mode !== "learn";
      on.train();
    };
    const card = (title, ...parts) =>
      el("section", { class: "card" }, el("h2", {}, title), ...parts);
    this.element = el(
      "div",
      { class: "stack controls" },
      card(
        "Paint",
        choices("Tool", TOOLS, "#", useTool),
        this.rewardField,
        this.field("rows", "Rows", side, on.resize),
        this.field("cols", "Columns", side, on.resize),
      ),
      card("Watch", choices("Mode", MODES, "optimal", useMode), this.learning),
      card(
        "World",
        this.field("gamma", "Gamma", { min: 0, max: 1 }, on.change, [0, 1]),
        this.field("slip", "Slip", { min: 0, max: 1 }, on.change, [0, 1]),
        this.field("step_reward", "Step reward", {}, on.change, [-1, 1]),
        this.field("goal_reward", "Goal reward", {}, on.change),
        this.field("hole_reward", "Hole reward", {}, on.change),
      ),
      card(
        "Take it with you",
        el(
          "div",
          { class: "choices" },
          button("Download map", on.download),
          button("Copy command", () => on.copy("command")),
          button("Copy Python", () => on.copy("python")),
        ),
        this.recipe,
      ),
    );
    useTool("#");
    this.useLearner("q-learning");
  }

  /** A number box, with a slider if `reach` is given. An empty box stands for null. */
  field(name, text, limits, onChange = () => {}, reach = null) {
    const oninput = ({ target }) => {
      this.values[name] = target.value === "" ? null : Number(target.value);
      for (const input of inputs) if (input !== target) input.value = target.value;
      onChange();
    };
    const value = this.values[name];
    const inputs = [
      el("input", { type: "number", id: name, step: "any", ...limits, value, oninput }),
    ];
    if (reach) {
      inputs.push(
        el("input", {
          type: "range",
          id: `${name}-slider`,
          min: reach[0],
          max: reach[1],
          step: 0.01,
          value,
          "aria-label": `${text} slider`,
          oninput,
        }),
      );
    }
    return el("div", { class: "field" }, el("label", { for: name }, text), inputs);
  }

  useLearner(name) {
    this.values.learner = name;
    for (const [setting, field] of this.settings) {
      field.hidden = !(setting in this.learners[name]);
      field.querySelector("input").placeholder = this.learners[name][setting] ?? "auto";
    }
  }
}
