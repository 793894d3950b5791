// Elements are built from nodes and never from markup, so a user's text is always only text.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) content.append(child);
  element.replaceChildren(content);
  return element;
}

const drawn = new WeakMap();

/** Redraws only when `facts` have changed, so that the focus is not lost for nothing. */
export function redraw(element, facts, draw) {
  const key = JSON.stringify(facts);
  if (drawn.get(element) !== key) fill(element, draw());
  drawn.set(element, key);
}

export const byId = (id) => document.getElementById(id);
export const kbd = (key) => key && h("kbd", {}, key.length === 1 ? key.toUpperCase() : key);
export const note = (...children) => h("p", { class: "note" }, children);
export const loading = (text) => h("p", { class: "loading" }, text);
export const button = (content, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, content);
export const empty = (title, ...more) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, more));

export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
