// The small pieces that pages are made of.

import { h } from "./dom.js";

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const notice = (tone, ...text) => h("p", { class: `notice ${tone}` }, text);

export const empty = (text) => h("p", { class: "empty" }, text);

export const muted = (...text) => h("span", { class: "muted" }, text);

export const link = (href, text) => h("a", { href }, text);

export const row = (...children) => h("div", { class: "row" }, children);

export const spacer = () => h("span", { class: "grow" });

export const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", "data-key": text, onclick, ...attributes }, text);

export const panel = (title, tools, ...body) =>
  h("section", { class: "panel stack", "aria-label": title },
    row(h("h2", { class: "grow" }, title), tools),
    body);

/** `options` maps each value to its label. */
export const choice = (label, options, changed) =>
  h("select", { "aria-label": label, onchange: (event) => changed(event.target.value) },
    Object.entries(options).map(([value, text]) => h("option", { value }, text)));

export function form(attributes, submitted, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submitted();
  };
  return h("form", { ...attributes, onsubmit }, children);
}

/** Each column is `[heading, cell(item), class]`. */
export function table(columns, items) {
  const headings = columns.map(([text, , kind]) => h("th", { scope: "col", class: kind }, text));
  const cells = (item) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(item)));
  return h("div", { class: "scroll" },
    h("table", {},
      h("thead", {}, h("tr", {}, headings)),
      h("tbody", {}, items.map((item) => h("tr", {}, cells(item))))));
}

/** Each figure is `[label, value, tone]`. */
export const figures = (...items) =>
  h("dl", { class: "figures" },
    items.map(([label, value, tone]) =>
      h("div", { class: `figure ${tone || ""}` }, h("dt", {}, label), h("dd", {}, value))));

/** Labels without a value are left out. */
export const facts = (values) =>
  h("dl", { class: "facts" },
    Object.entries(values).map(([label, value]) =>
      value ? [h("dt", {}, label), h("dd", {}, value)] : null));

/** `keys` maps each label to the classes of its swatch. */
export const legend = (keys) =>
  h("div", { class: "row legend" },
    Object.entries(keys).map(([text, kind]) => h("span", {}, h("i", { class: kind }), text)));

/** Remembers the cursors that led to a page, since the API's only lead onward. */
export function pager(turned) {
  const cursors = [];
  const turn = (step) => () => {
    step();
    turned();
  };
  return {
    cursor: () => cursors.at(-1),
    rewind: () => cursors.splice(0),
    controls: (next) =>
      (next || cursors.length > 0) &&
      row(spacer(), muted(`Page ${cursors.length + 1}`),
        button("Previous", turn(() => cursors.pop()), { disabled: !cursors.length }),
        button("Next", turn(() => cursors.at(-1) === next || cursors.push(next)), {
          disabled: !next,
        })),
  };
}
