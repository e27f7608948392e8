/**
 * @file The scene, which is all that a page shows of a result, and how to look things up in it.
 *
 * scene.py writes the scene, and `readScene` adds the properties that are marked "Derived" below.
 * States, actions and state-action pairs are numbered from 0, and the pairs of one state are
 * consecutive. Flags are arrays of 0 and 1. A property whose type starts with "?" may be null.
 */

import { indices, placeOf } from "bellmap/geometry.js";
import { unpack } from "bellmap/unpack.js";

/**
 * @typedef {object} Scene The properties from `title` on exist only if the result has states.
 * @property {string} heading The name of the result.
 * @property {string} verdict What to do, what that is worth, and how firm it is.
 * @property {string[]} notes Further sentences.
 * @property {[string, string][]} figures The name and the text of each key figure.
 * @property {TableData[]} tables They are described in tables.js.
 * @property {ChartData[]} charts Curves along the timeline. They are described in chart.js.
 * @property {(HeatmapData|RangesData)[]} graphics They are described in graphics.js.
 * @property {number[]} checkpoints The timeline's positions, for a result without states.
 * @property {string} title What the values are, such as "Optimal values".
 * @property {?string} remark A sentence to show in the explanation of every state.
 * @property {boolean} learned Whether the values are a learner's estimates.
 * @property {boolean} isEstimate Whether a given policy was valued. `optimal` is then the truth.
 * @property {boolean} tablesFirst Whether the tables matter more than the states.
 * @property {"values"|"shares"} layer What colours the states at first.
 * @property {?Float32Array} shares Per state: the share of its time that the policy spends there.
 * @property {number} gamma The discount factor.
 * @property {string} period What follows a gain: "a step" or "per unit of time".
 * @property {boolean} minimize Whether the rewards and values are costs.
 * @property {?string[]} states The states' names, or null if their cells name them.
 * @property {string[]} actions The actions' names.
 * @property {number} start The likeliest start state.
 * @property {?BoardData} board The map, if the states are cells.
 * @property {?PanelsData} panels Grids of states of several variables, described in panels.js.
 * @property {ChartData[]} stateCharts Curves along the states, if those are numbers.
 * @property {?Model} model The outcomes, unless they are unknown or too many.
 * @property {Frame[]} frames The moments of the timeline. The last is the result itself.
 * @property {?Frame} optimal The optimal solution, to show beside a result that is not it.
 * @property {?Object<number, string>} faults Under a horizon: what each wrong state does wrong.
 * @property {boolean} endsOptimal Whether the last frame is the optimal solution.
 * @property {Int32Array} [stageRows] If the frames are stages: the states to show at all of them.
 * @property {number} [firstShown] If the frames are stages: the index of the one to open at.
 * @property {Frame} final Derived: the last frame, or the first if the frames are stages.
 * @property {?Frame} optimum Derived: the optimal solution, whether it is `optimal` or `final`.
 */

/**
 * @typedef {object} Frame The values and the policy at one moment of a solve or of a run.
 * @property {string} caption The moment's name, such as "sweep 2 of value-iteration".
 * @property {number} position Where the moment lies on the x axis of the charts.
 * @property {?string} worth The exact start value of the policy, as text.
 * @property {?string} following For a solver's unfinished values: what the next step does.
 * @property {Int32Array} actionCounts Per state: the number of its pairs.
 * @property {Int32Array} pairOffsets Derived, per state: its first pair. One more entry ends it.
 * @property {Int32Array} action Per pair: its action.
 * @property {Float64Array|Float32Array} V Per state: its value, or its bias under average reward.
 * @property {?(Float64Array|Float32Array)} Q Per pair: its value, unless the pairs are too many.
 * @property {Uint8Array} best Per pair: whether it ties for best, or a random policy plays it.
 * @property {?Float32Array} weights Per pair: the chance that a random policy plays it.
 * @property {Int32Array} played Per state: the policy's action, or -1 if it has none.
 * @property {Uint8Array} visited Per state: whether its value is more than a first guess.
 * @property {Uint8Array} shown Per state: whether its value gets a colour.
 * @property {?Float64Array} visits Per state: how often the learner has been there.
 * @property {?Uint8Array} wrong Per state: whether the policy plays a worse action than the best.
 * @property {?Uint8Array} circling Per state: whether it is wrong only because tied actions loop.
 * @property {?Int32Array} onward Per state: the likeliest next state minus this one, or 0 for none.
 * @property {?Int32Array} route Under a horizon: the states of the likeliest path from the start.
 * @property {?Int32Array} stage For a run under a horizon: the stage at which each state is shown.
 * @property {?(Float64Array|Float32Array)} later Under a horizon: the next stage's values.
 * @property {?(Float64Array|Float32Array)} gain Under average reward, per state: reward a step.
 * @property {?Float64Array} regret Per state: what playing the policy's action once gives up.
 * @property {?Float64Array} loss Per state: its part of the policy's whole loss.
 * @property {?(Float64Array|Float32Array)} trueWorth Per state: what the policy really earns.
 * @property {string} [title] If the frame is a stage: its own title, in place of the scene's.
 * @property {?Model} [model] Likewise, the stage's outcomes, if they vary by stage.
 * @property {?Frame} [optimal] Likewise, the optimal solution at that stage.
 */

