/**
 * @file The explanation of one state: its value, each action's Q-value, and the path onwards.
 *
 * Two frames take part. `frame` is the moment on the timeline, and `qFrame` gives the Q-values.
 * They are the same frame, except in a state that plays a worse action. That action looks best by
 * the values that led to it, so only the optimal frame's Q-values can explain the mistake.
 */

import { backupTable } from "bellmap/backup.js";
import { el, remark } from "bellmap/dom.js";
import { FULL_DIGITS, formatNumber, formatPercent } from "bellmap/format.js";
import { findPair, isAbsent, pairsOf, pathFrom, stateName, valueNoun } from "bellmap/scene.js";

// These limits keep the explanation short enough to read. With more actions than the first, only
// the played and the optimal ones start open, and with more than the second, they also come first.
const MAX_OPEN_ACTIONS = 4;
const MAX_UNSORTED_ACTIONS = 6;
const MAX_LISTED_ACTIONS = 60;
const MAX_PATH_STATES = 24;
// States whose names are longer than this get a line each in the path.
const MAX_INLINE_NAME_LENGTH = 24;
const LOSS_DIGITS = 3;

const PRIORITY = { other: 0, optimal: 1, played: 2, playedAndOptimal: 3 };

/** Return the elements that explain a state in a frame. */
export function explainState(scene, frame, state) {
  const title = el("h2", {}, `State ${stateName(scene, state)}`);
  if (isAbsent(frame, state)) {
    return [title, el("p", {}, "The model has no such state at this stage.")];
  }
  if (frame.played[state] < 0) {
    return [title, el("p", {}, "The episode is over here, so it is worth 0.")];
  }
  const needsTrueQ = frame.wrong?.[state] && scene.optimal?.Q;
  const qFrame = needsTrueQ ? scene.optimal : frame;

  const elements = [title, valueParagraph(scene, frame, state)];
  if (scene.isEstimate) {
    return elements;
  }
  if (scene.remark) {
    elements.push(remark(scene.remark));
  }
  if (frame.stage) {
    const text = `At stage ${frame.stage[state]}, the earliest at which the run visited it:`;
    elements.push(el("p", { id: "stage" }, text));
  } else if (scene.stageRows) {
    elements.push(el("p", { id: "stage" }, `At ${frame.caption}:`));
  } else if (frame.later && frame === scene.final) {
    elements.push(el("p", { id: "stage" }, "At stage 0, the first decision:"));
  }
  elements.push(...actionBoxes(scene, frame, qFrame, state));
  elements.push(el("p", { class: "muted", id: "formula" }, formulaText(scene, frame, qFrame)));
  const path = pathFrom(frame, state);
  if (path.states.length > 1) {
    elements.push(pathParagraph(scene, path));
  }
  return elements;
}

function formatValue(value) {
  return formatNumber(value, FULL_DIGITS);
}

/** Return the paragraph that gives a state's value, and what else is known about it. */
function valueParagraph(scene, frame, state) {
  const { optimum } = scene;
  const parts = [`${valueLabel(scene, frame)} `, el("b", {}, formatValue(frame.V[state]))];
  if (frame.gain) {
    parts.push(`, gain ${formatValue(frame.gain[state])} ${scene.period}`);
  }
  if (scene.learned && frame.trueWorth) {
    parts.push(` as learned; the policy really gives ${formatValue(frame.trueWorth[state])}`);
  }
  if (optimum && optimum !== frame) {
    if (optimum.gain) {
      parts.push(`; the optimum is ${formatValue(optimum.gain[state])} ${scene.period}`);
    } else {
      const name = scene.isEstimate ? `true ${valueNoun(scene)}` : "optimum";
      parts.push(`; the ${name} is ${formatValue(optimum.V[state])}`);
    }
  }
  if (!frame.visited[state]) {
    parts.push(". Never visited, so this is only a first guess");
  } else if (frame.visits) {
    parts.push(`. Visited ${frame.visits[state].toLocaleString("en")} times`);
  }
  parts.push(".");
  if (frame.wrong?.[state]) {
    parts.push(" ", el("b", { class: "wrong" }, mistakeText(scene, frame, state)));
  }
  return el("p", { id: "value" }, parts);
}

