// What the parts of the page share: elements, numbers, colours and canvases.
/* exported byId, element, formatCount, formatPercent, formatTime, shade, swatch, prepareCanvas */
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
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
  const position = name ? (hash >>> 24) / 255 : 0.5;
  return `rgb(${from.map((low, i) => Math.round(low + (to[i] - low) * position))})`;
}

/**
 * A square of a palette's colour, and what it stands for.
 * @param {string} key
 * @param {string} [text]
 */
function swatch(key, text = PALETTE[key].label) {
  const square = element("span", "swatch");
  square.style.background = shade(key);
  return [square, text];
}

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
