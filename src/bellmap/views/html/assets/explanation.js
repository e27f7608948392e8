// One state explained: each action's outcomes, its Bellman sum in numbers, and the path onwards.

import { el } from "bellmap/dom.js";
import { number, percent } from "bellmap/format.js";
import { pairsOf, pathFrom, stateName } from "bellmap/unpack.js";

const MOST_ACTIONS = 60;
const MOST_OUTCOMES = 8;
const MOST_STEPS = 24;
const LONG_NAME = 24;

export function explanation(scene, frame, state) {
  const title = el("h2", {}, `State ${stateName(scene, state)}`);
  if (frame.played[state] < 0)
    return [title, el("p", {}, "The episode is over here, so it is worth 0.")];
  const isPlayed = (pair) => frame.action[pair] === frame.played[state];
  // A worse action looks best by the values that led to it, so only the true ones explain it.
  const judge = frame.wrong?.[state] && scene.optimal?.Q ? scene.optimal : frame;
  const isFirstStage = frame.later && frame === scene.final;
  const isBest = (pair) => scene.optimal?.best[pairWith(scene.optimal, state, frame.action[pair])];
  const rank = (pair) => 2 * isPlayed(pair) + Boolean(isBest(pair));
  const pairs = pairsOf(frame, state);
  const listed = pairs.length > 6 ? pairs.toSorted((a, b) => rank(b) - rank(a)) : pairs;
  const box = (pair) =>
    actionBox(scene, frame, judge, state, pair, pairs.length <= 4 || rank(pair) > 0);
  return [
    title,
    el("p", { id: "value" }, ...summary(scene, frame, state)),
    scene.remark ? el("p", { class: "muted" }, scene.remark) : "",
    isFirstStage ? el("p", { id: "stage" }, "At stage 0, the first decision:") : "",
    ...listed.slice(0, MOST_ACTIONS).map(box),
    pairs.length > MOST_ACTIONS
      ? el("p", { class: "muted" }, `and ${pairs.length - MOST_ACTIONS} more actions`)
      : "",
    el("p", { class: "muted", id: "formula" }, formula(scene, frame, judge)),
    pathLine(scene, frame, state),
  ];
}

function mistake(scene, frame, state) {
  const { optimal, faults } = scene;
  if (faults?.[state]) return `It chooses a worse action: ${faults[state]}.`;
  const played = optimal.Q?.[pairWith(optimal, state, frame.played[state])];
  const regret = frame.regret?.[state] ?? Math.abs(optimal.V[state] - played);
  const best = scene.actions[optimal.played[state]];
  const each = regret > 0 ? ` That loses ${number(regret, 3)} each time` : "";
  const whole = each && frame.loss ? `, and ${number(frame.loss[state], 3)} in all` : "";
  return `It chooses a worse action: the best is ${best}.${each}${whole}${each && "."}`;
}

function summary(scene, frame, state) {
  const noun = frame.gain ? "Bias" : scene.minimize ? "Cost" : "Value";
  const parts = [`${noun} `, el("b", {}, number(frame.V[state], 6))];
  if (frame.gain) parts.push(`, gain ${number(frame.gain[state], 6)}`);
  const { truth } = scene;
  if (scene.learned && frame.trueWorth)
    parts.push(` as learned; the policy really gives ${number(frame.trueWorth[state], 6)}`);
  if (truth && truth !== frame) {
    const best = number((truth.gain ?? truth.V)[state], 6);
    parts.push(`; the optimum is ${best}${truth.gain ? " a step" : ""}`);
  }
  if (!frame.visited[state]) parts.push(". Never visited, so this is only a first guess");
  else if (frame.visits) parts.push(`. Visited ${frame.visits[state].toLocaleString("en")} times`);
  parts.push(".");
  if (frame.wrong?.[state])
    parts.push(" ", el("b", { class: "wrong" }, mistake(scene, frame, state)));
  return parts;
}

function formula(scene, frame, judge) {
  const whose =
    judge === frame
      ? ""
      : "Beside each action is its true Q-value, under the best play afterwards. ";
  if (!scene.model)
    return `${whose}This page does not hold the outcomes: the model was not at hand, or is too large.`;
  const next = `next ${frame.later ? "stage’s " : ""}${scene.minimize ? "cost" : "value"}`;
  const sum = `the sum of chance × (${scene.minimize ? "cost" : "reward"} + gamma × ${next})`;
  if (scene.learned && !whose)
    return `Beside each action is its learned Q-value. Below it is ${sum}, which learning moves it towards.`;
  const step = frame.following?.startsWith("sweep")
    ? `, so the best of them is the value at ${frame.following}`
    : `, and choose the action for ${frame.following}`;
  const when = frame.following ? ` These sums use the values of ${frame.caption}${step}.` : "";
  const own = scene.optimal && !whose ? " These assume this policy afterwards, not the best." : "";
  return `${whose}An action’s Q-value is ${sum}${judge.gain ? ", less the gain" : ""}.${when}${own}`;
}