function valueLabel(scene, frame) {
  if (frame.gain) {
    return "Bias";
  }
  return scene.minimize ? "Cost" : "Value";
}

/** Return the sentences that name the best action, and say what playing another one loses. */
function mistakeText(scene, frame, state) {
  const { optimal, faults } = scene;
  if (faults?.[state]) {
    return `It chooses a worse action: ${faults[state]}.`;
  }
  if (frame.circling?.[state]) {
    return circlingText(scene, frame, state);
  }
  const mistake = `It chooses a worse action: the best is ${scene.actions[optimal.played[state]]}.`;
  const playedQ = optimal.Q?.[findPair(optimal, state, frame.played[state])];
  const regret = frame.regret?.[state] ?? Math.abs(optimal.V[state] - playedQ);
  if (Number.isNaN(regret) || regret <= 0) {
    return mistake;
  }
  let loss = `${formatNumber(regret, LOSS_DIGITS)} each time`;
  if (frame.loss) {
    loss += `, and ${formatNumber(frame.loss[state], LOSS_DIGITS)} in all`;
  }
  return `${mistake} That loses ${loss}.`;
}

/** Return the sentences for a state whose action ties with the best, but leads into a loop. */
function circlingText(scene, frame, state) {
  const best = scene.actions[scene.optimal.played[state]];
  const text =
    `It circles. For one step its action is as good as ${best}, but the policy then goes round ` +
    "a loop for ever, and never collects what this state is worth.";
  if (!frame.loss?.[state]) {
    return text;
  }
  return `${text} Its part of the loss is ${formatNumber(frame.loss[state], LOSS_DIGITS)}.`;
}

/** Return a box for each of a state's actions, and a remark if some are left out. */
function actionBoxes(scene, frame, qFrame, state) {
  const pairs = pairsOf(frame, state);
  const priority = (pair) => priorityOf(scene, frame, state, frame.action[pair]);
  if (pairs.length > MAX_UNSORTED_ACTIONS) {
    pairs.sort((first, second) => priority(second) - priority(first));
  }
  const boxes = pairs.slice(0, MAX_LISTED_ACTIONS).map((pair) => {
    const isOpen = pairs.length <= MAX_OPEN_ACTIONS || priority(pair) !== PRIORITY.other;
    return actionBox(scene, frame, qFrame, state, pair, isOpen);
  });
  if (pairs.length > MAX_LISTED_ACTIONS) {
    boxes.push(remark(`and ${pairs.length - MAX_LISTED_ACTIONS} more actions`));
  }
  return boxes;
}

function priorityOf(scene, frame, state, action) {
  const isOptimal = isKnownOptimal(scene, state, action);
  if (action === frame.played[state]) {
    return isOptimal ? PRIORITY.playedAndOptimal : PRIORITY.played;
  }
  return isOptimal ? PRIORITY.optimal : PRIORITY.other;
}

/** Return whether the scene has an optimal frame beside its result, in which an action is best. */
function isKnownOptimal({ optimal }, state, action) {
  if (!optimal) {
    return false;
  }
  return Boolean(optimal.best[findPair(optimal, state, action)]);
}

/** Return the box of one pair of `frame`, with its Q-value above the backup that gives it. */
function actionBox(scene, frame, qFrame, state, pair, isOpen) {
  const action = frame.action[pair];
  const name = el("h3", {}, scene.actions[action]);
  const tagTexts = actionTags(scene, frame, qFrame, state, pair);
  const tags = tagTexts.map((text) => el("span", { class: "tag" }, text));
  const qText = qFrame.Q ? formatValue(qFrame.Q[findPair(qFrame, state, action)]) : "";
  const summary = el("summary", {}, name, tags, el("span", { class: "q" }, qText));
  const backup = scene.model ? backupTable(scene, qFrame, state, action) : null;
  const className = action === frame.played[state] ? "action played" : "action";
  return el("details", { class: className, open: isOpen }, summary, backup);
}

