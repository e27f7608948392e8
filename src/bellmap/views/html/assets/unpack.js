// Turning the engine's JSON into typed arrays, and adding the indices that drawing needs.

export const MARK = { free: 0, wall: 1, goal: 2, hole: 3 };
const ARRAYS = { f8: Float64Array, f4: Float32Array, i4: Int32Array, u1: Uint8Array };

export async function unpacked(data) {
  const known = new Map();
  const inflate = async (item) => {
    const text = atob(item.data);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    return new ARRAYS[item.packed](await new Response(stream).arrayBuffer());
  };
  const visit = async (item) => {
    if (item === null || typeof item !== "object" || typeof item[0] === "string") return item;
    if (Array.isArray(item)) return Promise.all(item.map(visit));
    if (item.packed) {
      const key = item.packed + item.data;
      if (!known.has(key)) known.set(key, inflate(item));
      return known.get(key);
    }
    const values = await Promise.all(Object.values(item).map(visit));
    return Object.fromEntries(Object.keys(item).map((key, at) => [key, values[at]]));
  };
  const scene = await visit(data);
  return scene.frames ? indexed(scene) : scene;
}

function offsetsOf(sizes) {
  const offsets = new Int32Array(sizes.length + 1);
  for (let at = 0; at < sizes.length; at++) offsets[at + 1] = offsets[at] + sizes[at];
  return offsets;
}

function indexed(scene) {
  const { board, model } = scene;
  for (const part of [...scene.frames, scene.optimal, model]) {
    if (part) part.pairOffsets = offsetsOf(part.actionCounts);
  }
  if (model) model.offsets = offsetsOf(model.sizes);
  scene.final = scene.frames.at(-1);
  scene.truth = scene.endsOptimal ? scene.final : scene.optimal;
  if (board) {
    board.stateAt = new Int32Array(board.marks.length).fill(-1);
    board.cellOf = new Int32Array(scene.final.V.length);
    let count = 0;
    board.marks.forEach((mark, cell) => {
      if (mark === MARK.wall) return;
      board.cellOf[count] = cell;
      board.stateAt[cell] = count++;
    });
    const starts = [...board.cellOf.filter((_, state) => board.starts[state])];
    const anywhere = starts.length >= board.marks.filter((mark) => mark === MARK.free).length;
    board.startCells = anywhere ? [] : starts;
  }
  return scene;
}

export function stateName(scene, state) {
  if (scene.states) return scene.states[state];
  const cell = scene.board.cellOf[state];
  return `(${Math.floor(cell / scene.board.cols)},${cell % scene.board.cols})`;
}

export function pairsOf(part, state) {
  const first = part.pairOffsets[state];
  return Array.from({ length: part.pairOffsets[state + 1] - first }, (_, at) => first + at);
}

/** The states on the path that the engine found from `state`, up to an end or a repeat. */
export function pathFrom(frame, state) {
  if (frame.route?.[0] === state) return { states: [...frame.route], loops: false };
  const path = new Set([state]);
  let here = state;
  while (frame.onward?.[here]) {
    here += frame.onward[here];
    if (path.has(here)) return { states: [...path, here], loops: true };
    path.add(here);
  }
  return { states: [...path], loops: false };
}