/**
 * @typedef {object} Model The outcomes of every pair. Those of one pair are consecutive.
 * @property {Int32Array} actionCounts As in a frame, though the pairs may differ from a frame's.
 * @property {Int32Array} pairOffsets Derived, as in a frame.
 * @property {Int32Array} action Per pair: its action.
 * @property {Int32Array} sizes Per pair: the number of its outcomes.
 * @property {Int32Array} outcomeOffsets Derived, per pair: its first outcome.
 * @property {Int32Array} jump Per outcome: the next state minus the present one.
 * @property {Float64Array} probability Per outcome: its chance.
 * @property {Float64Array} reward Per outcome: its reward.
 * @property {Uint8Array} terminated Per outcome: whether it ends the episode.
 * @property {Float64Array} [duration] Per outcome: its mean time, if steps take time.
 * @property {Float64Array} [discount] Per outcome: what then takes the place of gamma.
 * @property {Float64Array} [wholeDiscount] The same in continuous time, for the reward as well.
 */

/**
 * @typedef {object} BoardData A map. Its states are the cells that are not walls, in order.
 * @property {number} rows The number of rows.
 * @property {number} cols The number of columns.
 * @property {Uint8Array} marks Per cell: one of `MARK`.
 * @property {Uint8Array} starts Per state: whether an episode can start there.
 * @property {(?[number, number])[]} directions Per action: the rows down and the columns right.
 * @property {?Float32Array} rewards Per cell: a reward of its own, or NaN.
 * @property {Int32Array} stateAt Derived, per cell: its state, or `NO_STATE`.
 * @property {Int32Array} cellOf Derived, per state: its cell.
 * @property {number[]} startCells Derived: the cells to mark as starts.
 */

/** The kinds of cell. The numbers are those of `Mark` in model/layout.py. */
export const MARK = { free: 0, wall: 1, goal: 2, hole: 3 };

/** This stands where there is no state, as in a wall. */
export const NO_STATE = -1;

/** Return the scene that Python's JSON describes, with its derived properties. */
export async function readScene(json) {
  const scene = await unpack(json);
  if (!scene.frames) {
    return scene;
  }
  for (const frame of scene.frames) {
    frame.pairOffsets = offsetsOf(frame.actionCounts);
  }
  for (const { optimal, model } of [scene, ...scene.frames]) {
    if (optimal) {
      optimal.pairOffsets = offsetsOf(optimal.actionCounts);
    }
    if (model) {
      model.pairOffsets = offsetsOf(model.actionCounts);
      model.outcomeOffsets = offsetsOf(model.sizes);
    }
  }
  scene.final = scene.frames.at(scene.stageRows ? 0 : -1);
  scene.optimum = scene.endsOptimal ? scene.final : scene.optimal;
  if (scene.board) {
    indexBoard(scene.board, scene.final.V.length);
  }
  return scene;
}

/** Return the scene as it is at one of its frames. It differs only if the frames are stages. */
export function sceneAt(scene, frame) {
  if (!scene.stageRows) {
    return scene;
  }
  const { title, optimal } = frame;
  const model = frame.model ?? scene.model;
  return { ...scene, title, model, optimal, optimum: optimal, final: frame };
}

/** Return whether a frame's stage lacks a state. */
export function isAbsent(frame, state) {
  return frame.played[state] < 0 && Number.isNaN(frame.V[state]);
}

/** Return where each of some consecutive groups starts, and then where the last one ends. */
function offsetsOf(sizes) {
  const offsets = new Int32Array(sizes.length + 1);
  for (let group = 0; group < sizes.length; group++) {
    offsets[group + 1] = offsets[group] + sizes[group];
  }
  return offsets;
}

function indexBoard(board, stateCount) {
  board.stateAt = new Int32Array(board.marks.length).fill(NO_STATE);
  board.cellOf = new Int32Array(stateCount);
  let nextState = 0;
  for (let cell = 0; cell < board.marks.length; cell++) {
    if (board.marks[cell] !== MARK.wall) {
      board.cellOf[nextState] = cell;
      board.stateAt[cell] = nextState;
      nextState += 1;
    }
  }

  // If an episode can start in any free cell, marking the starts would say nothing.
  const startCells = board.cellOf.filter((_, state) => board.starts[state]);
  const freeCount = board.marks.filter((mark) => mark === MARK.free).length;
  board.startCells = startCells.length < freeCount ? [...startCells] : [];
}

/** Return a state's label, or else the row and the column of its cell. */
export function stateName(scene, state) {
  if (scene.states) {
    return scene.states[state];
  }
  const { row, col } = placeOf(scene.board.cellOf[state], scene.board.cols);
  return `(${row},${col})`;
}

/** Return the word for what the scene's states are worth, which is "value" or "cost". */
export function valueNoun(scene) {
  return scene.minimize ? "cost" : "value";
}

/** Return the pairs of a state, as a frame or the model numbers them. */
export function pairsOf(frameOrModel, state) {
  const first = frameOrModel.pairOffsets[state];
  const count = frameOrModel.pairOffsets[state + 1] - first;
  return indices(count).map((offset) => first + offset);
}

/** Return the pair of a state and an action in a frame or the model, or else undefined. */
export function findPair(frameOrModel, state, action) {
  return pairsOf(frameOrModel, state).find((pair) => frameOrModel.action[pair] === action);
}

/**
 * Return the policy's likeliest path from a state, as `{states, loops}`.
 *
 * The path stops where the episode ends, or at the first repeated state, and then `loops` is true.
 */
export function pathFrom(frame, start) {
  if (frame.route?.[0] === start) {
    return { states: [...frame.route], loops: false };
  }
  const path = new Set([start]);
  let state = start;
  while (frame.onward?.[state]) {
    state += frame.onward[state];
    if (path.has(state)) {
      return { states: [...path, state], loops: true };
    }
    path.add(state);
  }
  return { states: [...path], loops: false };
}