function actionTags(scene, frame, qFrame, state, pair) {
  const action = frame.action[pair];
  const tags = [];
  if (frame.weights?.[pair] > 0) {
    tags.push(`played ${formatPercent(frame.weights[pair])}`);
  } else if (action === frame.played[state]) {
    tags.push("played");
  } else if (frame.best[pair]) {
    tags.push("tied");
  }
  const isPlayed = action === frame.played[state] || frame.weights?.[pair] > 0;
  if (isPlayed && frame.circling?.[state]) {
    tags.push("circles");
  } else if (isKnownOptimal(scene, state, action)) {
    tags.push("optimal");
  }
  if (qFrame !== frame && scene.learned && frame.Q) {
    tags.push(`learned ${formatNumber(frame.Q[pair])}`);
  }
  return tags;
}

/** Return the sentences that say what the numbers in the actions' boxes are. */
function formulaText(scene, frame, qFrame) {
  const showsTrueQ = qFrame !== frame;
  const sentences = [];
  if (showsTrueQ) {
    sentences.push("Beside each action is its true Q-value, under the best play afterwards.");
  }
  if (scene.final.stage) {
    return sentences.join(" ");
  }
  if (!scene.model) {
    sentences.push(
      "This page does not hold the outcomes: the model was not at hand, or is too large.",
    );
    return sentences.join(" ");
  }

  const backup = backupInWords(scene, frame);
  if (scene.learned && !showsTrueQ) {
    sentences.push("Beside each action is its learned Q-value.");
    sentences.push(`Below it is ${backup}, which learning moves it towards.`);
    return sentences.join(" ");
  }

  const lessGain = qFrame.gain ? ", less the gain" : "";
  const forTime = qFrame.gain && scene.model.duration ? " × the mean time to the next state" : "";
  sentences.push(`An action’s Q-value is ${backup}${lessGain}${forTime}.`);
  if (scene.model.wholeDiscount) {
    sentences.push(continuousTimeText(scene));
  }
  if (frame.following) {
    sentences.push(frame.following);
  }
  if (scene.optimal && !showsTrueQ) {
    sentences.push("These assume this policy afterwards, not the best.");
  }
  return sentences.join(" ");
}

function backupInWords(scene, frame) {
  const reward = scene.minimize ? "cost" : "reward";
  const next = frame.later ? "next stage’s" : "next";
  const later = `${next} ${valueNoun(scene)}`;
  if (scene.model.wholeDiscount) {
    const discount = scene.gamma < 1 ? " × discount" : "";
    return `the sum of chance${discount} × (${reward} + ${later})`;
  }
  const discount = scene.model.discount && scene.gamma < 1 ? "gamma^duration" : "gamma";
  return `the sum of chance × (${reward} + ${discount} × ${later})`;
}

/** Return the sentences that say how rates become the numbers in a backup. */
function continuousTimeText(scene) {
  const reward = scene.minimize ? "cost" : "reward";
  const chance = "An event’s chance is its share of the total rate";
  const text = `${chance}, and its ${reward} includes what is paid while waiting for it.`;
  if (scene.gamma === 1) {
    return text;
  }
  return `${text} The discount is total rate / (total rate − ln gamma).`;
}

function pathParagraph(scene, { states, loops }) {
  const names = states.slice(0, MAX_PATH_STATES).map((state) => stateName(scene, state));
  const separator = names[0].length > MAX_INLINE_NAME_LENGTH ? "\n→ " : " → ";
  const parts = [el("b", {}, "Likeliest path: "), names.join(separator)];
  if (states.length > MAX_PATH_STATES) {
    parts.push(` … (${states.length - 1} steps)`);
  }
  if (loops) {
    parts.push(", and round again");
  }
  return el("p", { id: "path" }, parts);
}
