// States of several variables, in labelled rows and columns, such as Blackjack's strategy chart.

import { el, labelledGrid, moveOf } from "bellmap/dom.js";
import { colourScale, inCells, inkOn, RAMPS, rgb, SERIES } from "bellmap/format.js";

const PALETTE = [...SERIES, "#f0e442", "#999999"].map(rgb);

export class Panels {
  constructor(onPick) {
    this.onPick = onPick;
    this.element = el("div", { id: "panels" });
  }

  /** Lay out a side for each of `titles`. The cells are filled by `show`. */
  build(scene, count) {
    const { titles, rows, columns, stateAt, fences } = scene.panels;
    const size = rows.length * columns.length;
    const cell = (panel) => (row, column) => {
      const state = stateAt[panel * size + row * columns.length + column];
      const fenced = fences.includes(`${row},${column}`) && "fence";
      if (state < 0) return el("td", { class: fenced });
      return el("td", { class: fenced, "data-state": state, onclick: () => this.onPick(state) });
    };
    const onkeydown = (event) => {
      const move = moveOf(event);
      const at = stateAt.indexOf(this.picked);
      if (!move) return;
      event.preventDefault();
      const column = (at % columns.length) + move[1];
      const next =
        at < 0
          ? stateAt.find((state) => state >= 0)
          : stateAt[at + move[0] * columns.length + move[1]];
      if (next >= 0 && (at < 0 || (column >= 0 && column < columns.length))) this.onPick(next);
    };
    this.sides = Array.from({ length: count }, () => {
      const grids = titles.map((title, panel) => labelledGrid(title, scene.panels, cell(panel)));
      const named = { role: "application", "aria-label": "Chart. Arrow keys move between states." };
      // A square number of panels comes from two variables, such as Taxi's passenger and goal.
      const across = Math.sqrt(titles.length);
      if (across > 2 && Number.isInteger(across)) named.style = `--across: ${across}`;
      const box = el("div", { class: "grids", tabindex: 0, onkeydown, ...named }, grids);
      return { heading: el("h2"), box, cells: [...box.querySelectorAll("[data-state]")] };
    });
    this.key = el("p", { class: "muted" });
    const sides = this.sides.map(({ heading, box }) => el("div", {}, heading, box));
    this.element.replaceChildren(el("div", { class: "sides" }, sides), this.key);
  }

  /** Each side is [title, frame, layer]; without a layer, it shows the actions. */
  show(scene, sides, picked) {
    const { symbols, amounts } = scene.panels;
    const names =
      symbols ?? scene.actions.map((name, at) => (amounts ? String(amounts[at]) : name));
    const places = amounts ?? names.map((_, at) => at);
    const ramp = colourScale(RAMPS.viridis, [Math.min(...places), Math.max(...places)]);
    const isFew = names.length <= PALETTE.length && !(amounts && names.length > 3);
    const colourOf = (action) => (isFew ? PALETTE[action] : ramp(places[action]));
    const room = names.every((name) => name.length <= 7) ? 7 : 3;
    this.picked = picked;
    sides.forEach(([title, frame, layer], at) => {
      const write = layer && inCells(layer.range, 3);
      this.sides[at].heading.textContent = title;
      for (const cell of this.sides[at].cells) {
        const state = Number(cell.dataset.state);
        const [action, value] = [frame.played[state], layer?.of(frame, state)];
        const isShown = frame.shown[state];
        const fill = isShown && (layer ? layer.colour(value) : colourOf(action));
        const text = () => (layer ? write(value) : names[action].slice(0, room));
        cell.textContent = isShown ? text() : action < 0 ? "" : "?";
        cell.style.cssText = fill ? `background: rgb(${fill}); color: ${inkOn(fill)}` : "";
        cell.classList.toggle("mistake", Boolean(frame.wrong?.[state]));
        cell.ariaCurrent = String(state === picked);
      }
    });
    const keys = names.map((name, at) => `${name.slice(0, room)} ${scene.actions[at]}`);
    const differs =
      !amounts || symbols
        ? keys.filter((_, at) => names[at].slice(0, room) !== scene.actions[at])
        : [];
    this.key.textContent = sides[0][2] ? "" : differs.slice(0, 20).join(" · ");
  }
}
