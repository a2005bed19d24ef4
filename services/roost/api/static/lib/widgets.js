// The small pieces that pages are made of.

import { h } from "./dom.js";

const LONG_NAME = /(\S{56})(\S{8,})(\S{36})/u;

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const notice = (tone, ...text) => h("p", { class: `notice ${tone}` }, text);

export const empty = (text) => h("p", { class: "empty" }, text);

export const muted = (...text) => h("span", { class: "muted" }, text);

/** roost writes commands between backticks. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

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

/** A name may have 253 characters. Its middle is folded away, and is still there to copy. */
function foldLongNames(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const long = [];
  while (walker.nextNode()) if (LONG_NAME.test(walker.currentNode.data)) long.push(walker.currentNode);
  if (long.length) element.title = element.textContent;
  for (const text of long) {
    const parts = text.data.split(LONG_NAME);
    text.replaceWith(...parts.map((part, index) => (index % 4 === 2 ? h("span", { class: "folded" }, part) : part)));
  }
  return element;
}

const cell = ([heading, content, kind], item) =>
  foldLongNames(h("td", { class: kind, "data-label": heading }, content(item)));

/** Each column is `[heading, cell(item), class]`. The class is `number`, or `prose` for sentences. */
export function table(columns, items) {
  const headings = columns.map(([text, , kind]) => h("th", { scope: "col", class: kind }, text));
  const cells = (item) => columns.map((column) => cell(column, item));
  const element = h("table", {},
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, items.map((item) => h("tr", {}, cells(item)))));
  const tracks = columns.map(([, , kind]) => (kind === "prose" ? "var(--prose)" : "var(--plain)"));
  element.classList.toggle("wordy", columns.filter(([, , kind]) => kind === "prose").length > 1);
  element.style.setProperty("--columns", tracks.join(" "));
  return h("div", { class: "scroll" }, element);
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
