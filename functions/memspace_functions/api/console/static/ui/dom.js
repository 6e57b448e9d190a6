// The only way that elements are made. A string is always a text node, never markup.

const PROPERTIES = new Set(["value", "checked"]);
const isNothing = (value) => value === null || value === undefined || value === false;

export function h(tag, attributes = {}, ...children) {
  const element = fill(document.createElement(tag), children);
  for (const [name, value] of Object.entries(attributes)) {
    if (isNothing(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => !isNothing(child)));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

let lastId = 0;
export const newId = () => `id-${++lastId}`;
