// A list that has come whole with its page, and so is searched and lengthened without a call.

import { h, redraw } from "./dom.js";
import { count } from "./format.js";
import { matches, searchBox } from "./list.js";
import { button, empty, muted, panel, row, spacer, table } from "./widgets.js";

const FIRST_ROWS = 10;
const MORE_ROWS = 100;

function texts(item) {
  const own = Object.values(item).filter((value) => typeof value === "string");
  return item.namespace ? [...own, `${item.namespace}/${item.pod ?? item.name ?? ""}`] : own;
}

/** Nothing for an empty list. `total` is greater than its length if the API cut it short. */
export function loadedList(title, key, columns, items, total = items.length) {
  if (!total) return null;
  const body = h("div", { class: "stack" });
  const search = searchBox(`Search ${title.toLowerCase()}`, `${key}.search`, show);
  let most = FIRST_ROWS;

  function show() {
    const found = items.filter((item) => matches(search.value, ...texts(item)));
    const cut = total > items.length && muted(`Only the first ${count(items.length)} are here; the command line has all.`);
    const more = () => {
      most += MORE_ROWS;
      show();
    };
    // The button stays once it has been used, or the focus would be lost.
    const attributes = { "aria-disabled": String(found.length <= most) };
    redraw(body,
      found.length ? table(columns, found.slice(0, most)) : empty("Nothing matches."),
      (found.length > FIRST_ROWS || cut) && row(cut, spacer(), button("Show more", more, attributes)));
  }

  show();
  return panel(title, [muted(count(total)), search], body);
}
