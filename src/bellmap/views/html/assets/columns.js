/** @file The columns of the table of states. listing.js describes a `Column`. */

import { formatPercent } from "bellmap/format.js";
import { errorOf, hasLayer } from "bellmap/layers.js";
import { pairsOf, stateName, valueNoun } from "bellmap/scene.js";

// A table shows NaN as an empty cell.
const BLANK = Number.NaN;

/** Return the columns that describe the states in one frame. Each row is a state. */
export function stateColumns(scene, frame) {
  return [
    textColumn("state", (state) => stateName(scene, state)),
    ...actionColumns(scene, frame),
    ...lossColumns(scene, frame),
    ...valueColumns(scene, frame),
    ...comparisonColumns(scene, frame),
    ...frequencyColumns(scene, frame),
  ];
}

function textColumn(name, cell) {
  return { name, isText: true, cell };
}

function actionColumns(scene, frame) {
  if (scene.isEstimate) {
    return [];
  }
  const isWrong = (state) => Boolean(frame.wrong?.[state]);
  const warns = scene.final.wrong ? isWrong : null;
  if (scene.faults) {
    // Under a horizon, the fault may lie at another stage than the action that is shown.
    const name = scene.stageRows || frame.stage ? "action" : "action at stage 0";
    const actionColumn = textColumn(name, (state) => playText(scene, frame, state));
    const faultColumn = textColumn("at fault", (state) => scene.faults[state] ?? "");
    return [actionColumn, { ...faultColumn, warns, isSentence: true }];
  }

  const markedPlay = (state) => {
    const play = playText(scene, frame, state);
    return warns?.(state) ? `${play} ✗` : play;
  };
  const columns = [{ ...textColumn("action", markedPlay), warns }];
  if (scene.optimal) {
    columns.push(textColumn("optimal action", (state) => playText(scene, scene.optimal, state)));
  }
  return columns;
}

/** Return the columns that say what each wrong action loses, if the result was audited. */
function lossColumns(scene, frame) {
  const whereWrong = (losses) => (state) => {
    return losses && frame.wrong?.[state] ? losses[state] : BLANK;
  };
  const columns = [];
  if (scene.final.regret) {
    const regret = whereWrong(frame.regret);
    const cell = (state) => (frame.circling?.[state] ? "circles" : regret(state));
    columns.push({ name: "loss each time", cell, sortKey: regret });
  }
  if (scene.final.loss) {
    columns.push({ name: "part of the loss", cell: whereWrong(frame.loss) });
  }
  return columns;
}

function valueColumns(scene, frame) {
  const value = whereVisited(frame, (state) => frame.V[state]);
  if (!frame.gain) {
    const noun = valueNoun(scene);
    const origin = scene.isEstimate ? "estimated" : "learned";
    return [{ name: scene.learned ? `${origin} ${noun}` : noun, cell: value }];
  }
  const gainColumn = {
    name: scene.minimize ? `cost ${scene.period}` : "gain",
    cell: (state) => frame.gain[state],
  };
  if (scene.optimal) {
    // Two policies' biases cannot be compared.
    return [gainColumn];
  }
  return [{ name: "bias", cell: value }, gainColumn];
}

/** Return the optimal values if they are shown beside the frame's, or else the ties and errors. */
function comparisonColumns(scene, frame) {
  const { optimal } = scene;
  if (optimal?.gain) {
    const name = `optimal ${scene.minimize ? "cost" : "gain"} ${scene.period}`;
    return [{ name, cell: (state) => optimal.gain[state] }];
  }
  if (optimal) {
    const kind = scene.isEstimate ? "true" : "optimal";
    return [{ name: `${kind} ${valueNoun(scene)}`, cell: (state) => optimal.V[state] }];
  }

  const columns = [];
  if (!frame.weights && !scene.isEstimate) {
    columns.push(textColumn("as good", (state) => tiesText(scene, frame, state)));
  }
  if (hasLayer(scene, "error")) {
    const error = whereVisited(frame, (state) => errorOf(scene, frame, state));
    columns.push({ name: "error", cell: error });
  }
  return columns;
}

/** Return the columns that say how often the policy or the learner is in each state. */
function frequencyColumns(scene, frame) {
  const columns = [];
  if (scene.shares) {
    columns.push({
      name: scene.stageRows ? "time spent there, over all stages" : "time spent there",
      cell: (state) => formatPercent(scene.shares[state]),
      sortKey: (state) => scene.shares[state],
    });
  }
  if (frame.visits) {
    columns.push({ name: "visits", cell: (state) => frame.visits[state] });
  }
  return columns;
}

/** Return a function like `numberOf` that leaves the states that were never visited blank. */
function whereVisited(frame, numberOf) {
  return (state) => (frame.visited[state] ? numberOf(state) : BLANK);
}

/** Return the action that a state plays, or each action with its chance if it plays several. */
export function playText(scene, frame, state) {
  if (!frame.visited[state]) {
    return "?";
  }
  const mixedPlays = [];
  for (const pair of pairsOf(frame, state)) {
    const chance = frame.weights?.[pair];
    if (chance > 0 && chance < 1) {
      mixedPlays.push(`${scene.actions[frame.action[pair]]} ${formatPercent(chance)}`);
    }
  }
  if (mixedPlays.length > 0) {
    return mixedPlays.join(", ");
  }
  return scene.actions[frame.played[state]] ?? "–";
}

/** Return the other actions that are as good as the one that a state plays. */
function tiesText(scene, frame, state) {
  if (!frame.visited[state]) {
    return "";
  }
  return pairsOf(frame, state)
    .filter((pair) => frame.best[pair] && frame.action[pair] !== frame.played[state])
    .map((pair) => scene.actions[frame.action[pair]])
    .join(", ");
}
