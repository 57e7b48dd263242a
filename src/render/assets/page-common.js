// What the parts of the page share: elements, numbers, colours and canvases.
/* global hashText */
/* exported byId, element, formatCount, formatPercent, formatTime, hasModifier, prepareCanvas,
   roveFocus, shade, swatch, themeColour, tooltip */
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes, so a name is never read as markup.
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatPercent(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

/**
 * @param {number} nanoseconds
 * @param {number} [digits] how many are significant
 */
function formatTime(nanoseconds, digits = 4) {
  const power = Math.min(Math.floor(Math.log10(Math.max(nanoseconds, 1)) / 3), 3);
  const value = Number((nanoseconds / 1000 ** power).toPrecision(digits));
  return `${value} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @type {Record<string, {label: string, from: number[], to: number[]}>} */
const PALETTE = JSON.parse(byId("palette").textContent ?? "");

/**
 * A colour from a range of the palette, which is always the same for one name.
 * @param {string} key
 * @param {string} [name] without it, the middle of the range
 */
function shade(key, name = "") {
  const { from, to } = PALETTE[key];
  const position = name ? (hashText(name) >>> 24) / 255 : 0.5;
  return `rgb(${from.map((low, i) => Math.round(low + (to[i] - low) * position))})`;
}

/**
 * A square of a palette's colour, and what it stands for.
 * @param {string} key
 * @param {string | Node} [text]
 * @param {string} [colour] for one that is not the palette's
 */
function swatch(key, text = PALETTE[key].label, colour = shade(key)) {
  const square = element("span", "swatch");
  square.style.background = colour;
  return [square, text];
}

/**
 * A colour of the style sheet, which differs between light and dark.
 * @param {string} name
 */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Whether a key is the browser's, as Alt-Left is.
 * @param {KeyboardEvent} event
 */
function hasModifier({ altKey, ctrlKey, metaKey }) {
  return altKey || ctrlKey || metaKey;
}

/**
 * Makes the children of a list one stop for Tab, in which the arrow keys move. Whoever fills the
 * list gives one child the tab index 0, and the others -1.
 * @param {HTMLElement} list
 */
function roveFocus(list) {
  const items = () => [.../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll("[tabindex]"))];
  /** @type {Record<string, number>} */
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
  list.addEventListener("focusin", ({ target }) => {
    for (const item of items()) item.tabIndex = item === target ? 0 : -1;
  });
  list.addEventListener("keydown", (event) => {
    if (!(event.key in steps) || hasModifier(event)) return;
    const all = items();
    const next = all.findIndex((item) => item === event.target) + steps[event.key];
    const item = all[Math.min(Math.max(next, 0), all.length - 1)];
    event.preventDefault();
    item.focus({ preventScroll: true });
    item.scrollIntoView({ block: "nearest" });
  });
}

const tooltip = {
  /**
   * @param {Node[]} lines
   * @param {number} x in the window, as is y
   * @param {number} y
   */
  show(lines, x, y) {
    const box = byId("tooltip");
    const { clientWidth, clientHeight } = document.documentElement;
    box.hidden = false;
    box.replaceChildren(...lines);
    box.style.left = "0";
    const fitsBelow = y + 16 + box.offsetHeight < clientHeight;
    box.style.left = `${Math.min(x + 12, clientWidth - box.offsetWidth - 4)}px`;
    box.style.top = `${Math.max(y + (fitsBelow ? 16 : -16 - box.offsetHeight), 0)}px`;
  },
  hide() {
    byId("tooltip").hidden = true;
  },
};

/**
 * Clears a canvas, and gives it the screen's resolution. Drawing is in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
function prepareCanvas(canvas) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = Math.round(canvas.clientWidth * window.devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * window.devicePixelRatio);
  context.scale(window.devicePixelRatio, window.devicePixelRatio);
  context.font = '11px "DejaVu Sans Mono", Menlo, Consolas, "Liberation Mono", monospace';
  return context;
}
