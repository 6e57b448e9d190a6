// The menu: the tenant's pages, the open space's pages, and who is signed in.

import { link } from "./routes.js";
import { signOut } from "./session.js";
import { button, h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";

const GROUPS = {
  Knowledge: { files: "Files", live: "Live data", search: "Search" },
  Memory: { review: "Review", memories: "Memories", people: "People" },
  Manage: { jobs: "Jobs", settings: "Settings" },
};

export function brand() {
  const logo = h("img", {
    src: new URL("icon.svg", import.meta.url),
    alt: "",
    width: 24,
    height: 24,
  });
  return h("a", { class: "brand", href: link() }, logo, "memspace");
}

export function sidebar({ identity, space, section }) {
  const item = (name, label, href, extra) =>
    h(
      "a",
      { href, "aria-current": name === section && "page" },
      icon(name || "spaces"),
      label,
      extra,
    );
  return h(
    "aside",
    { class: "sidebar" },
    button("Skip to the page", () => document.querySelector("main").focus(), { class: "skip" }),
    brand(),
    h(
      "nav",
      { "aria-label": "Main" },
      item("", "Spaces", link()),
      !identity?.actor_id && item("nodes", "Nodes", link("nodes")),
      space && h("p", { class: "space-name", title: space.name }, space.name),
      space && spaceItems(space, identity, item),
    ),
    h(
      "footer",
      {},
      identity &&
        h(
          "p",
          {},
          h("strong", {}, identity.name ?? identity.kind),
          h("span", { class: "muted" }, `Tenant ${identity.root_user_id}`),
        ),
      button("Sign out", () => signOut(), { class: "quiet small" }),
    ),
  );
}

function spaceItems(space, identity, item) {
  if (identity.actor_id) {
    return [
      item("search", "Search", space.link("search")),
      item("people", "About me", space.link("people", identity.actor_id)),
    ];
  }
  const waiting = h(
    "span",
    { id: "waiting", class: "count" },
    space.counts?.memories.pending || "",
  );
  return Object.entries(GROUPS).map(([title, pages]) => [
    h("p", { class: "group" }, title),
    Object.entries(pages).map(([name, label]) =>
      item(name, label, space.link(name), name === "review" && waiting),
    ),
  ]);
}

export function showWaiting(count) {
  document.getElementById("waiting")?.replaceChildren(count || "");
}
