/** @file A plan at a glance: a row for each state, with its action at every stage. */

import { cellStyle } from "bellmap/colours.js";
import { playText } from "bellmap/columns.js";
import { el, remark } from "bellmap/dom.js";
import { indices } from "bellmap/geometry.js";
import { actionColours } from "bellmap/panels.js";
import { stateName } from "bellmap/scene.js";

/** The rows of a scene whose frames are stages. A row is blank where a stage lacks its state. */
export class StageRows {
  /** `onPick(state, frameIndex)` is called for a click in a row. */
  constructor(onPick) {
    this.onPick = onPick;
    this.element = el("div", { id: "stages" });
  }

  build(scene) {
    const { frames, stageRows } = scene;
    const colours = actionColours(scene);
    const rows = Array.from(stageRows, (state) => [
      el("span", { class: "name" }, stateName(scene, state)),
      this.buildTrack(scene, state, colours),
    ]);
    const ends = [frames[0], frames.at(-1)].map(({ caption }) => el("span", {}, caption));
    const axis = el("div", { class: "ends muted" }, ends);
    const style = `--stages: ${frames.length}`;
    const grid = el("div", { class: "plan", style }, ...rows, el("span"), axis);

    const everActs = (state) => frames.some((frame) => frame.played[state] >= 0);
    const actingCount = indices(frames[0].V.length).filter(everActs).length;
    let hint = "Click a row, or move the slider, to see a stage.";
    if (stageRows.length < actingCount) {
      hint += ` These are ${stageRows.length} of ${actingCount.toLocaleString("en")} states.`;
    }
    this.element.replaceChildren(el("h2", {}, "Policy by stage"), grid, remark(hint));
  }

  buildTrack(scene, state, colours) {
    const { frames } = scene;
    const bars = spansOf(scene, state).map(({ first, last, action, text }) => {
      const style = `grid-column: ${first + 1} / ${last + 2}; ${cellStyle(colours[action])}`;
      const title = `${frames[first].caption} to ${frames[last].caption}: ${text}`;
      return el("span", { style, title }, text);
    });
    const onclick = (event) => {
      const { left, width } = event.currentTarget.getBoundingClientRect();
      const index = Math.floor((frames.length * (event.clientX - left)) / width);
      this.onPick(state, Math.min(index, frames.length - 1));
    };
    return el("div", { class: "spans", onclick }, bars);
  }

  /** Frame the stage of the frame with this index. */
  moveCursor(index) {
    this.element.style.setProperty("--at", index);
  }
}

/** Return `{first, last, action, text}` for each run of frames in which a state plays one way. */
function spansOf(scene, state) {
  const spans = [];
  for (const [index, frame] of scene.frames.entries()) {
    const action = frame.played[state];
    if (action < 0) {
      continue;
    }
    const text = playText(scene, frame, state);
    const previous = spans.at(-1);
    if (previous?.last === index - 1 && previous.text === text) {
      previous.last = index;
    } else {
      spans.push({ first: index, last: index, action, text });
    }
  }
  return spans;
}
