// A list from the API: a page at a time, with its loading, empty and error states.

import { button, fill, h } from "./dom.js";
import { failure, loading, notice } from "./states.js";
import { number } from "./values.js";

const PAGE_SIZE = 50;
const BUSY_MS = 1000;
const IDLE_MS = 8000;

/**
 * `fetch({limit, next_token})` gives a page, and `empty()` stands in for one with no items.
 * `columns` maps each heading to a function of the item; or else `item` draws the whole of one.
 * With `busy`, the list keeps itself current, and faster while that is true of any item.
 */
export class Listing {
  element = h("div", { class: "card listing" });
  #fault = h("div", { class: "slot" });
  #range = h("span", { class: "muted" });
  #previous = button("Previous", () => this.#turn(this.#pages.slice(0, -1)), { class: "small" });
  #next = button("Next", () => this.#turn([...this.#pages, this.#following]), { class: "small" });
  #footer = h("footer", {}, this.#range, this.#previous, this.#next);
  #pages;
  #following;
  #options;
  #frame;
  #body;
  #timer;
  #rows = new Map();
  #asked = 0;

  constructor(options) {
    this.#options = options;
    const { label, columns } = options;
    this.#body = columns ? h("tbody") : h("ul", { class: "items", "aria-label": label });
    const headings = Object.keys(columns ?? {}).map((name) => h("th", { scope: "col" }, name));
    this.#frame = !columns
      ? this.#body
      : h(
          "div",
          { class: "scroll" },
          h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, headings)), this.#body),
        );
    this.restart();
  }

  /** From the first page, as after a change of filter. */
  restart = () => {
    fill(this.element, loading());
    return this.#turn([{ token: undefined, offset: 0 }]);
  };

  refresh = () => this.#turn(this.#pages);

  async #turn(pages) {
    clearTimeout(this.#timer);
    const asked = ++this.#asked;
    const { fetch, busy } = this.#options;
    this.#pages = pages;
    let wait = IDLE_MS;
    try {
      const page = await fetch({ limit: PAGE_SIZE, next_token: pages.at(-1).token });
      if (asked !== this.#asked) return;
      if (!page.items.length && pages.length > 1) return await this.#turn(pages.slice(0, -1));
      this.#draw(page);
      if (busy && page.items.some(busy)) wait = BUSY_MS;
    } catch (error) {
      if (asked !== this.#asked) return;
      this.#fail(error);
      // Asking again would not help, and each denial is a line in the audit log.
      if (error.status >= 400 && error.status < 429) return;
    }
    if (busy) this.#watch(wait);
  }

  #watch(wait) {
    this.#timer = setTimeout(() => {
      if (!this.element.isConnected) return;
      if (document.hidden) this.#watch(BUSY_MS);
      else this.refresh();
    }, wait);
  }

  #fail(error) {
    if (!this.element.contains(this.#frame))
      return fill(this.element, failure(error, this.refresh));
    const retry = button("Try again", this.refresh, { class: "small" });
    return fill(this.#fault, notice("bad", `This list is out of date. ${error.message} `, retry));
  }

  #draw({ items, next_token, total }) {
    if (!items.length) return fill(this.element, this.#options.empty());
    if (!this.element.contains(this.#frame))
      fill(this.element, this.#fault, this.#frame, this.#footer);
    fill(this.#fault);
    this.#place(items);
    const { offset } = this.#pages.at(-1);
    const end = offset + items.length;
    this.#following = { token: next_token, offset: end };
    this.#range.textContent = `${number(offset + 1)}–${number(end)}${total ? ` of ${number(total)}` : ""}`;
    this.#previous.disabled = !offset;
    this.#next.disabled = !next_token;
    this.#footer.hidden = !offset && !next_token;
  }

  /** A row that has not changed is not touched, so a refresh takes no focus or selection. */
  #place(items) {
    const rows = new Map();
    for (const item of items) {
      let key = JSON.stringify(item);
      while (rows.has(key)) key += "+";
      rows.set(key, this.#rows.get(key) ?? this.#row(item));
    }
    for (const [key, row] of this.#rows) if (!rows.has(key)) row.remove();
    [...rows.values()].forEach((row, at) => {
      if (this.#body.children[at] !== row)
        this.#body.insertBefore(row, this.#body.children[at] ?? null);
    });
    this.#rows = rows;
  }

  #row(item) {
    const { columns, item: draw } = this.#options;
    if (!columns) return h("li", {}, draw(item));
    return h(
      "tr",
      {},
      Object.values(columns).map((cell) => h("td", {}, cell(item))),
    );
  }
}

/** A `fetch` for items that are already here. */
export const pagesOf =
  (items) =>
  ({ limit, next_token: start = 0 }) => ({
    items: items.slice(start, start + limit),
    next_token: start + limit < items.length ? start + limit : null,
    total: items.length,
  });
