// The playground: every change goes to the Python engine, and its answer is drawn.

import { Controls } from "bellmap/controls.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { blankScene, Sketch } from "bellmap/sketch.js";
import { unpacked } from "bellmap/unpack.js";

const first = pageData();
const sketch = new Sketch(first.drawing);
const explorer = new Explorer(paint);
const controls = new Controls(first, sketch.size, {
  change: () => ask(false),
  train: () => ask(true),
  resize,
  download,
  copy,
});
const problem = el("p", { id: "error", role: "alert", hidden: true });
let answer = {};
let wanted = null;
let busy = false;

function paint(cell) {
  const { tool, reward } = controls.values;
  if (tool !== "pick" && sketch.paint(cell, tool === "reward" ? [".", reward] : [tool, null]))
    redrawn();
}

function resize() {
  const { rows, cols } = controls.values;
  if (![rows, cols].every((side) => Number.isInteger(side) && side >= 1 && side <= first.maxSide)) {
    complain(`Rows and columns must be whole numbers from 1 to ${first.maxSide}.`);
    return;
  }
  sketch.resize(rows, cols);
  redrawn();
}

function redrawn() {
  sketch.applyTo(explorer.scene.board);
  explorer.drawSoon();
  ask(false);
}

function complain(message) {
  problem.hidden = !message;
  problem.textContent = message ?? "";
}

/** One request is out at a time, and only the latest wish waits behind it. */
async function ask(fromTheStart) {
  wanted = { fromTheStart };
  if (busy) return;
  busy = document.body.ariaBusy = true;
  while (wanted) {
    const wish = wanted;
    wanted = null;
    const slow = setTimeout(() => document.body.classList.add("stale"), 300);
    answer = await request();
    clearTimeout(slow);
    present(wish.fromTheStart);
  }
  busy = document.body.ariaBusy = false;
}

async function request() {
  try {
    const body = JSON.stringify({ ...controls.values, drawing: sketch.rows });
    const response = await fetch("scene", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
    });
    return await unpacked(await response.json());
  } catch {
    return { error: "The engine did not answer. Is `bellmap play` still running?" };
  }
}

function present(fromTheStart) {
  complain(answer.error && `This cannot be worked out: ${answer.error}.`);
  document.body.classList.toggle("stale", Boolean(answer.error));
  const scene = answer.error ? blankScene() : answer;
  sketch.applyTo(scene.board);
  explorer.show(scene, fromTheStart ? 0 : undefined);
  showHeader(
    answer.error
      ? { heading: "Playground", verdict: "No answer yet.", figures: [], notes: [] }
      : answer,
  );
  controls.recipe.textContent = answer.command ?? "";
  if (fromTheStart && scene.learned) explorer.timeline.play();
}

function download() {
  if (!answer.map) return;
  const href = URL.createObjectURL(new Blob([answer.map], { type: "text/plain" }));
  el("a", { href, download: "map.txt" }).click();
  URL.revokeObjectURL(href);
}

/** Stepping back through a solver's sweeps is part of the view, so it is part of the recipe. */
function recipe(kind) {
  const frame = answer.frames[explorer.timeline.index];
  if (answer.learned || frame === answer.final) return answer[kind];
  if (kind === "command") return `${answer.command} --sweeps ${frame.position}`;
  return answer.python.replace(/\)\)\n$/, `, sweeps=${frame.position}))\n`);
}

async function copy(kind) {
  if (answer.error) return;
  controls.recipe.textContent = recipe(kind);
  // Where the browser withholds the clipboard, the text is left selected instead.
  getSelection().selectAllChildren(controls.recipe);
  await navigator.clipboard?.writeText(recipe(kind)).catch(() => {});
}

addThemeSwitch();
document
  .querySelector("main")
  .append(problem, el("div", { class: "playground" }, controls.element, explorer.element));
const blank = blankScene();
sketch.applyTo(blank.board);
explorer.show(blank);
explorer.picked = null;
ask(false);
