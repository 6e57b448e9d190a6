// Builds the API's `filters` from rows of a field, an operator and a value.

import { keepLongIntegers } from "../api.js";
import { button, h, newId } from "../ui/dom.js";
import { select } from "../ui/forms.js";

const OPERATORS = {
  is: (typed) => ({ in: readings(typed) }),
  "is not": (typed) => ({ nin: readings(typed) }),
  "is one of": (typed) => ({ in: typed.split(",").flatMap((each) => readings(each.trim())) }),
  "starts with": (typed) => ({ prefix: typed }),
  ">": (typed) => ({ gt: readings(typed)[0] }),
  "≥": (typed) => ({ gte: readings(typed)[0] }),
  "<": (typed) => ({ lt: readings(typed)[0] }),
  "≤": (typed) => ({ lte: readings(typed)[0] }),
  "is present": () => ({ exists: true }),
  "is missing": () => ({ exists: false }),
};

/** An account id is a string of digits and a port is a number. Nobody should have to say which. */
function readings(typed) {
  const literal = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(typed);
  return literal ? [JSON.parse(typed, keepLongIntegers), typed] : [typed];
}

export class Filters {
  #known = h("datalist", { id: newId() });
  #rows = new Map();
  element = h("div", { class: "stack tight slot" });
  addButton = h(
    "span",
    {},
    button("Add a filter", () => this.#add()),
    this.#known,
  );

  offer(fields) {
    this.#known.replaceChildren(
      ...[...new Set(fields)].sort().map((value) => h("option", { value })),
    );
  }

  get value() {
    const all = [...this.#rows.values()].map((read) => read());
    return all.length > 1 ? { and: all } : all[0];
  }

  #add() {
    const name = h("input", {
      "aria-label": "Field",
      placeholder: "Field",
      list: this.#known.id,
      required: true,
    });
    const value = h("input", { "aria-label": "Value", placeholder: "Value" });
    const operator = select(
      Object.keys(OPERATORS).map((each) => [each, each]),
      {
        "aria-label": "Operator",
        onchange: () => (value.hidden = OPERATORS[operator.value].length === 0),
      },
    );
    const drop = () => {
      this.#rows.delete(row);
      row.remove();
      this.addButton.firstChild.focus();
    };
    const row = h(
      "div",
      { class: "toolbar", role: "group", "aria-label": "Filter" },
      name,
      operator,
      value,
      button("Remove", drop, { class: "quiet" }),
    );
    this.#rows.set(row, () => ({
      [name.value.trim()]: OPERATORS[operator.value](value.value.trim()),
    }));
    this.element.append(row);
    name.focus();
  }
}
