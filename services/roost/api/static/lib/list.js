// Lists that can be searched, filtered and paged. The address keeps all three.

import { address } from "./address.js";
import { h, replace } from "./dom.js";
import { live } from "./live.js";
import { button, choice, empty, muted, panel, row, spacer } from "./widgets.js";

const TYPING_MS = 250;
const LONGEST_SEARCH = 400;

/** As the API searches: a literal piece of one field, whatever its case. */
export const matches = (search, ...fields) =>
  fields.some((field) => field?.toLowerCase().includes(search.trim().toLowerCase()));

/** The address has the text under `key` at once, and `changed` is called when typing rests. */
export function searchBox(label, key, changed) {
  let timer;
  const oninput = () => {
    address.set({ [key]: input.value.trim() });
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && changed(), TYPING_MS);
  };
  const input = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": label,
    "data-key": key,
    maxlength: LONGEST_SEARCH,
    spellcheck: "false",
    autocapitalize: "off",
    value: address.get(key),
    oninput,
  });
  return input;
}

/** A `choice` that the address keeps under `key`. */
export function keptChoice(label, key, options, changed, usual = Object.keys(options)[0]) {
  const select = choice(label, options, (value) => {
    address.set({ [key]: value === usual ? "" : value });
    changed();
  });
  select.value = Object.hasOwn(options, address.get(key)) ? address.get(key) : usual;
  return select;
}

/** The API's cursors only lead onward, so the address has all that led to this page. */
function pager(key, turned) {
  const cursors = () => address.get(key).split(".").filter(Boolean);
  const number = muted();
  let next;
  const turn = (to) => {
    address.set({ [key]: to.join(".") });
    show(null);
    turned();
  };
  const back = button("Previous", () => cursors().length && turn(cursors().slice(0, -1)));
  const on = button("Next", () => next && turn([...cursors(), next]));
  const element = row(spacer(), number, back, on);

  // A disabled or hidden button would drop the focus.
  function show(cursor) {
    next = cursor;
    replace(number, `Page ${cursors().length + 1}`);
    back.ariaDisabled = !cursors().length;
    on.ariaDisabled = !next;
    element.hidden = !next && !cursors().length && !element.contains(document.activeElement);
  }

  show(null);
  return { element, show, cursor: () => cursors().at(-1) };
}

/**
 * A panel with a search box. `key` prefixes its parameters in the address.
 * - `load({ search, cursor, ...filters })` gives a page. Its `next`, if any, leads on.
 * - `render(page)` draws it, and gives `list.nothing(text)` for one with no rows.
 * - `choices` maps a filter to `[label, options]`. `filters` names those that `list.set` sets.
 * - `isVacant(page)` hides the whole panel, unless the reader has narrowed it.
 */
export function listPanel(signal, options) {
  const { title, key, load, render, choices = {}, filters = [], tools, isVacant, everyMs } = options;
  const keyOf = (name) => `${key}.${name}`;
  const pages = pager(keyOf("page"), () => view.reload());
  const search = searchBox(`Search ${title.toLowerCase()}`, keyOf("search"), reload);
  const selects = Object.entries(choices).map(([name, [label, values]]) =>
    [name, keptChoice(label, keyOf(name), values, reload)]);

  const wanted = () => ({
    ...Object.fromEntries(["search", ...filters].map((name) => [name, address.get(keyOf(name))])),
    ...Object.fromEntries(selects.map(([name, select]) => [name, select.value])),
    cursor: pages.cursor(),
  });
  const isNarrowed = () => Object.values(wanted()).some(Boolean);

  /** The question has changed, so the list starts again at its first page. */
  function reload() {
    address.set({ [keyOf("page")]: "" });
    pages.show(null);
    view.reload();
  }

  const view = live(signal, () => load(wanted()), (page) => {
    pages.show(page.next);
    if (isVacant) {
      const inUse = isNarrowed() || element.contains(document.activeElement);
      element.classList.toggle("vacant", isVacant(page) && !inUse);
    }
    return render(page);
  }, everyMs);
  const controls = [tools, search, selects.map(([, select]) => select)];
  const element = panel(title, controls, view.element, pages.element);
  element.classList.toggle("vacant", Boolean(isVacant));

  return {
    element,
    reload,
    refresh: view.refresh,
    get: (name) => wanted()[name],
    set(name, value) {
      address.set({ [keyOf(name)]: value });
      reload();
    },
    nothing: (text) => empty(isNarrowed() ? "Nothing matches." : text),
  };
}
