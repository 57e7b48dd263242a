// The page's flame graph. A frame's callees are found only once it is wide enough to draw.
/* global STATES, byId, element, formatCount, formatPercent, formatTime, hasModifier,
   prepareCanvas, shade, shortenName, stepAmongFrames, swatch, themeColour, tooltip */
/* exported Flame */
"use strict";

/**
 * @typedef {object} FlameNode
 * @property {number} label -1 for the root
 * @property {number} state an index into STATES
 * @property {FlameNode | null} parent
 * @property {number} depth
 * @property {number[]} rows those that pass through it
 * @property {number} weight
 * @property {number} samples
 * @property {FlameNode[] | null} children null until they are needed
 * @typedef {{node: FlameNode, depth: number, x: number, width: number}} Box
 */

const FRAME_HEIGHT = 18;
const NARROWEST_FRAME = 0.4;
const NARROWEST_LABELLED_FRAME = 26;
const NARROWEST_MARK = 2;
const FADED_OPACITY = 0.4;
const LONGEST_TOOLTIP_NAME = 500;

class Flame {
  /**
   * @param {Model} model
   * @param {Subset} subset
   * @param {(path: Path) => void} onPick
   */
  constructor(model, subset, onPick) {
    this.model = model;
    this.onPick = onPick;
    this.subset = subset;
    this.reverse = false;
    /** @type {Uint8Array | null} */
    this.marks = null;
    this.chosen = -1;
    // While a frame's callees are sought: the place of each among them, plus one.
    this.childOfKey = new Uint32Array(model.labels.length * STATES.length);
    /** @type {string[][]} by state and label */
    this.colours = STATES.map(() => new Array(model.labels.length));
    /** @type {Map<string, string>} by label and room, for the present layout */
    this.texts = new Map();
    this.scroller = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.scroller.querySelector("canvas"));
    /** @type {Box[][]} by depth */
    this.boxes = [];
    this.root = Flame.node(-1, 0, null);
    this.zoomed = this.root;
    /** The frame that the keys act on. It shows only once they are used. */
    this.cursor = this.root;
    this.showsCursor = false;

