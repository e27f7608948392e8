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
import { FULL_DIGITS, formatNumber, withoutNoise } from "bellmap/format.js";
import { findPair, stateName } from "bellmap/scene.js";

// The likeliest outcomes get a row each, and the rest share one, to keep the table short.
const MAX_OUTCOME_ROWS = 8;
// A sum that is smaller than this share of its largest term is only rounding error.
const ROUNDING_ERROR = 1e-12;
// Where terms nearly cancel, they get the decimals of a sum that is this many times smaller.
const MAX_CANCELLATION = 1000;
// This many digits write a term that is already rounded without rounding it again.
const ALL_DIGITS = 10;
// A chance such as 1/3 is written as a fraction, if its denominator is at most this.
const MAX_DENOMINATOR = 100;
const NO_BREAK_SPACE = "\u00a0";

/**
 * @typedef {object} Term One row of the table.
 * @property {string} name What it stands for.
 * @property {number} value What it adds to the sum.
 * @property {(digits: number) => {text: string, value: number}} [working] It spells the term out
 *   with numbers of so many digits, and gives what those numbers come to.
 */

/** Return the table for an action in a state, from `scene.model` and the values of `frame`. */
export function backupTable(scene, frame, state, action) {
  const outcomes = outcomeTerms(scene, frame, state, action);
  outcomes.sort((first, second) => second.chance - first.chance);
  const terms = outcomes.slice(0, MAX_OUTCOME_ROWS);
  const rest = outcomes.slice(MAX_OUTCOME_ROWS);
  if (rest.length > 0) {
    const value = sumOf(rest.map((term) => term.value));
    terms.push({ name: `${rest.length} more`, value });
  }
  if (frame.gain) {
    terms.push(gainTerm(scene, frame.gain[state], outcomes));
  }

  const { termTexts, sumText, unit } = formatAddition(terms.map((term) => term.value));
  const rows = terms.map((term, index) => {
    return tableRow(term.name, workingText(term, unit), termTexts[index]);
  });
  return el("table", {}, el("tbody", {}, rows), el("tfoot", {}, tableRow("sum", "", sumText)));
}

/** Spell a term out, with more than the usual digits if it takes more to give it to the `unit`. */
function workingText({ working, value }, unit) {
  if (!working) {
    return "";
  }
  let digits = FULL_DIGITS;
  while (digits < ALL_DIGITS && Math.abs(working(digits).value - value) > unit / 2) {
    digits += 1;
  }
  return working(digits).text;
}

/** Return a number's `text` to some digits, and the `value` that a reader takes from that. */
function written(number, digits) {
  const text = formatNumber(number, digits);
  const value = Number.isFinite(number) ? Number(text.replaceAll(",", "")) : number;
  return { text, value };
}

/** Write a chance like `written`, or as a fraction if that is exact and the digits are not. */
function writtenChance(chance, digits) {
  const decimal = written(chance, digits);
  if (decimal.value === withoutNoise(chance)) {
    return decimal;
  }
  for (let denominator = 2; denominator <= MAX_DENOMINATOR; denominator++) {
    const numerator = withoutNoise(chance * denominator);
    if (Number.isInteger(numerator)) {
      return { text: `${numerator}/${denominator}`, value: chance };
    }
  }
  return decimal;
}

/** Return the term that subtracts the gain of one step. */
function gainTerm(scene, gain, outcomes) {
  if (!scene.model.duration) {
    return { name: "less the gain", value: -gain };
  }
  const time = sumOf(outcomes.map(({ chance, duration }) => chance * duration));
  const working = (digits) => {
    const rate = written(gain, digits);
    const length = written(time, digits);
    return { text: `${rate.text}×${length.text}`, value: -rate.value * length.value };
  };
  return { name: "less gain × time", working, value: -gain * time };
}

