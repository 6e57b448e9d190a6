// Memories by status and type, each with its history.

import { get, path, remove } from "../api.js";
import { ask, inspect } from "../ui/dialogs.js";
import { button, h } from "../ui/dom.js";
import { select } from "../ui/forms.js";
import { toolbar } from "../ui/layout.js";
import { Listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { ago, badge, mono, muted } from "../ui/values.js";
import { byline, flags, typeChoice } from "./parts.js";

export const STATUSES = [
  ["approved", "Approved"],
  ["pending", "Pending"],
  ["rejected", "Rejected"],
  ["superseded", "Superseded"],
];

export function memoryList(space, { actor_id, ...first } = {}) {
  const onchange = () => listing.restart();
  const status = select(STATUSES, { "aria-label": "Status", onchange, value: first.status });
  const type = typeChoice(onchange, ["summary", "episode"]);
  type.value = first.type ?? "";
  const url = (memory) => space.url + path`/memories/${memory.memory_id}`;
  const forget = (memory) =>
    ask({
      title: "Delete this memory?",
      body: [
        h("blockquote", {}, memory.content),
        h("p", {}, "Its history goes too. The message that it came from stays."),
      ],
      verb: "Delete",
      tone: "danger",
      run: () => remove(url(memory)).then(listing.refresh),
    });
  const listing = new Listing({
    label: "Memories",
    fetch: (paging) =>
      get(`${space.url}/memories`, {
        ...paging,
        actor_id,
        status: status.value,
        memory_type: type.value,
      }),
    empty: () =>
      empty(
        `No ${status.value} memories`,
        "Memories are drawn from the messages that an agent posts.",
      ),
    item: (memory) =>
      h(
        "div",
        { class: "line" },
        h(
          "div",
          { class: "grow stack tight" },
          h("p", { class: "content" }, memory.content),
          memory.reason && muted(`Reason: ${memory.reason}`),
          h(
            "p",
            { class: "byline" },
            flags(memory),
            byline(space, memory),
            muted(mono(memory.namespace)),
            ago(memory.updated_at),
          ),
        ),
        button("History", () => inspect("History", history(url(memory))), { class: "small" }),
        button("Delete", () => forget(memory), { class: "small" }),
      ),
  });
  return [toolbar(status, type), listing.element];
}

const history = (url) =>
  new Listing({
    label: "History",
    fetch: (paging) => get(`${url}/history`, paging),
    empty: () => empty("No history"),
    columns: {
      Event: (each) => badge(each.event),
      Content: (each) => [
        each.content,
        each.reason && h("p", { class: "muted" }, `Reason: ${each.reason}`),
      ],
      By: (each) => mono(each.by ?? "—"),
      When: (each) => ago(each.at),
    },
  }).element;
