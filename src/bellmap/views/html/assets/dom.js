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

export function pageData() {
  return JSON.parse(document.getElementById("data").textContent);
}
