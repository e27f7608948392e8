// The columns of the table of states.

import { percent } from "bellmap/format.js";
import { errorOf, hasLayer } from "bellmap/layers.js";
import { pairsOf, stateName } from "bellmap/unpack.js";

function playOf(scene, frame, state) {
  if (!frame.visited[state]) return "?";
  const shares = pairsOf(frame, state)
    .filter((pair) => frame.weights?.[pair] > 0 && frame.weights[pair] < 1)
    .map((pair) => `${scene.actions[frame.action[pair]]} ${percent(frame.weights[pair])}`);
  return shares.join(", ") || (scene.actions[frame.played[state]] ?? "–");
}

function tiesOf(scene, frame, state) {
  return pairsOf(frame, state)
    .filter((pair) => frame.visited[state] && frame.best[pair])
    .filter((pair) => frame.action[pair] !== frame.played[state])
    .map((pair) => scene.actions[frame.action[pair]])
    .join(", ");
}

export function stateColumns(scene, frame) {
  const { optimal, final } = scene;
  const noun = scene.minimize ? "cost" : "value";
  const warns = final.wrong && ((state) => frame.wrong?.[state]);
  const words = (name, of) => ({ name, text: true, of });
  const ifKnown = (of) => (state) => (frame.visited[state] ? of(state) : Number.NaN);
  const ifWrong = (numbers) => (state) => (warns(state) && numbers ? numbers[state] : Number.NaN);
  const played = (state) => playOf(scene, frame, state) + (warns?.(state) ? " ✗" : "");
  // Under a horizon the fault may lie at another stage than the action shown.
  const { faults } = scene;
  const own = frame.gain ? "bias" : `${scene.learned ? "learned " : ""}${noun}`;
  const worth = optimal?.gain ? `${scene.minimize ? "cost" : "gain"} a step` : noun;
  return [
    words("state", (state) => stateName(scene, state)),
    ...(faults
      ? [
          words("action at stage 0", (state) => playOf(scene, frame, state)),
          { ...words("at fault", (state) => faults[state] ?? ""), warns, wide: true },
        ]
      : [
          { ...words("action", played), warns },
          optimal && words("optimal action", (state) => playOf(scene, optimal, state)),
        ]),
    final.regret && { name: "loss each time", of: ifWrong(frame.regret) },
    final.loss && { name: "part of the loss", of: ifWrong(frame.loss) },
    !(frame.gain && optimal) && { name: own, of: ifKnown((state) => frame.V[state]) },
    frame.gain && {
      name: scene.minimize ? "cost a step" : "gain",
      of: (state) => frame.gain[state],
    },
    !optimal && !frame.weights && words("as good", (state) => tiesOf(scene, frame, state)),
    optimal && { name: `optimal ${worth}`, of: (state) => (optimal.gain ?? optimal.V)[state] },
    !optimal &&
      hasLayer(scene, "error") && {
        name: "error",
        of: ifKnown((state) => errorOf(scene, frame, state)),
      },
    scene.shares && {
      name: "of the time",
      of: (state) => percent(scene.shares[state]),
      key: (state) => scene.shares[state],
    },
    frame.visits && { name: "visits", of: (state) => frame.visits[state] },
  ].filter(Boolean);
}