function pairWith(part, state, action) {
  return pairsOf(part, state).find((pair) => part.action[pair] === action);
}

function actionBox(scene, frame, judge, state, pair, open) {
  const action = frame.action[pair];
  const played = action === frame.played[state];
  const isOptimal = scene.optimal?.best[pairWith(scene.optimal, state, action)];
  const share = frame.weights?.[pair] > 0 && `played ${percent(frame.weights[pair])}`;
  const tags = [
    share || (played ? "played" : frame.best[pair] && "tied"),
    isOptimal && "optimal",
    judge !== frame && scene.learned && frame.Q && `learned ${number(frame.Q[pair])}`,
  ].filter(Boolean);
  const sum = scene.model && bellmanSum(scene, judge, state, pairWith(scene.model, state, action));
  return el(
    "details",
    { class: `action${played ? " played" : ""}`, open },
    el(
      "summary",
      {},
      el("h3", {}, scene.actions[action]),
      tags.map((tag) => el("span", { class: "tag" }, tag)),
      el("span", { class: "q" }, judge.Q ? number(judge.Q[pairWith(judge, state, action)], 6) : ""),
    ),
    sum,
  );
}

function bellmanSum(scene, frame, state, pair) {
  const { model, gamma } = scene;
  const terms = [];
  for (let at = model.offsets[pair]; at < model.offsets[pair + 1]; at++) {
    const [next, chance, reward, ends] = [
      state + model.jump[at],
      model.probability[at],
      model.reward[at],
      model.terminated[at],
    ];
    const future = ends ? 0 : (frame.later ?? frame.V)[next];
    const text = `${number(chance, 3)}×(${number(reward)}${ends ? ", ends" : ` + ${number(gamma, 6)}×${number(future)}`})`;
    terms.push({
      name: `→\u00a0${ends && next === state ? "the end" : stateName(scene, next)}`,
      text,
      chance,
      part: chance * (reward + gamma * future),
    });
  }
  const total = (some) => some.reduce((sum, term) => sum + term.part, 0);
  const rest = terms.sort((a, b) => b.chance - a.chance).splice(MOST_OUTCOMES);
  if (rest.length) terms.push({ name: `${rest.length} more`, text: "", part: total(rest) });
  if (frame.gain) terms.push({ name: "less the gain", text: "", part: -frame.gain[state] });
  const [sum, ...parts] = addingUp(terms.map((term) => term.part));
  const row = (name, text, part) =>
    el("tr", {}, el("td", { class: "text" }, name), el("td", {}, text), el("td", {}, part));
  const rows = terms.map(({ name, text }, at) => row(name, text, parts[at]));
  return el("table", {}, el("tbody", {}, rows), el("tfoot", {}, row("sum", "", sum)));
}

/** Write the sum of `parts`, and then each of them, rounded so that they add up as written. */
function addingUp(parts) {
  const size = Math.max(...parts.map(Math.abs));
  let sum = parts.reduce((total, part) => total + part, 0);
  if (!Number.isFinite(size) || size === 0) return [sum, ...parts].map((part) => number(part));
  if (Math.abs(sum) < 1e-12 * size) sum = 0;
  const decimals = Math.max(0, 5 - Math.floor(Math.log10(Math.max(Math.abs(sum), size / 1000))));
  const units = parts.map((part) => Math.round(part * 10 ** decimals));
  const whole = Math.round(sum * 10 ** decimals);
  units[parts.findIndex((part) => Math.abs(part) === size)] += units.reduce(
    (left, each) => left - each,
    whole,
  );
  return [whole, ...units].map((each) => number(each / 10 ** decimals, 10));
}

function pathLine(scene, frame, state) {
  const { states, loops } = pathFrom(frame, state);
  if (states.length < 2) return "";
  const names = states.slice(0, MOST_STEPS).map((each) => stateName(scene, each));
  const more = states.length > MOST_STEPS ? ` … (${states.length - 1} steps)` : "";
  return el(
    "p",
    { id: "path" },
    el("b", {}, "Likeliest path: "),
    names.join(names[0].length > LONG_NAME ? "\n→ " : " → "),
    more,
    loops ? ", and round again" : "",
  );
}
