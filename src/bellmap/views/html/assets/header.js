/** @file The top of a page, which holds the verdict, its figures and the theme switch. */

import { button, el } from "bellmap/dom.js";

/** Fill the header from a scene, or from any object that has these four of its properties. */
export function showHeader({ heading, verdict, figures, notes }) {
  const figureBoxes = figures.map(([name, text]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, text)),
  );
  const paragraphs = notes.map((note) => el("p", {}, note));
  document.getElementById("heading").textContent = heading;
  document.getElementById("verdict").textContent = verdict;
  document.getElementById("figures").replaceChildren(...figureBoxes);
  document.getElementById("notes").replaceChildren(...paragraphs);
}

/** Add the button that switches between light and dark. A page starts in the system's theme. */
export function addThemeSwitch() {
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const otherTheme = () => (isDark ? "Light" : "Dark");
  const switchTheme = () => {
    isDark = !isDark;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    themeButton.textContent = otherTheme();
  };
  const themeButton = button(otherTheme(), switchTheme, { id: "theme" });
  document.querySelector("header").append(themeButton);
}
