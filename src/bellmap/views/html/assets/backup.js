/**
 * @file The table that works out one action's Q-value from its outcomes.
 *
 * Each row is a term of the Bellman backup (Sutton and Barto, equation 4.6):
 *
 *     Q(s, a) = sum over s', r of p(s', r | s, a) [r + gamma V(s')]
 *
 * An outcome that ends the episode has no V(s'). Under a horizon, V is the next stage's. Under
 * average reward, V is the bias, and the gain is subtracted from the sum.
 *
 * If steps take time, each has its own discount, and the gain is charged for its mean duration.
 */

import { el } from "bellmap/dom.js";
import { FULL_DIGITS, formatNumber } from "bellmap/format.js";
import { findPair, stateName } from "bellmap/scene.js";

// The likeliest outcomes get a row each, and the rest share one, to keep the table short.
const MAX_OUTCOME_ROWS = 8;
// A sum that is smaller than this share of its largest term is only rounding error.
const ROUNDING_ERROR = 1e-12;
// Where terms nearly cancel, they get the decimals of a sum that is this many times smaller.
const MAX_CANCELLATION = 1000;
// This many digits write a term that is already rounded without rounding it again.
const ALL_DIGITS = 10;
const NO_BREAK_SPACE = "\u00a0";

/** Return the table for an action in a state, from `scene.model` and the values of `frame`. */
export function backupTable(scene, frame, state, action) {
  const outcomes = outcomeTerms(scene, frame, state, action);
  outcomes.sort((first, second) => second.chance - first.chance);
  const terms = outcomes.slice(0, MAX_OUTCOME_ROWS);
  const rest = outcomes.slice(MAX_OUTCOME_ROWS);
  if (rest.length > 0) {
    const value = sumOf(rest.map((term) => term.value));
    terms.push({ name: `${rest.length} more`, working: "", value });
  }
  if (frame.gain) {
    terms.push(gainTerm(scene, frame.gain[state], outcomes));
  }

  const { termTexts, sumText } = formatAddition(terms.map((term) => term.value));
  const rows = terms.map((term, index) => tableRow(term.name, term.working, termTexts[index]));
  return el("table", {}, el("tbody", {}, rows), el("tfoot", {}, tableRow("sum", "", sumText)));
}

/** Return the term that subtracts the gain of one step. */
function gainTerm(scene, gain, outcomes) {
  if (!scene.model.duration) {
    return { name: "less the gain", working: "", value: -gain };
  }
  const time = sumOf(outcomes.map(({ chance, duration }) => chance * duration));
  const working = `${formatNumber(gain)}×${formatNumber(time)}`;
  return { name: "less gain × time", working, value: -gain * time };
}

/** Return `{name, working, chance, duration, value}` for each outcome. `working` spells it out. */
function outcomeTerms(scene, frame, state, action) {
  const { model } = scene;
  const nextValues = frame.later ?? frame.V;
  const pair = findPair(model, state, action);
  const { outcomeOffsets } = model;
  const terms = [];
  for (let outcome = outcomeOffsets[pair]; outcome < outcomeOffsets[pair + 1]; outcome++) {
    const nextState = state + model.jump[outcome];
    const chance = model.probability[outcome];
    const reward = model.reward[outcome];
    const endsEpisode = model.terminated[outcome];
    const nextValue = endsEpisode ? 0 : nextValues[nextState];

    // In continuous time the discount stands outside the brackets, and otherwise inside them.
    const outer = model.wholeDiscount?.[outcome] ?? 1;
    const inner = model.wholeDiscount ? 1 : (model.discount?.[outcome] ?? scene.gamma);
    const outerText = outer === 1 ? "" : `${formatNumber(outer, FULL_DIGITS)}×`;
    const innerText = model.wholeDiscount ? "" : `${formatNumber(inner, FULL_DIGITS)}×`;
    const future = endsEpisode ? ", ends" : ` + ${innerText}${formatNumber(nextValue)}`;
    const endsInPlace = endsEpisode && nextState === state;
    const destination = endsInPlace ? "the end" : stateName(scene, nextState);
    terms.push({
      name: `→${NO_BREAK_SPACE}${destination}`,
      working: `${formatNumber(chance, 3)}×${outerText}(${formatNumber(reward)}${future})`,
      chance,
      duration: model.duration?.[outcome],
      value: chance * outer * (reward + inner * nextValue),
    });
  }
  return terms;
}

function tableRow(name, working, valueText) {
  const nameCell = el("td", { class: "text" }, name);
  return el("tr", {}, nameCell, el("td", {}, working), el("td", {}, valueText));
}

/** Write some terms and their sum, rounded so that they add up as they are written. */
function formatAddition(terms) {
  const largestSize = Math.max(...terms.map(Math.abs));
  let sum = sumOf(terms);
  if (!Number.isFinite(largestSize) || largestSize === 0) {
    return { termTexts: terms.map((term) => formatNumber(term)), sumText: formatNumber(sum) };
  }
  if (Math.abs(sum) < ROUNDING_ERROR * largestSize) {
    sum = 0;
  }

  // Count in units of the last decimal that is written, so that the arithmetic is exact.
  const size = Math.max(Math.abs(sum), largestSize / MAX_CANCELLATION);
  const decimals = Math.max(0, FULL_DIGITS - 1 - Math.floor(Math.log10(size)));
  const unitsInOne = 10 ** decimals;
  const termUnits = terms.map((term) => Math.round(term * unitsInOne));
  const sumUnits = Math.round(sum * unitsInOne);

  // The largest term takes up what rounding has lost, because that changes it least.
  const shortfall = termUnits.reduce((remainder, units) => remainder - units, sumUnits);
  const largestIndex = terms.findIndex((term) => Math.abs(term) === largestSize);
  termUnits[largestIndex] += shortfall;

  const formatUnits = (units) => formatNumber(units / unitsInOne, ALL_DIGITS);
  return { termTexts: termUnits.map(formatUnits), sumText: formatUnits(sumUnits) };
}

function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}
