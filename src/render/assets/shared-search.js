// How the SVG and the HTML page read what is typed into their search fields.
/* exported NO_SEARCH, readSearch */
"use strict";

const NO_SEARCH = "Not found, and not a valid regular expression";

/**
 * @param {string} name
 * @param {string[]} pieces
 */
function holdsInOrder(name, pieces) {
  let from = 0;
  return pieces.every((piece) => {
    const at = name.indexOf(piece, from);
    from = at + piece.length;
    return at >= 0;
  });
}

/**
 * Names are full of the operators of regular expressions, so a text is literal if any name holds
 * it. An ellipsis stands for anything, as it does in a shortened name. Only a text that no name
 * holds is a regular expression. Returns null if it is not a valid one.
 * @param {string} text
 * @param {boolean} ignoreCase
 * @param {string[]} names
 * @returns {{test: (name: string) => boolean, isLiteral: boolean} | null}
 */
function readSearch(text, ignoreCase, names) {
  const fold = (/** @type {string} */ words) => (ignoreCase ? words.toLowerCase() : words);
  for (const literal of new Set([text, text.trim() || text])) {
    const pieces = fold(literal).split("…");
    const test = (/** @type {string} */ name) => holdsInOrder(fold(name), pieces);
    if (names.some(test)) return { test, isLiteral: true };
  }
  try {
    const pattern = new RegExp(text, ignoreCase ? "i" : "");
    return { test: (name) => pattern.test(name), isLiteral: false };
  } catch {
    return null;
  }
}
