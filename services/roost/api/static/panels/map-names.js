// The names on the map: beside every square if there is room, and else on those that matter.

import { svg } from "../lib/dom.js";

export const LETTER = 7;
const LONGEST = 24;
const LINE = 13;

/** Cloud nodes share a long start or end, and differ in the rest. */
export function shortNames(names) {
  if (names.every((name) => name.length <= LONGEST)) return (name) => name;
  const long = names.filter((name) => name.length > LONGEST).map((name) => name.split(/(?<=[-.])/));
  const [first] = long;
  const shared = (part) => {
    let parts = 0;
    while (long.length > 1 && long.every((each) => each.length > parts + 1 && part(each, parts) === part(first, parts))) {
      parts += 1;
    }
    return parts;
  };
  const [head, tail] = [shared((each, n) => each[n]), shared((each, n) => each.at(-1 - n))];
  return (name) => {
    if (name.length <= LONGEST) return name;
    const parts = name.split(/(?<=[-.])/);
    const own = parts.slice(head, Math.max(head + 1, parts.length - tail)).join("");
    const text = `${head ? "…" : ""}${tail ? own.replace(/[-.]?$/, "…") : own}`;
    return text.length <= LONGEST ? text : `${text.slice(0, 9)}…${text.slice(10 - LONGEST)}`;
  };
}

const label = (node, text, x, y) => svg("text", { class: "name", "data-name": node.name, x, y }, text);

export const everyName = ({ cells, size, short }) =>
  [...cells.values()].map(({ node, x, y }) => label(node, short(node.name), x + size + 4, y + size - 4));

/** `names` has the most wanted first. One that would cover another is left out. */
export function someNames({ cells, size, short, width }, names) {
  const placed = [];
  return [...new Set(names)].filter((name) => cells.has(name)).map((name) => {
    const cell = cells.get(name);
    const length = short(name).length * LETTER;
    const fits = cell.x + size + 3 + length <= width;
    const x = Math.max(0, fits ? cell.x + size + 3 : cell.x - 3 - length);
    const isFree = (y) =>
      !placed.some((other) => Math.abs(other.y - y) < LINE && other.x < x + length && x < other.end);
    const y = [0, LINE].map((shift) => cell.y + size / 2 + 4 + shift).find(isFree);
    if (y === undefined) return null;
    placed.push({ x, y, end: x + length });
    return label(cell.node, short(name), x, y);
  });
}
