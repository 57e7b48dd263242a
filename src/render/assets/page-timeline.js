// The page's timeline: weight over time, on which a drag selects a range.
/* global STATES, byId, formatTime, prepareCanvas, shade */
/* exported Timeline */
"use strict";

const BAR_WIDTH = 4;
const AXIS_HEIGHT = 16;
const AXIS_SPACING = 110;
const SHORTEST_DRAG = 3;

class Timeline {
  /**
   * @param {Model} model
   * @param {() => void} onChange
   */
  constructor(model, onChange) {
    this.model = model;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {Span | null} */
    this.range = null;
    /** @type {Float64Array[]} for each state */
    this.bars = [];
    /** @type {number | null} where the drag began */
    let anchor = null;

    this.canvas.addEventListener("pointerdown", (event) => {
      anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (anchor !== null) this.selectPixels(anchor, event.offsetX);
    });
    this.canvas.addEventListener("lostpointercapture", () => {
      anchor = null;
      onChange();
    });
    this.canvas.addEventListener("pointerup", (event) => {
      if (anchor !== null) this.selectPixels(anchor, event.offsetX);
    });
    byId("clear-range").addEventListener("click", () => {
      this.selectPixels(0, 0);
      onChange();
    });
  }

  /**
   * Selects what lies between two positions, or everything if they are close together.
   * @param {number} a
   * @param {number} b
   */
  selectPixels(a, b) {
    const [from, to] = [Math.min(a, b), Math.max(a, b)].map((x) => (
      Math.round(Math.min(Math.max(x / this.canvas.clientWidth, 0), 1) * this.model.duration)));
    this.range = Math.abs(a - b) < SHORTEST_DRAG ? null : { from, to };
    this.draw();
  }

  /** @param {Set<number> | null} threads */
  show(threads) {
    const { profile, states, duration } = this.model;
    const most = Math.min(this.canvas.clientWidth / BAR_WIDTH, profile.timeline.length / 4);
    const count = this.model.hasWaits ? this.canvas.clientWidth : Math.max(Math.floor(most), 1);
    const span = duration / count;
    this.bars = STATES.map(() => new Float64Array(count));
    for (const [row, time, weight] of profile.timeline) {
      if (threads && !threads.has(profile.rows[row].thread)) continue;
      const bars = this.bars[states[row]];
      let bar = Math.floor(time / span);
      if (!states[row]) bars[bar] += weight;
      for (; states[row] && bar < count && bar * span < time + weight; bar++) {
        bars[bar] += Math.min(time + weight, (bar + 1) * span) - Math.max(time, bar * span);
      }
    }
    this.draw();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} height
   */
  drawBars(context, height) {
    const step = this.canvas.clientWidth / this.bars[0].length;
    const sums = this.bars[0].map((_, bar) => this.bars.reduce((sum, of) => sum + of[bar], 0));
    const scale = height / Math.max(...sums, 1);
    sums.forEach((_, bar) => {
      const left = Math.round(bar * step);
      let y = height;
      STATES.forEach((state, index) => {
        const size = this.bars[index][bar] * scale;
        context.fillStyle = shade(state);
        context.fillRect(left, y -= size, Math.round((bar + 1) * step) - left, size);
      });
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} y
   */
  drawAxis(context, y) {
    const width = this.canvas.clientWidth;
    const rough = this.model.duration * AXIS_SPACING / width;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= rough) ?? 10);
    context.fillRect(0, y, width, 0.5);
    for (let time = 0; time < this.model.duration; time += step) {
      const x = Math.round(time / this.model.duration * width);
      context.fillRect(x, y, 1, 5);
      if (x + AXIS_SPACING / 2 < width) context.fillText(time ? formatTime(time) : "0", x + 4, y + 13);
    }
  }

  draw() {
    const context = prepareCanvas(this.canvas);
    const style = getComputedStyle(this.canvas);
    const width = this.canvas.clientWidth;
    const height = this.canvas.clientHeight - AXIS_HEIGHT;
    const { range } = this;
    byId("clear-range").toggleAttribute("disabled", !range);
    byId("range").textContent = range ?
      `${formatTime(range.from)} to ${formatTime(range.to)} (${formatTime(range.to - range.from)})` :
      "Drag to select a range";
    this.drawBars(context, height);
    context.fillStyle = style.getPropertyValue("--quiet");
    this.drawAxis(context, height);
    if (!range) return;

    const [left, right] = [range.from, range.to].map((time) => time / this.model.duration * width);
    context.strokeStyle = style.getPropertyValue("--accent");
    context.fillStyle = style.getPropertyValue("--panel");
    context.globalAlpha = 0.7;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, width - right, height);
    context.globalAlpha = 1;
    context.strokeRect(left, 0.5, right - left, height);
  }
}
