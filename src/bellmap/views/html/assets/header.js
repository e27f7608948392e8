// The top of a page: the verdict, its figures, and the theme switch.

import { button, el } from "bellmap/dom.js";

export function showHeader({ heading, verdict, figures, notes }) {
  document.getElementById("heading").textContent = heading;
  document.getElementById("verdict").textContent = verdict;
  document
    .getElementById("figures")
    .replaceChildren(
      ...figures.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))),
    );
  document.getElementById("notes").replaceChildren(...notes.map((note) => el("p", {}, note)));
}

export function addThemeSwitch() {
  let dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const flip = () => {
    dark = !dark;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    control.textContent = dark ? "Light" : "Dark";
  };
  const control = button(dark ? "Light" : "Dark", flip, { id: "theme" });
  document.querySelector("header").append(control);
}
