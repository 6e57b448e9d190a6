// A chunk's text, and the place that it can be cited by.

import { button, h } from "../ui/dom.js";
import { text } from "../ui/values.js";

const LONG_CHARACTERS = 600;
const LONG_LINES = 8;

export function place({ locator, primary_key }) {
  const parts = Object.entries(locator ?? {}).map(([kind, value]) =>
    kind === "heading" ? value : `${kind} ${value}`,
  );
  return [...(primary_key == null ? [] : [text(primary_key)]), ...parts].join(" · ");
}

export function passage({ text: whole, locator }) {
  // A chunk starts with its heading, which the citation has already given.
  const lead = `${locator?.heading}\n`;
  const content = whole.startsWith(lead) ? whole.slice(lead.length).replace(/^\n/, "") : whole;
  const body = h("p", { class: "passage" }, content);
  if (content.length <= LONG_CHARACTERS && content.split("\n").length <= LONG_LINES) return body;
  body.classList.add("folded");
  const toggle = button(
    "Show all",
    () => {
      toggle.textContent = body.classList.toggle("folded") ? "Show all" : "Show less";
    },
    { class: "text" },
  );
  return [body, toggle];
}
