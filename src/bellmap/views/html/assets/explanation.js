// One state explained: each action's outcomes, its Bellman sum in numbers, and the path onwards.

import { el } from "bellmap/dom.js";
import { number, percent } from "bellmap/format.js";
import { pairsOf, pathFrom, stateName } from "bellmap/unpack.js";

const MOST_ACTIONS = 60;
const MOST_OUTCOMES = 8;
const MOST_STEPS = 24;

export function explanation(scene, frame, state) {
  const title = el("h2", {}, `State ${stateName(scene, state)}`);
  if (frame.played[state] < 0)
    return [title, el("p", {}, "The episode is over here, so it is worth 0.")];
  const isPlayed = (pair) => frame.action[pair] === frame.played[state];
  const pairs = pairsOf(frame, state);
  const listed = pairs.length > 6 ? pairs.toSorted((a, b) => isPlayed(b) - isPlayed(a)) : pairs;
  return [
    title,
    el("p", { id: "value" }, ...summary(scene, frame, state)),
    el(
      "p",
      { class: "muted" },
      scene.model
        ? formula(scene, frame)
        : "This page does not hold the outcomes: the model was not at hand, or is too large.",
    ),
    ...listed
      .slice(0, MOST_ACTIONS)
      .map((pair) => actionBox(scene, frame, state, pair, pairs.length <= 4 || isPlayed(pair))),
    pairs.length > MOST_ACTIONS
      ? el("p", { class: "muted" }, `and ${pairs.length - MOST_ACTIONS} more actions`)
      : "",
    frame.onward ? pathLine(scene, frame, state) : "",
  ];
}

function summary(scene, frame, state) {
  const noun = frame.gain ? "Bias" : scene.minimize ? "Cost" : "Value";
  const parts = [`${noun} `, el("b", {}, number(frame.V[state], 6))];
  if (frame.gain) parts.push(`, gain ${number(frame.gain[state], 6)}`);
  if (scene.truth && scene.truth !== frame)
    parts.push(`; the optimum is ${number(scene.truth.V[state], 6)}`);
  if (!frame.visited[state]) parts.push(". Never visited, so this is only a first guess");
  else if (frame.visits) parts.push(`. Visited ${frame.visits[state].toLocaleString("en")} times`);
  parts.push(".");
  const fault = scene.faults?.[state] ? `: ${scene.faults[state]}` : "";
  if (frame.wrong?.[state])
    parts.push(" ", el("b", { class: "wrong" }, `It chooses a worse action${fault}.`));
  return parts;
}

function formula(scene, frame) {
  const next = frame.later ? "next stage’s value" : "next value";
  const sum = `the sum of chance × (${scene.minimize ? "cost" : "reward"} + gamma × ${next})`;
  if (scene.learned)
    return `Beside each action is its Q-value. Below it is ${sum}, which learning moves it towards.`;
  return `An action’s Q-value is ${sum}${frame.gain ? ", less the gain" : ""}.`;
}

function pairWith(part, state, action) {
  return pairsOf(part, state).find((pair) => part.action[pair] === action);
}

function actionBox(scene, frame, state, pair, open) {
  const action = frame.action[pair];
  const played = action === frame.played[state];
  const isOptimal = scene.optimal?.best[pairWith(scene.optimal, state, action)];
  const share = frame.weights?.[pair] > 0 && `played ${percent(frame.weights[pair])}`;
  const tags = [
    share || (played ? "played" : frame.best[pair] && "tied"),
    isOptimal && "optimal",
  ].filter(Boolean);
  const sum = scene.model && bellmanSum(scene, frame, state, pairWith(scene.model, state, action));
  return el(
    "details",
    { class: `action${played ? " played" : ""}`, open },
    el(
      "summary",
      {},
      el("h3", {}, scene.actions[action]),
      tags.map((tag) => el("span", { class: "tag" }, tag)),
      el("span", { class: "q" }, frame.Q ? number(frame.Q[pair], 6) : ""),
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
    const text = `${number(chance, 3)}×(${number(reward)}${ends ? ", ends" : ` + ${gamma}×${number(future)}`})`;
    terms.push({
      name: `→\u00a0${stateName(scene, next)}`,
      text,
      chance,
      part: chance * (reward + gamma * future),
    });
  }
  const total = (some) => some.reduce((sum, term) => sum + term.part, 0);
  const rest = terms.sort((a, b) => b.chance - a.chance).splice(MOST_OUTCOMES);
  if (rest.length) terms.push({ name: `${rest.length} more`, text: "", part: total(rest) });
  if (frame.gain) terms.push({ name: "less the gain", text: "", part: -frame.gain[state] });
  const row = ({ name, text, part }, digits) =>
    el(
      "tr",
      {},
      el("td", { class: "text" }, name),
      el("td", {}, text),
      el("td", {}, number(part, digits)),
    );
  return el(
    "table",
    {},
    el(
      "tbody",
      {},
      terms.map((term) => row(term, 4)),
    ),
    el("tfoot", {}, row({ name: "sum", text: "", part: total(terms) }, 6)),
  );
}

function pathLine(scene, frame, state) {
  const { states, loops } = pathFrom(frame, state);
  const names = states.slice(0, MOST_STEPS).map((each) => stateName(scene, each));
  const more = states.length > MOST_STEPS ? ` … (${states.length - 1} steps)` : "";
  return el(
    "p",
    { id: "path" },
    el("b", {}, "Likeliest path: "),
    names.join(" → "),
    more,
    loops ? ", and round again" : "",
  );
}
