// Asks for a token.

import { token } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { form, muted, notice } from "../lib/widgets.js";

export function signInPage(refused, entered) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "ASCII characters without spaces",
  });
  const submit = () => {
    token.set(input.value.trim());
    entered();
  };
  return form({ class: "sign-in stack" }, submit,
    h("h1", {}, "Sign in"),
    refused && notice("bad", "That token is not accepted. It may have been revoked."),
    h("label", {}, "Token", input),
    muted("Use one from the server's --tokens file. Only this tab keeps it."),
    h("button", { class: "primary" }, "Sign in"));
}
