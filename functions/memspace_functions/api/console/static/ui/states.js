// What shows in place of content, or beside it: loading, nothing, a failure, a notice.

import { button, fill, h } from "./dom.js";

export const loading = () =>
  h("p", { class: "state loading", role: "status" }, h("span", { class: "spinner" }), "Loading…");

export const empty = (title, hint, action) =>
  h("div", { class: "state" }, h("h2", {}, title), hint && h("p", {}, hint), action);

export function failure(error, retry) {
  // With no status it is a fault of the console's own, whose stack someone will want.
  if (error.status === undefined) console.error(error);
  const title = { 403: "This token may not do that", 404: "Not found" }[error.status];
  return h(
    "div",
    { class: "state failed", role: "alert" },
    h("h2", {}, title ?? "That did not work"),
    h("p", {}, error.message),
    retry && button("Try again", retry),
  );
}

export const notice = (tone, ...content) =>
  h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);

/** An element that shows what `produce` gives, once it has. */
export function later(produce) {
  const holder = h("div");
  async function run() {
    fill(holder, loading());
    try {
      fill(holder, await produce());
    } catch (error) {
      fill(holder, failure(error, run));
    }
  }
  run();
  return holder;
}

export function toast(message, tone = "good") {
  const element = h("div", { class: `toast ${tone}` }, h("span", {}, message));
  element.append(button("Close", () => element.remove(), { class: "quiet small" }));
  document.getElementById("toasts").append(element);
  if (tone === "good") setTimeout(() => element.remove(), 6000);
}
