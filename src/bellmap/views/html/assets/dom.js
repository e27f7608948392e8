/** @file These functions build elements. They append strings as text, never as markup. */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

const ARROW_MOVES = {
  ArrowUp: { down: -1, right: 0 },
  ArrowDown: { down: 1, right: 0 },
  ArrowLeft: { down: 0, right: -1 },
  ArrowRight: { down: 0, right: 1 },
};

/**
 * Return a new HTML element.
 *
 * An attribute named like `onclick` adds a listener, and one that is true is set with no value. A
 * child is a node, a string or an array of them. Attributes and children that are false, null or
 * undefined are left out.
 */
export function el(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/** Return a new SVG element. The arguments are those of `el`. */
export function svg(tag, attributes = {}, ...children) {
  return populate(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice("on".length), value);
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (isPresent(value)) {
      element.setAttribute(name, value);
    }
  }
  element.append(...children.flat().filter(isPresent));
  return element;
}

function isPresent(value) {
  return value !== false && value != null;
}

/** Return a button that calls `onclick` when it is pressed. */
export function button(text, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, text);
}

/** Return a box with a title above its parts. */
export function card(title, ...parts) {
  return el("section", { class: "card" }, el("h2", {}, title), ...parts);
}

/** Return a paragraph in the paler colour of remarks. */
export function remark(text) {
  return el("p", { class: "muted" }, text);
}

/** A group of buttons, of which one is pressed at a time. */
export class Choices {
  /** `options` maps each value to its button's text. A click calls `onChange(value)`. */
  constructor(label, options, initialValue, onChange) {
    this.buttons = Object.entries(options).map(([value, text]) => {
      const choose = () => {
        this.select(value);
        onChange(value);
      };
      return button(text, choose, { value });
    });
    const attributes = { class: "choices", role: "group", "aria-label": label };
    this.element = el("div", attributes, this.buttons);
    this.select(initialValue);
  }

  buttonFor(value) {
    return this.buttons.find((choice) => choice.value === value);
  }

  /** Show `value` as the chosen one, without calling `onChange`. */
  select(value) {
    for (const choice of this.buttons) {
      choice.ariaPressed = String(choice.value === value);
    }
  }
}

/** Return the `{down, right}` step of an arrow key's event, or undefined for any other key. */
export function arrowMove(event) {
  return ARROW_MOVES[event.key];
}

/**
 * Return a table whose rows and columns are labelled.
 *
 * `rows` and `columns` hold the labels, and `rowName` and `columnName` say what they are labels of.
 * `makeCell(row, column)` takes two indices and returns a `td` element.
 */
export function labelledGrid(title, { rowName, rows, columnName, columns }, makeCell) {
  const nameRow = el("tr", {}, el("td"), el("th", { colspan: columns.length }, columnName));
  const columnLabels = columns.map((label) => el("th", { scope: "col" }, label));
  const labelRow = el("tr", {}, el("td"), columnLabels);
  const bodyRows = rows.map((label, row) => {
    const cells = columns.map((_, column) => makeCell(row, column));
    return el("tr", {}, el("th", { scope: "row" }, label), cells);
  });

  const caption = title ? el("caption", {}, title) : null;
  const head = el("thead", {}, nameRow, labelRow);
  const table = el("table", {}, caption, head, el("tbody", {}, bodyRows));
  const scroller = el("div", { class: "scrolls" }, table);
  return el("div", { class: "labelled" }, el("span", {}, rowName), scroller);
}

/** Return the JSON that Python wrote into the page, parsed. */
export function pageData() {
  return JSON.parse(document.getElementById("data").textContent);
}
