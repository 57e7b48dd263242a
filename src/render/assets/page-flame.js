// The page's flame graph. A frame's callees are found only once it is wide enough to draw.
/* global STATES, byId, element, formatCount, formatPercent, formatTime, prepareCanvas, shade,
   swatch */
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
 * @typedef {{node: FlameNode, x: number, width: number}} Box
 */

const FRAME_HEIGHT = 18;
const NARROWEST_FRAME = 0.4;
const MATCH_COLOUR = "#e879f9";
const VEIL_COLOUR = "#ffffff70";

class Flame {
  /**
   * @param {Model} model
   * @param {Subset} subset
   * @param {(label: number) => void} onChoose
   */
  constructor(model, subset, onChoose) {
    this.model = model;
    this.subset = subset;
    this.reverse = false;
    /** @type {Uint8Array | null} */
    this.marks = null;
    this.chosen = -1;
    // While a frame's callees are sought: the place of each among them, plus one.
    this.childOfKey = new Uint32Array(model.labels.length * STATES.length);
    /** @type {string[][]} by state and label */
    this.colours = STATES.map(() => new Array(model.labels.length));
    this.scroller = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.scroller.querySelector("canvas"));
    /** @type {Box[][]} by depth */
    this.boxes = [];
    this.root = Flame.node(-1, 0, null);
    this.zoomed = this.root;

    this.scroller.addEventListener("scroll", () => this.draw());
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => { byId("tooltip").hidden = true; });
    this.canvas.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      if (!node) return;
      this.zoom(node);
      if (node.parent) onChoose(node.label);
    });
    byId("unzoom").addEventListener("click", () => this.zoom(this.root));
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
   * Shows other samples, and keeps as much of the zoom as they allow.
   * @param {Subset} subset
   * @param {boolean} reverse
   */
  show(subset, reverse) {
    const path = [];
    for (let at = this.zoomed; at.parent && reverse === this.reverse; at = at.parent) {
      path.push(at);
    }
    this.subset = subset;
    this.reverse = reverse;
    this.root = Flame.node(-1, 0, null);
    for (const row of subset.rows) this.addRow(this.root, row);
    let target = this.root;
    for (const { label, state } of path.reverse()) {
      const child = this.childrenOf(target).find((node) => node.label === label && node.state === state);
      if (!child) break;
      target = child;
    }
    this.zoom(target);
  }

  /** @param {FlameNode} target */
  zoom(target) {
    const width = this.canvas.clientWidth;
    const scale = width / target.weight;
    this.zoomed = target;
    this.boxes = [];
    for (let node = /** @type {FlameNode | null} */ (target); node; node = node.parent) {
      this.boxes[node.depth] = [{ node, x: 0, width }];
    }
    // Depth first, while the rows of a frame are still in the CPU's cache.
    for (const pending = [...this.boxes[target.depth]]; pending.length;) {
      const parent = /** @type {Box} */ (pending.pop());
      let x = parent.x;
      for (const node of this.childrenOf(parent.node)) {
        const box = { node, x, width: node.weight * scale };
        x += box.width;
        if (box.width < NARROWEST_FRAME) continue;
        (this.boxes[node.depth] ??= []).push(box);
        pending.push(box);
      }
    }
    // The canvas is only as tall as what is in sight, since browsers limit its size.
    const spacer = /** @type {HTMLElement} */ (this.canvas.parentElement);
    spacer.style.height = `${this.boxes.length * FRAME_HEIGHT}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    byId("unzoom").toggleAttribute("disabled", target === this.root);
    this.draw();
  }

  draw() {
    const context = prepareCanvas(this.canvas);
    const top = this.scroller.scrollTop;
    const first = Math.floor(top / FRAME_HEIGHT);
    const count = Math.ceil(this.canvas.clientHeight / FRAME_HEIGHT) + 1;
    for (const box of this.boxes.slice(first, first + count).flat()) {
      this.drawBox(context, box, box.node.depth * FRAME_HEIGHT - top);
    }
  }

  /** @param {FlameNode} node */
  labelOf(node) {
    return this.model.labels[node.label] ?? { name: "all", object: "", kind: "thread" };
  }

  /** @param {FlameNode} node */
  colourOf(node) {
    if (!node.parent) return shade("thread");
    if (this.marks?.[node.label]) return MATCH_COLOUR;
    const { name, kind } = this.labelOf(node);
    const key = this.model.hasWaits ? STATES[node.state] + (kind === "kernel" ? "-kernel" : "") : kind;
    return (this.colours[node.state][node.label] ??= shade(key, name));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   */
  drawBox(context, { node, x, width }, y) {
    const inner = width > 3 ? width - 1 : width;
    const faded = node.depth < this.zoomed.depth || (this.marks && !this.marks[node.label]);
    context.fillStyle = this.colourOf(node);
    context.fillRect(x, y, inner, FRAME_HEIGHT - 1);
    if (faded) {
      context.fillStyle = VEIL_COLOUR;
      context.fillRect(x, y, inner, FRAME_HEIGHT - 1);
    }
    context.fillStyle = "#1c1917";
    if (node.parent && node.label === this.chosen) context.fillRect(x, y + FRAME_HEIGHT - 3, inner, 2);
    if (width < 26) return;
    const room = Math.floor((inner - 6) / context.measureText("m").width);
    const { name } = this.labelOf(node);
    const text = name.length > room ? `${name.slice(0, room - 1)}…` : name;
    context.fillText(text, x + 3, y + 12, inner - 5);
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
    const lines = [element("b", "", name), element("div", "quiet", object),
      element("div", "", facts.join(", "))];
    if (this.model.hasWaits && node.parent) lines.push(element("div", "", ...swatch(STATES[node.state])));
    return lines;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const node = this.nodeAt(event);
    const tooltip = byId("tooltip");
    tooltip.hidden = !node;
    this.canvas.style.cursor = node ? "pointer" : "";
    if (!node) return;
    tooltip.replaceChildren(...this.describe(node));
    tooltip.style.left = "0";
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = event.clientY + 16 + tooltip.offsetHeight < clientHeight;
    tooltip.style.left = `${Math.min(event.clientX + 12, clientWidth - tooltip.offsetWidth - 4)}px`;
    tooltip.style.top = `${Math.max(event.clientY + (fitsBelow ? 16 : -8 - tooltip.offsetHeight), 0)}px`;
  }
}
