// Getting around in the SVG and the HTML page: the browser's history, and the arrow keys.
/* exported Address, hashText, stepAmongFrames */
"use strict";

/**
 * An address names a frame by a hash, which is short and never fits another profile's frame by
 * its position alone.
 * @param {string} text
 * @param {number} [hash] of what comes before
 */
function hashText(text, hash = 1) {
  for (let i = 0; i < text.length; i++) {
    hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 0;
}

/**
 * The state of a view, kept after the "#" of its address. Every change goes through here, so Back,
 * Forward, a reload and a copy of the address all show what the user saw.
 */
class Address {
  /**
   * @param {Record<string, string>} defaults
   * @param {(state: Record<string, string>, changed: (...keys: string[]) => boolean) => void} show
   */
  constructor(defaults, show) {
    this.defaults = defaults;
    this.show = show;
    /** @type {Record<string, string>} */
    this.state = {};
    this.lastGesture = "";
    window.addEventListener("popstate", () => this.read());
  }

  /** Shows what the address says. */
  read() {
    const given = new URLSearchParams(window.location.hash.slice(1));
    this.lastGesture = "";
    this.apply(Object.fromEntries(
      Object.entries(this.defaults).map(([key, value]) => [key, given.get(key) ?? value])));
  }

  /** @param {Record<string, string>} state */
  apply(state) {
    const earlier = this.state;
    this.state = state;
    this.show(state, (...keys) => keys.some((key) => state[key] !== earlier[key]));
  }

  /**
   * Takes a step that Back undoes.
   * @param {Record<string, string>} changes
   * @param {string} [gesture] changes in a row with the same gesture, such as typing, are one step
   */
  go(changes, gesture = "") {
    if (Object.keys(changes).every((key) => changes[key] === this.state[key])) return;
    const state = { ...this.state, ...changes };
    const given = Object.entries(state).filter(([key, value]) => value !== this.defaults[key]);
    const method = gesture && gesture === this.lastGesture ? "replaceState" : "pushState";
    this.lastGesture = gesture;
    try {
      window.history[method](null, "", `#${new URLSearchParams(given)}`);
    } catch {
      // A sandboxed frame has no address of its own, and the view works without one.
    }
    this.apply(state);
  }

  endGesture() {
    this.lastGesture = "";
  }
}

/**
 * The frame beside one, its caller, or its widest callee; the same frame if there is none.
 * @template {{depth: number, x: number, width: number}} Placed
 * @param {Placed[][]} rows the frames in sight by depth, each from left to right
 * @param {Placed} from
 * @param {string} key as in a keyboard event
 * @param {boolean} rootIsAtTop
 * @returns {Placed | null} null if the key is not an arrow
 */
function stepAmongFrames(rows, from, key, rootIsAtTop) {
  const holds = (/** @type {Placed} */ outer, /** @type {Placed} */ { x, width }) => (
    x + width / 2 >= outer.x && x + width / 2 < outer.x + outer.width);
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const row = rows[from.depth];
    return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)] ?? from;
  }
  if (key !== "ArrowUp" && key !== "ArrowDown") return null;
  if ((key === "ArrowUp") === rootIsAtTop) {
    return rows[from.depth - 1]?.find((caller) => holds(caller, from)) ?? from;
  }
  const callees = rows[from.depth + 1]?.filter((callee) => holds(from, callee)) ?? [];
  return callees.reduce((a, b) => (b.width > a.width ? b : a), callees[0] ?? from);
}
