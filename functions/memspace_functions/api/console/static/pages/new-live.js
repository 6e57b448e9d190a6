import { allItems, post } from "../api.js";
import { strategyEditor } from "../knowledge/strategy-editor.js";
import { artifactLink, go, link } from "../routes.js";
import { fill, h } from "../ui/dom.js";
import { field, form, numberIn, select, submit } from "../ui/forms.js";
import { page, section } from "../ui/layout.js";
import { empty, later } from "../ui/states.js";

export async function render({ space }) {
  const nodes = await allItems("nodes");
  const heading = { title: "New live artifact", back: ["Live data", space.link("live")] };
  if (!nodes.length) {
    return page(
      heading,
      h(
        "div",
        { class: "card" },
        empty(
          "No node has been heard from",
          "Put a Node Completed event on the bus first. If you have, it may have been rejected.",
          h("a", { class: "button", href: link("nodes") }, "See the nodes"),
        ),
      ),
    );
  }
  const rest = h("div");
  const node = select(
    [["", "Choose a node…"], ...nodes.map((each, at) => [at, `${each.bot_id} / ${each.node_id}`])],
    {
      onchange: () =>
        fill(rest, node.value !== "" && later(() => proposal(space, nodes[node.value]))),
    },
  );
  return page(
    heading,
    h(
      "div",
      { class: "card padded" },
      field("Node", node, "A strategy is inferred from its last output."),
    ),
    rest,
  );
}

async function proposal(space, { bot_id, node_id }) {
  const source = { bot_id, node_id };
  const inferred = await post(`${space.url}/artifacts/infer_embedding_strategy`, source);
  const editor = strategyEditor(space, inferred.embedding_strategy, source);
  const name = h("input", { required: true, value: node_id });
  const description = h("input");
  const staleAfter = h("input", { type: "number", min: 1 });

  async function create() {
    if (!(await editor.validate())) return;
    const minutes = numberIn(staleAfter);
    const artifact = await post(`${space.url}/artifacts`, {
      name: name.value,
      description: description.value,
      origin: "NODE_RESULT",
      source,
      embedding_strategy: editor.value(),
      stale_after: minutes && minutes * 60,
    });
    go(artifactLink(space, artifact));
  }

  const fields = [
    h(
      "div",
      { class: "grid three" },
      field("Name", name),
      field("Description", description, "Agents read it to choose where to look."),
      field("Stale after (minutes)", staleAfter, "Empty: never."),
    ),
    editor.element,
  ];
  return h(
    "div",
    { class: "split" },
    section("Artifact", form(create, fields, [editor.validateButton, submit("Create and sync")])),
    section(
      "Why this strategy",
      h(
        "ul",
        { class: "reasons" },
        inferred.reasons.map((reason) => h("li", {}, reason)),
      ),
      h(
        "p",
        { class: "hint" },
        inferred.inferred_by === "model"
          ? "Proposed by the chat model, from a profile of the output."
          : "Inferred by rules, from a profile of the output.",
      ),
    ),
  );
}
