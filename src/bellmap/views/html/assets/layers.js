/**
 * @file The layers, which are the things that can colour the states.
 *
 * A layer keeps one scale for all frames, so that a colour means the same along the timeline.
 */

import { colourScale, RAMPS } from "bellmap/colours.js";
import { pairsOf, valueNoun } from "bellmap/scene.js";

/**
 * @typedef {object} Layer
 * @property {string} name Its key in `LAYER_LABELS`.
 * @property {string} title What the legend calls its numbers.
 * @property {(frame: Frame, state: number) => number} valueAt It returns a state's number.
 * @property {[number, number]} range The numbers at the two ends of the scale.
 * @property {string[]} ramp The colours of the scale.
 * @property {(value: number) => number[]} colourOf It returns a number's [red, green, blue].
 */

/** The text of each layer's button, in their order on the page. */
export const LAYER_LABELS = {
  policy: "Policy",
  values: "Values",
  q: "Q-values",
  shares: "Time",
  visits: "Visits",
  error: "Error",
};

/** Return whether a scene has what the named layer needs. */
export function hasLayer(scene, name) {
  switch (name) {
    case "policy":
      return Boolean(scene.panels) && !scene.isEstimate;
    case "q":
      // Each action's triangle lies on the side of the cell to which it moves.
      return Boolean(scene.final.Q && scene.board?.directions.every(Boolean));
    case "shares":
      return Boolean(scene.shares);
    case "visits":
      return Boolean(scene.final.visits);
    case "error": {
      const hasOtherFrames = Boolean(scene.optimal) || scene.frames.length > 1;
      return Boolean(scene.optimum) && hasOtherFrames;
    }
    default:
      return true;
  }
}

/** Return a scene's named `Layer`, or null for "policy", which shows actions and not numbers. */
export function makeLayer(scene, name) {
  switch (name) {
    case "policy":
      return null;
    case "q":
      return qLayer(scene);
    case "shares":
      return sharesLayer(scene);
    case "visits":
      return visitsLayer(scene);
    case "error":
      return errorLayer(scene);
    default:
      return valuesLayer(scene);
  }
}

/** Return how far a state is from the optimum, or 0 where that is not defined. */
export function errorOf(scene, frame, state) {
  const optimum = frame.optimal ?? scene.optimum;
  let difference;
  if (optimum.gain) {
    // Two policies' biases cannot be compared, but their gains can.
    const gains = frame.trueWorth ?? frame.gain;
    difference = gains?.[state] - optimum.gain[state];
  } else {
    difference = frame.V[state] - optimum.V[state];
  }
  return Number.isNaN(difference) ? 0 : Math.abs(difference);
}

function stateValue(frame, state) {
  return frame.V[state];
}

function valuesLayer(scene) {
  const range = rangeOver(allFrames(scene), (frame, state) => [stateValue(frame, state)]);
  const title = valueNoun(scene);
  return linearLayer({ name: "values", title, valueAt: stateValue, range, ramp: RAMPS.viridis });
}

/** The scale spans the Q-values. A cell that is too small for triangles shows its state's value. */
function qLayer(scene) {
  const qValues = (frame, state) => pairsOf(frame, state).map((pair) => frame.Q[pair]);
  const range = rangeOver(allFrames(scene), qValues);
  const title = "Q-value";
  return linearLayer({ name: "q", title, valueAt: stateValue, range, ramp: RAMPS.viridis });
}

function sharesLayer(scene) {
  const valueAt = (_frame, state) => 100 * scene.shares[state];
  const range = rangeFromZero(largestOver([scene.final], valueAt));
  const title = "percent of the final policy's time";
  return linearLayer({ name: "shares", title, valueAt, range, ramp: RAMPS.blues });
}

function visitsLayer(scene) {
  const valueAt = (frame, state) => frame.visits[state];
  const range = [0, largestOver([scene.final], valueAt)];
  const ramp = RAMPS.blues;
  const colourOfLog = colourScale(ramp, range.map(Math.log1p));
  const colourOf = (count) => colourOfLog(Math.log1p(count));
  return { name: "visits", title: "visits, on a log scale", valueAt, range, ramp, colourOf };
}

function errorLayer(scene) {
  const valueAt = (frame, state) => errorOf(scene, frame, state);
  // A result that is itself the optimum ends with no error, so its earlier frames set the scale.
  const frames = scene.optimal && !scene.stageRows ? [scene.final] : scene.frames;
  const range = rangeFromZero(largestOver(frames, valueAt));
  const noun = scene.optimum.gain ? "gain" : valueNoun(scene);
  const title = `distance from the ${scene.isEstimate ? "true" : "optimal"} ${noun}`;
  return linearLayer({ name: "error", title, valueAt, range, ramp: RAMPS.purples });
}

function linearLayer(layer) {
  return { ...layer, colourOf: colourScale(layer.ramp, layer.range) };
}

function allFrames(scene) {
  const optima = [scene, ...scene.frames].map(({ optimal }) => optimal);
  return [...scene.frames, ...optima.filter(Boolean)];
}

function rangeFromZero(largest) {
  return largest === 0 ? [0, 1] : [0, largest];
}

function largestOver(frames, valueAt) {
  const [, largest] = rangeOver(frames, (frame, state) => [valueAt(frame, state)]);
  return largest;
}

/** Return the range of the finite `numbersOf(frame, state)` of coloured states, or else [0, 1]. */
function rangeOver(frames, numbersOf) {
  let low = Infinity;
  let high = -Infinity;
  for (const frame of frames) {
    for (let state = 0; state < frame.V.length; state++) {
      if (!frame.shown[state]) {
        continue;
      }
      for (const value of numbersOf(frame, state)) {
        if (Number.isFinite(value)) {
          low = Math.min(low, value);
          high = Math.max(high, value);
        }
      }
    }
  }
  return low <= high ? [low, high] : [0, 1];
}
