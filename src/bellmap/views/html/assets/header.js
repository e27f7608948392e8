/** @file The top of a page, which holds the verdict, its figures and the theme switch. */

import { button, el } from "bellmap/dom.js";

const THEME_KEY = "bellmap-theme";

/** Fill the header from a scene, or from any object that has these four of its properties. */
export function showHeader({ heading, verdict, figures, notes }) {
  const figureBoxes = figures.map(([name, text]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, text)),
  );
  const paragraphs = notes.map((note) => el("p", {}, note));
  document.getElementById("heading").textContent = heading;
  document.getElementById("verdict").replaceChildren(...verdictParts(verdict));
  document.getElementById("figures").replaceChildren(...figureBoxes);
  document.getElementById("notes").replaceChildren(...paragraphs);
}

/** Return the first sentence, which says what to do, and then any others in plainer type. */
function verdictParts(verdict) {
  const match = /^(.*?\. )([A-Z].*)$/.exec(verdict);
  return match ? [match[1], el("span", { class: "reasons" }, match[2])] : [verdict];
}

/** Add the button that switches between light and dark. Until it is used, the system chooses. */
export function addThemeSwitch() {
  const { dataset } = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : systemIsDark.matches);
  const nameOtherTheme = () => {
    themeButton.textContent = isDark() ? "Light" : "Dark";
  };
  const switchTheme = () => {
    dataset.theme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
    nameOtherTheme();
  };
  const themeButton = button("", switchTheme, { id: "theme" });
  const savedTheme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (savedTheme) {
    dataset.theme = savedTheme;
  }
  nameOtherTheme();
  systemIsDark.addEventListener("change", nameOtherTheme);
  document.querySelector("header").prepend(themeButton);
}

/** Return `use(localStorage)`, or null where storage is withheld, as in a notebook's frame. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
