// Building elements. Children are appended as nodes or as text, so a label is never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

export function el(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(text, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, text);
}

/** Buttons of which one is pressed; `options` maps each value to its text. */
export function choices(label, options, initial, onChange) {
  const group = el("div", { class: "choices", role: "group", "aria-label": label });
  group.select = (value) => {
    for (const each of group.children) each.ariaPressed = String(each.value === value);
  };
  for (const [value, text] of Object.entries(options)) {
    const choose = () => {
      group.select(value);
      onChange(value);
    };
    group.append(button(text, choose, { value }));
  }
  group.select(initial);
  return group;
}

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** The rows down and the columns right that an arrow key stands for. */
export function moveOf(event) {
  return MOVES[event.key];
}

/** A table with named rows and columns, whose cells `cell(row, column)` makes. */
export function labelledGrid(title, { rowName, rows, columnName, columns }, cell) {
  const top = el("tr", {}, el("td"), el("th", { colspan: columns.length }, columnName));
  const heads = columns.map((name) => el("th", { scope: "col" }, name));
  const body = rows.map((name, row) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      columns.map((_, column) => cell(row, column)),
    ),
  );
  const head = el("thead", {}, top, el("tr", {}, el("td"), heads));
  const table = el("table", {}, title && el("caption", {}, title), head, el("tbody", {}, body));
  return el(
    "div",
    { class: "labelled" },
    el("span", {}, rowName),
    el("div", { class: "scrolls" }, table),
  );
}

export function pageData() {
  return JSON.parse(document.getElementById("data").textContent);
}