    this.scroller.addEventListener("scroll", () => this.draw());
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => tooltip.hide());
    this.canvas.addEventListener("pointerdown", () => { this.showsCursor = false; });
    this.canvas.addEventListener("click", (event) => this.pick(this.nodeAt(event)));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("keyup", (event) => event.key === "Tab" && this.showCursor());
    this.canvas.addEventListener("blur", () => {
      this.showsCursor = false;
      tooltip.hide();
      this.draw();
    });
    // Scrolling moves another frame under the pointer, but the cursor's tooltip can follow it.
    window.addEventListener("scroll", () => this.describeCursor(), { capture: true });
  }

  /** @param {FlameNode | undefined} node */
  pick(node) {
    if (!node) return;
    const labels = [];
    for (let at = node; at.parent; at = at.parent) labels.push(at.label);
    this.cursor = node;
    this.onPick({ labels: labels.reverse(), state: node.state });
  }

  /**
   * @param {number} label
   * @param {number} state
   * @param {FlameNode | null} parent
   * @returns {FlameNode}
   */
  static node(label, state, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    return { label, state, parent, depth, rows: [], weight: 0, samples: 0, children: null };
  }

  /**
   * @param {FlameNode} node
   * @param {number} row
   */
  addRow(node, row) {
    node.rows.push(row);
    node.weight += this.subset.weights[row];
    node.samples += this.subset.samples[row];
  }

  /** @param {FlameNode} node */
  childrenOf(node) {
    if (node.children) return node.children;
    const { starts, paths, states, labels } = this.model;
    const { childOfKey } = this;
    const children = [];
    for (const row of node.rows) {
      if (node.depth >= starts[row + 1] - starts[row]) continue;
      const label = paths[this.reverse ? starts[row] + node.depth : starts[row + 1] - 1 - node.depth];
      const key = label * STATES.length + states[row];
      childOfKey[key] ||= children.push(Flame.node(label, states[row], node));
      this.addRow(children[childOfKey[key] - 1], row);
    }
    for (const { label, state } of children) childOfKey[label * STATES.length + state] = 0;
    node.rows = [];
    node.children = children.sort(
      (a, b) => a.state - b.state || (labels[a.label].name < labels[b.label].name ? -1 : 1));
    return node.children;
  }

  /**
   * Starts over with other samples. A zoom must follow.
   * @param {Subset} subset
   * @param {boolean} reverse
   */
  load(subset, reverse) {
    this.subset = subset;
    this.reverse = reverse;
    this.root = Flame.node(-1, 0, null);
    for (const row of subset.rows) this.addRow(this.root, row);
  }

  /**
   * Zooms as far along a path as the samples allow.
   * @param {Path} path
   */
  zoom({ labels, state }) {
    this.zoomed = this.root;
    for (const label of labels) {
      const child = this.childrenOf(this.zoomed).find((node) => node.label === label && node.state === state);
      if (!child) break;
      this.zoomed = child;
    }
    this.layOut();
  }

  layOut() {
    const target = this.zoomed;
    byId("no-samples").hidden = target.weight > 0;
    this.scroller.hidden = !target.weight;
    const width = this.canvas.clientWidth;
    const scale = width / target.weight;
    this.boxes = [];
    this.texts.clear();
    for (let node = /** @type {FlameNode | null} */ (target); node; node = node.parent) {
      this.boxes[node.depth] = [{ node, depth: node.depth, x: 0, width }];
    }
    // Depth first, while the rows of a frame are still in the CPU's cache.
    for (const pending = [...this.boxes[target.depth]]; pending.length;) {
      const parent = /** @type {Box} */ (pending.pop());
      let x = parent.x;
      for (const node of this.childrenOf(parent.node)) {
        const box = { node, depth: node.depth, x, width: node.weight * scale };
        x += box.width;
        if (box.width < NARROWEST_FRAME) continue;
        (this.boxes[node.depth] ??= []).push(box);
        pending.push(box);
      }
    }
    for (const row of this.boxes) row.sort((a, b) => a.x - b.x);
    if (!this.cursorBox()) this.cursor = target;
    // The canvas is only as tall as what is in sight, since browsers limit its size.
    const spacer = /** @type {HTMLElement} */ (this.canvas.parentElement);
    spacer.style.height = `${this.boxes.length * FRAME_HEIGHT}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    this.reveal(target);
    this.describeCursor();
  }

  /**
   * Scrolls the graph, but not the page, until a frame is in sight.
   * @param {FlameNode} node
   */
  reveal({ depth }) {
    const { scrollTop, clientHeight } = this.scroller;
    const lowest = (depth + 1) * FRAME_HEIGHT - clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(scrollTop, lowest), depth * FRAME_HEIGHT);
  }

  draw() {
    const context = prepareCanvas(this.canvas);
    const first = Math.floor(this.scroller.scrollTop / FRAME_HEIGHT);
    const count = Math.ceil(this.canvas.clientHeight / FRAME_HEIGHT) + 1;
    const boxes = this.boxes.slice(first, first + count).flat();
    const [match, mark, onMark, text] = ["match", "mark", "on-mark", "text"].map(themeColour);
    const isChosen = (/** @type {Box} */ { node }) => node.parent && node.label === this.chosen;
    // White stands out among pale frames only if those are dimmed.
    const opacity = this.chosen < 0 ? 1 : Number(themeColour("unmarked"));
    context.translate(0, -this.scroller.scrollTop);
    for (const box of boxes) {
      const isMatch = this.marks?.[box.node.label];
      const isFaded = box.depth < this.zoomed.depth || (this.marks && !isMatch);
      if (isChosen(box)) continue;
      context.globalAlpha = isFaded ? FADED_OPACITY : opacity;
      this.drawBox(context, box, isMatch ? match : this.colourOf(box.node), isFaded ? text : "#1c1917");
    }
    for (const box of boxes.filter(isChosen)) {
      this.drawBox(context, { ...box, width: Math.max(box.width, NARROWEST_MARK) }, mark, onMark);
    }
    const cursor = this.cursorBox();
    if (!cursor || !this.showsCursor) return;
    context.strokeStyle = themeColour("cursor");
    context.lineWidth = 3;
    context.strokeRect(cursor.x + 1, cursor.depth * FRAME_HEIGHT + 1, Math.max(cursor.width - 3, 1), FRAME_HEIGHT - 3);
  }

  /** @param {FlameNode} node */
  labelOf(node) {
    return this.model.labels[node.label] ?? { name: "all", object: "", kind: "thread" };
  }

  /** @param {FlameNode} node */
  colourOf(node) {
    if (!node.parent) return shade("thread");
    const { name, kind } = this.labelOf(node);
    const key = this.model.hasWaits ? STATES[node.state] + (kind === "kernel" ? "-kernel" : "") : kind;
    return (this.colours[node.state][node.label] ??= shade(key, name));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {string} colour
   * @param {string} textColour
   */
  drawBox(context, { node, depth, x, width }, colour, textColour) {
    const inner = width > 3 ? width - 1 : width;
    context.fillStyle = colour;
    context.fillRect(x, depth * FRAME_HEIGHT, inner, FRAME_HEIGHT - 1);
    context.globalAlpha = 1;
    if (width < NARROWEST_LABELLED_FRAME) return;
    const room = Math.floor((inner - 6) / context.measureText("m").width);
    const key = `${node.label} ${room}`;
    const text = this.texts.get(key) ?? shortenName(this.labelOf(node).name, room);
    this.texts.set(key, text);
    context.fillStyle = textColour;
    context.fillText(text, x + 3, depth * FRAME_HEIGHT + 12, inner - 5);
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const row = this.boxes[Math.floor((offsetY + this.scroller.scrollTop) / FRAME_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {FlameNode} node */
  describe(node) {
    const { name, object } = this.labelOf(node);
    const facts = [formatCount(node.samples, "sample"), formatPercent(node.weight, this.root.weight)];
    if (this.model.profile.event.unit === "nanoseconds") facts.push(formatTime(node.weight));
    if (/^(alloc|live)-bytes$/.test(this.model.profile.event.name)) facts.push(formatCount(node.weight, "byte"));
    const lines = [element("b", "", shortenName(name, LONGEST_TOOLTIP_NAME)), element("div", "quiet", object),
      element("div", "", facts.join(", "))];
    if (this.model.hasWaits && node.parent) lines.push(element("div", "", ...swatch(STATES[node.state])));
    return lines;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const node = this.nodeAt(event);
    this.canvas.style.cursor = node ? "pointer" : "";
    if (node && event.pointerType !== "touch") tooltip.show(this.describe(node), event.clientX, event.clientY);
    else tooltip.hide();
  }

  cursorBox() {
    return this.boxes[this.cursor.depth]?.find(({ node }) => node === this.cursor);
  }

  /** The middle of the cursor's frame, down from the top of the window. */
  cursorY() {
    return this.canvas.getBoundingClientRect().top + (this.cursor.depth + 0.5) * FRAME_HEIGHT -
      this.scroller.scrollTop;
  }

  describeCursor() {
    const box = this.cursorBox();
    const { left, top, bottom } = this.canvas.getBoundingClientRect();
    const y = this.cursorY();
    const isInSight = y > Math.max(top, 0) && y < Math.min(bottom, window.innerHeight);
    if (box && this.showsCursor && isInSight) tooltip.show(this.describe(box.node), left + box.x, y);
    else tooltip.hide();
  }

  showCursor() {
    this.showsCursor = true;
    this.reveal(this.cursor);
    const { scrollPaddingTop, scrollPaddingBottom } = getComputedStyle(document.documentElement);
    const above = this.cursorY() - FRAME_HEIGHT - (parseFloat(scrollPaddingTop) || 0);
    const below = this.cursorY() + FRAME_HEIGHT + (parseFloat(scrollPaddingBottom) || 0) - window.innerHeight;
    window.scrollBy(0, Math.min(above, 0) || Math.max(below, 0));
    this.draw();
    this.describeCursor();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const box = this.cursorBox();
    if (!box || hasModifier(event)) return;
    const next = stepAmongFrames(this.boxes, box, event.key, true);
    if (next) this.cursor = next.node;
    else if (event.key === "Enter" || event.key === " ") this.pick(this.cursor);
    else return;
    event.preventDefault();
    this.showCursor();
  }
}
