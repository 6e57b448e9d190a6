import { get } from "../api.js";
import { go } from "../routes.js";
import { h } from "../ui/dom.js";
import { submit } from "../ui/forms.js";
import { page } from "../ui/layout.js";
import { Listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { ago } from "../ui/values.js";

export function render({ space }) {
  const listing = new Listing({
    label: "People",
    fetch: (paging) => get(`${space.url}/actors`, paging),
    empty: () => empty("Nobody yet", "A person shows here once an agent posts their messages."),
    columns: {
      Person: (actor) =>
        h("a", { class: "name", href: space.link("people", actor.actor_id) }, actor.actor_id),
      "First seen": (actor) => ago(actor.created_at),
      "Last active": (actor) => ago(actor.last_active_at),
    },
  });
  const wanted = h("input", {
    type: "search",
    required: true,
    "aria-label": "Actor id",
    placeholder: "Actor id",
  });
  function onsubmit(event) {
    event.preventDefault();
    go(space.link("people", wanted.value));
  }
  return page(
    { title: "People", about: "See what is known of a person, or erase it." },
    h("form", { class: "toolbar", onsubmit }, wanted, submit("Open", "")),
    listing.element,
  );
}
