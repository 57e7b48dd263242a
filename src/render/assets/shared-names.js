// Shortens names for the SVG and the HTML page. A name's end says what the function is, so
// template arguments and parameters go first, then the outer scopes, and last the middle.
/* exported shortenName, shortenApart */
"use strict";

// An operator's name, an arrow, or a bracket. The first two are matched only to be passed over.
const BRACKET = /\boperator ?(?:<=>|<<=?|>>=?|[<>]=?)|->|=>|[<>()]/g;
// A dot ends a scope only before a type, since GCC puts one before a suffix: "parse.isra.0".
const SCOPE_END = /::|\/|\.(?=[A-Z(])/g;
const LONGEST_KEPT_LIST = 8;
const SHORTEST_MIDDLE_CUT = 20;
const MOST_DIFFERENCES = 8;

/**
 * Many characters from U+1000 on are wide, so all count double.
 * @param {string} text
 */
function columnsOf(text) {
  return text.length + (text.match(/[\u1000-\u2025\u2027-\ud7ff\ue000-\uffff]/g)?.length ?? 0);
}

/**
 * For each character of a name, the number of long bracketed lists that it is in.
 * @param {string} name
 */
function listDepths(name) {
  const depths = new Int32Array(name.length);
  /** @type {number[]} */
  const open = [];
  for (const { 0: token, index } of name.matchAll(BRACKET)) {
    if (token === "<" || token === "(") open.push(index);
    if (token !== ">" && token !== ")") continue;
    // A "<" that is still open at a ")" was a comparison.
    while (token === ")" && name[open[open.length - 1]] === "<") open.pop();
    if (name[open[open.length - 1]] !== (token === ">" ? "<" : "(")) continue;
    const first = Number(open.pop()) + 1;
    if (index - first <= LONGEST_KEPT_LIST) continue;
    depths[first]++;
    depths[index]--;
  }
  for (let i = 1; i < depths.length; i++) depths[i] += depths[i - 1];
  return depths;
}

/**
 * The characters that are kept, with an ellipsis for each run of the others.
 * @param {string} name
 * @param {(at: number) => boolean} keeps
 */
function elide(name, keeps) {
  let text = "";
  for (let at = 0, inGap = false; at < name.length; at++) {
    const isPair = Number(name.codePointAt(at)) > 0xffff;
    const kept = keeps(at);
    if (kept) text += isPair ? name.slice(at, at + 2) : name[at];
    else if (!inGap) text += "…";
    inGap = !kept;
    if (isPair) at++;
  }
  return text;
}

/**
 * Fits a name into some columns. Pinned characters stay even where they do not fit.
 * @param {string} name
 * @param {number} room
 * @param {Set<number>} [pinned]
 * @returns {string}
 */
function shortenName(name, room, pinned) {
  if (columnsOf(name) <= room) return name;
  const depths = listDepths(name);
  const attempt = (/** @type {(at: number) => boolean} */ keeps) => (
    elide(name, pinned ? (at) => keeps(at) || pinned.has(at) : keeps));

  let best = "";
  for (let depth = 0; ; depth++) {
    const text = attempt((at) => depths[at] <= depth);
    if (columnsOf(text) > room) break;
    best = text;
  }
  if (best) return best;

  let start = 0;
  for (const { 0: token, index } of name.matchAll(SCOPE_END)) {
    if (depths[index] || index + token.length === name.length) continue;
    start = index + token.length;
    const text = attempt((at) => at >= start && !depths[at]);
    if (columnsOf(text) <= room) return text;
  }

  // In a narrow frame, the start of the function's own name is worth more than a second ellipsis.
  if (room < SHORTEST_MIDDLE_CUT && start && !pinned) return shortenName(name.slice(start), room);
  const left = [...depths.keys()].filter((at) => at >= start && !depths[at]);
  for (let count = Math.min(room - 1, left.length); count > 0; count--) {
    const tail = room < SHORTEST_MIDDLE_CUT ? 0 : Math.floor(count / 2);
    const kept = new Set([...left.slice(0, count - tail), ...left.slice(left.length - tail)]);
    const keeps = (/** @type {number} */ at) => kept.has(at);
    if (columnsOf(elide(name, keeps)) <= room) return attempt(keeps);
  }
  return "…";
}

/**
 * Pins in each name the word at which the names first differ.
 * @param {{name: string, pinned: Set<number>}[]} alike
 */
function pinDifference(alike) {
  let at = 0;
  while (alike.every(({ name }) => name[at] === alike[0].name[at])) at++;
  for (const { name, pinned } of alike) {
    const before = /\w*$/.exec(name.slice(Math.max(at - 12, 0), at))?.[0] ?? "";
    const after = /^\W{0,3}(?:\w+::)*\w*/.exec(name.slice(at, at + 32))?.[0] ?? "";
    for (let i = at - before.length; i < at + after.length; i++) pinned.add(i);
  }
}

/**
 * Shortens the names of a list so that different ones still read differently.
 * @param {string[]} names
 * @param {number} room
 */
function shortenApart(names, room) {
  const entries = [...new Set(names)].map((name) => (
    { name, text: shortenName(name, room), pinned: /** @type {Set<number>} */ (new Set()) }));
  for (let round = 0; round < MOST_DIFFERENCES; round++) {
    /** @type {Map<string, typeof entries>} */
    const byText = new Map(entries.map(({ text }) => [text, []]));
    for (const entry of entries) byText.get(entry.text)?.push(entry);
    if (byText.size === entries.length) break;
    for (const alike of byText.values()) {
      if (alike.length < 2) continue;
      pinDifference(alike);
      for (const entry of alike) entry.text = shortenName(entry.name, room, entry.pinned);
    }
  }
  return new Map(entries.map(({ name, text }) => [name, text]));
}
