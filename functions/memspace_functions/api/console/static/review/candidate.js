// One memory in the review queue.

import { byline, flags } from "../memory/parts.js";
import { ask } from "../ui/dialogs.js";
import { button, fill, h, newId } from "../ui/dom.js";
import { field, form, submit } from "../ui/forms.js";
import { notice } from "../ui/states.js";
import { timeLeft } from "../ui/values.js";
import { replaced, showConversation, source } from "./evidence.js";

const LONGEST = 16_000;

/** The next row slides under the pointer, where a double click's second half would decide it. */
const oneClick = (run) => (event) => event.detail > 1 || run();

export class Candidate {
  /** `open`, `sent` (hidden, with its answer to come) or `closed` (shown, but past deciding). */
  state = "open";
  #fault = h("div", { class: "slot" });
  #editor = h("div", { class: "slot" });
  #space;
  #queue;
  #content;
  #actions;
  #area;

  constructor(space, memory, queue) {
    this.memory = memory;
    this.isFlagged = memory.flags.length > 0;
    this.#space = space;
    this.#queue = queue;
    this.#content = h("p", { class: "content", id: newId() }, memory.content);
    this.box = h("input", {
      type: "checkbox",
      "aria-label": "Select",
      "aria-describedby": this.#content.id,
    });
    this.#actions = h(
      "div",
      { class: "actions" },
      button("Edit", () => this.edit(), { class: "small quiet" }),
      button(
        "Reject",
        oneClick(() => this.reject()),
        { class: "small" },
      ),
      button(
        "Approve",
        oneClick(() => this.approve()),
        { class: "small approve" },
      ),
    );
    this.element = h(
      "li",
      {
        class: this.isFlagged ? "candidate flagged" : "candidate",
        tabindex: -1,
        "aria-labelledby": this.#content.id,
      },
      this.box,
      h(
        "div",
        { class: "stack tight" },
        this.#content,
        this.#editor,
        source(space, memory),
        replaced(space, memory),
        h(
          "p",
          { class: "byline" },
          flags(memory),
          byline(space, memory),
          memory.expires_at && timeLeft(memory.expires_at),
        ),
        this.#fault,
      ),
      this.#actions,
    );
  }

  get isEditing() {
    return Boolean(this.#area);
  }

  /** With the text on show, which is the editor's while that is open. */
  approve() {
    const content = this.#area?.value.trim() ?? this.memory.content;
    if (this.state !== "open" || !content) return;
    const send = () => this.#queue.decide([this], { decision: "approve", content });
    if (!this.isFlagged) return send();
    ask({
      title: "Approve a flagged memory?",
      body: [
        h("p", { class: "chips" }, flags(this.memory)),
        h("blockquote", {}, content),
        h("p", {}, "It reads as an order. Once approved, it goes into this person's prompts."),
      ],
      verb: "Approve anyway",
      tone: "danger",
      run: (close) => (close(), send()),
    });
  }

  reject() {
    if (this.state === "open") this.#queue.decide([this], { decision: "reject" });
  }

  showSource() {
    showConversation(this.#space, this.memory);
  }

  edit() {
    if (this.state !== "open") return;
    if (this.#area) return this.#area.focus();
    const area = h("textarea", {
      required: true,
      rows: 2,
      maxlength: LONGEST,
      value: this.memory.content,
    });
    const cancel = () => {
      this.#showEditor(null);
      this.element.focus();
    };
    const editor = form(
      () => this.approve(),
      field("Memory", area, "Enter approves, Shift+Enter starts a line, and Escape cancels."),
      [button("Cancel", cancel, { class: "small" }), submit("Save and approve", "primary small")],
    );
    area.addEventListener("keydown", (event) => {
      if (event.key === "Escape") cancel();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      editor.requestSubmit();
    });
    this.#showEditor(editor);
    area.focus();
    area.setSelectionRange(LONGEST, LONGEST);
  }

  #showEditor(editor) {
    fill(this.#editor, editor);
    this.#area = editor?.querySelector("textarea");
    this.#content.hidden = this.#actions.hidden = Boolean(editor);
  }

  markSent() {
    this.state = "sent";
    this.box.checked = false;
    this.element.hidden = true;
    fill(this.#fault);
  }

  /** Its decision was not taken, and can be made again. An edit is kept. */
  reopen(message) {
    this.state = "open";
    this.element.hidden = false;
    fill(this.#fault, notice("bad", `Not saved. ${message}`));
  }

  /** It was settled some other way. */
  close(message) {
    this.state = "closed";
    this.element.hidden = false;
    this.box.disabled = true;
    this.#showEditor(null);
    fill(this.#fault, notice("warn", message));
    fill(
      this.#actions,
      button("Dismiss", () => this.#queue.dismiss(this), { class: "small" }),
    );
  }
}
