import { call } from "./api.js";
import { signIn } from "./session.js";
import { brand } from "./sidebar.js";
import { h } from "./ui/dom.js";
import { field, form, submit } from "./ui/forms.js";
import { notice } from "./ui/states.js";

export function signInForm(reason) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const ended = reason && notice("warn", `You were signed out. ${reason}`);
  async function check() {
    ended?.remove();
    const value = input.value.trim();
    await call("GET", "whoami", { as: value });
    signIn(value);
  }
  return h(
    "main",
    { class: "sign-in" },
    brand(),
    h(
      "div",
      { class: "card padded stack" },
      h("h1", {}, "Sign in"),
      ended,
      form(check, [field("Token", input, "It is kept in this tab only.")], [submit("Sign in")]),
    ),
    h(
      "p",
      { class: "muted" },
      h("code", {}, "memspace serve"),
      " prints a link that signs you in. On AWS, ",
      h("code", {}, "memspace login"),
      " gets you a token.",
    ),
  );
}
