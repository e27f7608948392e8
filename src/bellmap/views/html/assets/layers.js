// What colours the cells: each layer gives a number for a state, on one scale for all frames.

import { colourScale, RAMPS } from "bellmap/format.js";
import { pairsOf } from "bellmap/unpack.js";

export const LAYERS = {
  policy: "Policy",
  values: "Values",
  q: "Q-values",
  shares: "Time",
  visits: "Visits",
  error: "Error",
};

/** How far a state is from the optimum. Two policies' biases cannot be compared, but gains can. */
export function errorOf(scene, frame, state) {
  const [ours, best] = scene.truth.gain
    ? [frame.trueWorth ?? frame.gain, scene.truth.gain]
    : [frame.V, scene.truth.V];
  return Math.abs(ours?.[state] - best[state]) || 0;
}

export function hasLayer(scene, name) {
  if (name === "policy") return Boolean(scene.panels);
  if (name === "q") return Boolean(scene.final.Q && scene.board?.directions.every(Boolean));
  if (name === "visits") return Boolean(scene.final.visits);
  if (name === "shares") return Boolean(scene.shares);
  return name === "values" || Boolean(scene.truth && (scene.optimal || scene.frames.length > 1));
}

function extent(frames, numbersOf) {
  let [low, high] = [Infinity, -Infinity];
  for (const frame of frames.filter(Boolean)) {
    for (let state = 0; state < frame.V.length; state++) {
      if (!frame.shown[state]) continue;
      for (const value of numbersOf(frame, state)) {
        if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
      }
    }
  }
  return low <= high ? [low, high] : [0, 1];
}

export function layerOf(scene, name) {
  const ends = [...scene.frames, scene.optimal];
  if (name === "visits") {
    const of = (frame, state) => frame.visits[state];
    const range = [0, extent([scene.final], (frame, state) => [of(frame, state)])[1]];
    const shade = colourScale(RAMPS.blues, range.map(Math.log1p));
    const colour = (count) => shade(Math.log1p(count));
    return { name, of, range, colour, ramp: RAMPS.blues, title: "visits, on a log scale" };
  }
  if (name === "shares") {
    const of = (_, state) => 100 * scene.shares[state];
    const range = [0, extent([scene.final], (frame, state) => [of(frame, state)])[1] || 1];
    const title = "percent of the final policy's time";
    return { name, of, range, colour: colourScale(RAMPS.blues, range), ramp: RAMPS.blues, title };
  }
  if (name === "error") {
    const of = (frame, state) => errorOf(scene, frame, state);
    const frames = scene.optimal ? [scene.final] : scene.frames;
    const range = [0, extent(frames, (frame, state) => [of(frame, state)])[1] || 1];
    const colour = colourScale(RAMPS.purples, range);
    return {
      name,
      of,
      range,
      colour,
      ramp: RAMPS.purples,
      title: `distance from the optimal ${scene.truth.gain ? "gain" : scene.minimize ? "cost" : "value"}`,
    };
  }
  const of = (frame, state) => frame.V[state];
  const qs = (frame, state) => pairsOf(frame, state).map((pair) => frame.Q[pair]);
  const range = extent(ends, name === "q" ? qs : (frame, state) => [of(frame, state)]);
  const title = name === "q" ? "Q-value" : scene.minimize ? "cost" : "value";
  return { name, of, range, colour: colourScale(RAMPS.viridis, range), ramp: RAMPS.viridis, title };
}
