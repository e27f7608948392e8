// The playground: every change goes to the Python engine, and its answer is drawn.

import { Controls } from "bellmap/controls.js";
import { el, pageData } from "bellmap/dom.js";
import { Explorer } from "bellmap/explorer.js";
import { addThemeSwitch, showHeader } from "bellmap/header.js";
import { History } from "bellmap/history.js";
import { recipes } from "bellmap/recipes.js";
import { blankScene, Sketch } from "bellmap/sketch.js";
import { unpacked } from "bellmap/unpack.js";

const TYPING_MS = 250;
const first = pageData();
const past = new History(restore);
const explorer = new Explorer({ onPress: paint, onRelease: released });
const controls = new Controls(first, {
  change,
  tool: () => explorer.followPick(controls.tool === "pick"),
  train: () => ask(true),
  go: (by) => past.go(by),
  clear: () => edit(() => sketch.clear()),
  download,
  copy,
});
const message = el("p", { id: "error", role: "alert", hidden: true });
let sketch;
let answer = {};
let wanted = null;
let busy = false;
let typing;
let strokes = 0;
let onRelease = null;

function state() {
  const given = Object.entries(controls.values).filter(([, value]) => value !== null);
  return new URLSearchParams([["map", sketch.code], ...given]).toString();
}

function restore(text) {
  const given = new URLSearchParams(text);
  controls.fill(given);
  const size = [controls.values.rows, controls.values.cols];
  const code = given.get("map");
  sketch = code ? Sketch.fromCode(code, size, first.maxSide) : new Sketch(first.drawing, size);
  redraw();
  ask(false);
}

function mapText() {
  const names = Object.keys(first.world);
  return sketch.text(Object.fromEntries(names.map((name) => [name, controls.values[name]])));
}

function edit(work, group) {
  if (work() === false) return;
  past.record(state(), group);
  redraw();
  ask(false);
}

/** A stroke passes over starts and goals, unless it began there. */
function paint(cell, isFirst) {
  const { tool } = controls;
  const { reward } = controls.values;
  strokes += isFirst;
  if (tool === "pick" || (!isFirst && "SG".includes(sketch.at(cell)[0]))) return;
  if (tool === "reward" && !sketch.hasRoomFor(reward))
    say("The map has no room for another size of reward. Paint one that it has, or erase some.");
  else edit(() => sketch.paint(cell, tool === "reward" ? [".", reward] : [tool, null]), strokes);
}

function change(name) {
  sketch.size = [controls.values.rows, controls.values.cols];
  past.record(state(), name in controls.boxes ? name : null);
  if (name === "reward" && !controls.fault && !answer.error) return say(answer.advice);
  // Half of a number is not worth a redrawn map.
  clearTimeout(typing);
  const waits = name === "rows" || name === "cols" || controls.values.mode === "learn";
  document.body.ariaBusy = true;
  typing = setTimeout(
    () => {
      typing = null;
      redraw();
      ask(name === "mode" || name === "learner");
    },
    waits && name in controls.boxes ? TYPING_MS : 0,
  );
}

function redraw() {
  sketch.applyTo(explorer.scene.board);
  explorer.drawSoon();
  for (const [at, by] of [-1, 1].entries()) controls.steps[at].disabled = !past.can(by);
  controls.recipe.textContent = recipe("command");
}

function say(text) {
  message.hidden = !text;
  message.textContent = text ?? "";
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
    answer = controls.fault ? { error: controls.fault } : await request();
    clearTimeout(slow);
    present(wish.fromTheStart);
  }
  busy = false;
  document.body.ariaBusy = Boolean(typing);
}

async function request() {
  try {
    const body = JSON.stringify({ ...controls.values, map: mapText() });
    const headers = { "Content-Type": "application/json" };
    const found = await (await fetch("scene", { method: "POST", headers, body })).json();
    if (!found.error) return await unpacked(found);
    return { error: `${found.error[0].toUpperCase()}${found.error.slice(1)}.` };
  } catch {
    return {
      error:
        "The engine did not answer. Your drawing is safe in the address, and you can still download it. Run bellmap play again to go on.",
    };
  }
}

function present(fromTheStart) {
  const scene = answer.error ? blankScene() : answer;
  // A second map would resize the first, which must keep still under a held pointer.
  if (explorer.isHeld && Boolean(scene.optimal) !== Boolean(explorer.scene.optimal)) {
    onRelease = () => present(fromTheStart);
    return;
  }
  say(answer.error ?? answer.advice);
  document.body.classList.toggle("stale", Boolean(answer.error));
  sketch.applyTo(scene.board);
  explorer.show(scene, fromTheStart ? 0 : undefined);
  const empty = { heading: "Playground", verdict: "No answer yet.", figures: [], notes: [] };
  showHeader(answer.error ? empty : answer);
  if (fromTheStart && scene.learned) explorer.timeline.play();
}

function released() {
  onRelease?.();
  onRelease = null;
}

function download() {
  const href = URL.createObjectURL(new Blob([mapText()], { type: "text/plain" }));
  el("a", { href, download: "map.txt" }).click();
  URL.revokeObjectURL(href);
}

/** Stepping back through a solver's sweeps is part of the view, so it is part of the recipe. */
function recipe(kind) {
  if (kind === "link") return `${location.origin}/#${state()}`;
  const frame = busy ? null : answer.frames?.[explorer.timeline.index];
  const sweeps = frame?.following && controls.values.mode !== "optimal" ? frame.position : null;
  return recipes(mapText(), controls.values, controls.learner, sweeps)[kind];
}

async function copy(kind) {
  controls.recipe.textContent = recipe(kind);
  // Where the browser withholds the clipboard, the text is left selected instead.
  getSelection().selectAllChildren(controls.recipe);
  await navigator.clipboard?.writeText(recipe(kind)).catch(() => {});
}

function pressed(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches('input[type="number"]')) return;
  if (!event.ctrlKey && !event.metaKey) {
    if (event.target.id === "board" && !event.altKey) controls.press(event.key);
  } else if (key === "z" || key === "y") {
    event.preventDefault();
    past.go(key === "y" || event.shiftKey ? 1 : -1);
  }
}

addThemeSwitch();
addEventListener("keydown", pressed);
explorer.boardBox.before(controls.toolbar);
explorer.options.after(document.getElementById("notes"));
explorer.boards[0].canvas.ariaLabel +=
  " Enter paints, a tool's first letter chooses it, and Escape goes to the tools.";
document
  .querySelector("main")
  .append(message, el("div", { class: "playground" }, controls.element, explorer.element));
explorer.scene = blankScene();
restore(location.hash.slice(1));
explorer.show(explorer.scene);
past.record(state());