/** Return a `Term` for each outcome, which also has its `chance` and its `duration`. */
function outcomeTerms(scene, frame, state, action) {
  const { model } = scene;
  const nextValues = frame.later ?? frame.V;
  const terms = [];
  for (const outcome of outcomesOf(model, state, action)) {
    const { index, nextState, chance, reward, endsEpisode } = outcome;
    const nextValue = endsEpisode ? 0 : nextValues[nextState];

    // In continuous time the discount stands outside the brackets, and otherwise inside them.
    const outer = model.wholeDiscount?.[index] ?? 1;
    const inner = model.wholeDiscount ? 1 : (model.discount?.[index] ?? scene.gamma);
    const working = (digits) => {
      const weight = writtenChance(chance, digits);
      const numbers = [outer, reward, inner, nextValue].map((number) => written(number, digits));
      const [outside, paid, inside, next] = numbers;
      const outerText = outer === 1 ? "" : `${outside.text}×`;
      const innerText = model.wholeDiscount ? "" : `${inside.text}×`;
      const future = endsEpisode ? ", ends" : ` + ${innerText}${next.text}`;
      return {
        text: `${weight.text}×${outerText}(${paid.text}${future})`,
        value: weight.value * outside.value * (paid.value + inside.value * next.value),
      };
    };
    const endsInPlace = endsEpisode && nextState === state;
    const destination = endsInPlace ? "the end" : stateName(scene, nextState);
    const remark = outcome.isMerged ? ", on average" : "";
    terms.push({
      name: `→${NO_BREAK_SPACE}${destination}${remark}`,
      working,
      chance,
      duration: model.duration?.[index],
      value: chance * outer * (reward + inner * nextValue),
    });
  }
  return terms;
}

/**
 * Return an action's outcomes. If they are too many to list, those that differ only in their reward
 * are merged into one with the mean reward. A log can have another reward in every row.
 */
function outcomesOf(model, state, action) {
  const pair = findPair(model, state, action);
  const first = model.outcomeOffsets[pair];
  const stop = model.outcomeOffsets[pair + 1];
  const areTooMany = stop - first > MAX_OUTCOME_ROWS;
  const outcomes = new Map();
  for (let index = first; index < stop; index++) {
    const nextState = state + model.jump[index];
    const chance = model.probability[index];
    const reward = model.reward[index];
    const endsEpisode = model.terminated[index];
    const key = areTooMany ? `${nextState} ${endsEpisode} ${model.duration?.[index]}` : index;
    const earlier = outcomes.get(key);
    if (!earlier) {
      outcomes.set(key, { index, nextState, chance, reward, endsEpisode, isMerged: false });
    } else if (chance > 0) {
      const total = earlier.chance + chance;
      earlier.reward = (earlier.chance * earlier.reward + chance * reward) / total;
      earlier.chance = total;
      earlier.isMerged = true;
    }
  }
  return [...outcomes.values()];
}

function tableRow(name, working, valueText) {
  const nameCell = el("td", { class: "text" }, name);
  return el("tr", {}, nameCell, el("td", {}, working), el("td", {}, valueText));
}

/** Write some terms and their sum, rounded to a `unit` so that they add up as they are written. */
function formatAddition(terms) {
  const largestSize = Math.max(...terms.map(Math.abs));
  let sum = sumOf(terms);
  if (!Number.isFinite(largestSize) || largestSize === 0) {
    const termTexts = terms.map((term) => formatNumber(term, FULL_DIGITS));
    return { termTexts, sumText: formatNumber(sum), unit: Infinity };
  }
  if (Math.abs(sum) < ROUNDING_ERROR * largestSize) {
    sum = 0;
  }

  // Count in units of the last decimal that is written, so that the arithmetic is exact.
  const size = withoutNoise(Math.max(Math.abs(sum), largestSize / MAX_CANCELLATION));
  const decimals = Math.max(0, FULL_DIGITS - 1 - Math.floor(Math.log10(size)));
  const unitsInOne = 10 ** decimals;
  const toUnits = (value) => {
    const units = Math.abs(value) * unitsInOne;
    return Math.sign(value) * Math.round(decimals > 0 ? withoutNoise(units) : units);
  };
  const termUnits = terms.map(toUnits);
  const sumUnits = toUnits(sum);

  // What rounding has lost goes, a unit each, to the terms that lost most. So none is a unit off.
  const shortfall = sumUnits - sumOf(termUnits);
  const step = Math.sign(shortfall);
  const lost = terms.map((term, index) => step * (term * unitsInOne - termUnits[index]));
  const order = [...terms.keys()].sort((first, second) => lost[second] - lost[first]);
  for (const index of order.slice(0, Math.abs(shortfall))) {
    termUnits[index] += step;
  }

  const formatUnits = (units) => formatNumber(units / unitsInOne, ALL_DIGITS);
  return {
    termTexts: termUnits.map(formatUnits),
    sumText: formatUnits(sumUnits),
    unit: 1 / unitsInOne,
  };
}

function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}
