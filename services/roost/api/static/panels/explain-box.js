// The way from a name, or part of one, to an explanation.

import { h } from "../lib/dom.js";
import { clusterHref, query } from "../lib/format.js";
import { form } from "../lib/widgets.js";

export function explainBox(cluster, text) {
  const input = h("input", {
    placeholder: "Pod or workload",
    "aria-label": "Pod or workload to explain",
    title: "name, namespace/name or namespace/Kind/name. Part of a name will do.",
    pattern: ".*\\S.*",
    maxlength: 400,
    spellcheck: "false",
    autocapitalize: "off",
    required: true,
    value: text,
  });
  const go = () => {
    location.hash = clusterHref(cluster, "find") + query({ name: input.value.trim() });
  };
  return form({ class: "row" }, go, input, h("button", {}, "Explain"));
}
