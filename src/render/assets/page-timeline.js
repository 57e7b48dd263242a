// The page's timeline: weight over time, with a lane for each busy thread. A drag selects a range.
/* global Chart, STATES, byId, element, formatCount, formatTime, hasModifier, prepareCanvas,
   roveFocus, swatch, themeColour */
/* exported Timeline */
"use strict";

const BAR_WIDTH = 3;
const SAMPLES_FOR_A_BAR = 4;
const AXIS_HEIGHT = 16;
const AXIS_SPACING = 110;
const LANE_HEIGHT = 18;
const MOST_LANES = 128;
const SHORTEST_DRAG = 3;
const KEY_STEPS = 50;
const RANGE_VEIL = 0.6;
const THREAD_VEIL = 0.45;

class Timeline {
  /**
   * @param {Model} model
   * @param {(range: Span | null, gesture?: string) => void} onRange
   * @param {(thread: Group | null) => void} onThread
   */
  constructor(model, onRange, onThread) {
    this.model = model;
    this.onRange = onRange;
    this.onThread = onThread;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    this.laneCanvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
    /** @type {Span | null} */
    this.range = null;
    /** @type {Span | null | undefined} what a drag or a held key would select */
    this.preview = undefined;
    /** @type {Group | null} */
    this.group = null;
    /** @type {Group[]} */
    this.lanes = [];
    /** @type {{matched: Uint8Array | null, chosen: Uint8Array | null}} by row */
    this.marks = { matched: null, chosen: null };
    this.overview = new Chart(1, 1);
    /** @type {Chart[]} */
    this.charts = [];
    /** The weight of a bar that fills a lane. */
    this.fullLane = 1;

    this.followDrags(this.canvas);
    this.followDrags(this.laneCanvas);
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("keyup", () => this.commit("keys"));
    this.canvas.addEventListener("blur", () => this.commit("keys"));
    byId("clear-range").addEventListener("click", () => onRange(null));
    roveFocus(byId("lane-names"));
  }

  /** @param {HTMLCanvasElement} canvas */
  followDrags(canvas) {
    /** @type {number | null} where the drag began */
    let anchor = null;
    const drag = (/** @type {PointerEvent} */ { offsetX }) => {
      if (anchor === null) return;
      const [from, to] = [Math.min(anchor, offsetX), Math.max(anchor, offsetX)].map((x) => (
        Math.round(Math.min(Math.max(x / canvas.clientWidth, 0), 1) * this.model.duration)));
      this.preview = Math.abs(anchor - offsetX) < SHORTEST_DRAG ? null : { from, to };
      this.draw();
    };
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || event.ctrlKey) return;
      anchor = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", drag);
    canvas.addEventListener("pointerup", (event) => {
      drag(event);
      anchor = null;
      this.commit();
    });
    // A touch that turns out to scroll the page selects nothing.
    canvas.addEventListener("pointercancel", () => {
      anchor = null;
      this.preview = undefined;
      this.draw();
    });
  }

  /** @param {string} [gesture] */
  commit(gesture) {
    const range = this.preview;
    this.preview = undefined;
    if (range !== undefined) this.onRange(range, gesture);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (hasModifier(event)) return;
    const { duration } = this.model;
    const step = Math.ceil(duration / KEY_STEPS);
    const range = this.preview ?? this.range;
    /** @type {Record<string, number>} */
    const moves = { ArrowLeft: -step, ArrowRight: step, Home: -duration, End: duration };
    const move = moves[event.key];
    if (event.key === "Escape" && range) {
      this.preview = undefined;
      this.onRange(null);
    } else if (!move) {
      return;
    } else if (!range) {
      const from = event.key === "ArrowLeft" || event.key === "End" ? duration - step : 0;
      this.preview = { from, to: from + step };
    } else if (event.shiftKey) {
      this.preview = { from: range.from, to: Math.min(Math.max(range.to + move, range.from + step), duration) };
    } else {
      const shift = Math.min(Math.max(move, -range.from), duration - range.to);
      this.preview = { from: range.from + shift, to: range.to + shift };
    }
    event.preventDefault();
    this.draw();
  }

  /**
   * @param {Group | null} group the threads that are chosen
   * @param {Group[]} busy
   */
  setThreads(group, busy) {
    const lanes = busy.slice(0, MOST_LANES);
    const list = byId("lane-names");
    if (lanes.length !== this.lanes.length || lanes.some((lane, i) => lane !== this.lanes[i])) {
      list.replaceChildren(...lanes.map((lane, i) => this.laneButton(lane, i === 0)));
      byId("lane-track").scrollTop = 0;
    }
    this.group = group;
    this.lanes = lanes;
    lanes.forEach((lane, i) => list.children[i].setAttribute("aria-pressed", String(lane === group)));
    this.laneCanvas.style.setProperty("--lanes", String(lanes.length));
    byId("timeline-name").textContent = group?.name ?? "All threads";
    byId("more-lanes").hidden = busy.length === lanes.length;
    byId("more-lanes").textContent =
      `No lane for ${formatCount(busy.length - lanes.length, "more busy thread")}. Choose a process to see its own.`;
  }

  /**
   * @param {Group} lane
   * @param {boolean} isFirst
   */
  laneButton(lane, isFirst) {
    const { comm, tid, command_line: line } = lane.main;
    const button = element("button", "", element("span", "", comm), element("span", "quiet", String(tid)));
    button.title = [lane.name, line].filter(Boolean).join("\n");
    button.tabIndex = isFirst ? 0 : -1;
    button.addEventListener("click", () => this.onThread(lane === this.group ? null : lane));
    return button;
  }

  /** Sums the samples into bars, after a change to the threads, the marks or the width. */
  sum() {
    const { profile, states, duration, otherWaits } = this.model;
    const isTime = profile.event.unit === "nanoseconds";
    // A sample of a clock lasts for its period. Others are points, and a bar needs a few.
    const most = isTime ? Infinity : profile.timeline.length / SAMPLES_FOR_A_BAR;
    const count = Math.max(Math.floor(Math.min(this.canvas.clientWidth / BAR_WIDTH, most)), 1);
    /** @type {(Chart | undefined)[]} */
    const chartOfThread = new Array(profile.threads.length);
    this.overview = new Chart(count, duration);
    this.charts = this.lanes.map(({ members }) => {
      const chart = new Chart(count, duration);
      for (const thread of members) chartOfThread[thread] = chart;
      return chart;
    });

    for (const [row, time, weight] of profile.timeline) {
      const { thread } = profile.rows[row];
      const isChosen = !this.group || this.group.members.has(thread);
      const length = isTime ? Math.max(weight, 1) : 1;
      for (const chart of [isChosen && this.overview, chartOfThread[thread]]) {
        if (!chart) continue;
        chart.add(chart.states[states[row]], time, length, weight);
        if (this.marks.matched?.[row]) chart.add(chart.matched, time, length, weight);
        if (this.marks.chosen?.[row]) chart.add(chart.chosen, time, length, weight);
      }
    }
    // Where weights are not times, the tallest bar of any lane is taken for running all the time.
    this.fullLane = isTime ? duration / count : Math.max(...this.charts.map((chart) => chart.tallest()));
    for (const [thread, state, time, length] of otherWaits) {
      const chart = chartOfThread[thread];
      chart?.add(chart.states[state], time, length, length * this.fullLane / chart.span);
    }
    this.drawLegend();
  }

  drawLegend() {
    const charts = [this.overview, ...this.charts];
    const states = STATES.filter((_, state) => charts.some((chart) => chart.states[state].some(Boolean)));
    const items = states.length > 1 ? states.map((state) => swatch(state)) : [];
    if (this.marks.matched) items.push(swatch("match", "matches the search", "var(--match)"));
    if (this.marks.chosen) items.push(swatch("mark", "in the chosen function", "var(--mark)"));
    byId("timeline-legend").replaceChildren(...items.map((item) => element("li", "", ...item)));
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
    context.fillStyle = themeColour("quiet");
    context.fillRect(0, y, width, 0.5);
    for (let time = 0; step > 0 && time < this.model.duration; time += step) {
      const x = Math.round(time / this.model.duration * width);
      context.fillRect(x, y, 1, 5);
      if (x + AXIS_SPACING / 2 < width) context.fillText(time ? formatTime(time) : "0", x + 4, y + 12);
    }
  }

  /**
   * Fades what is not selected.
   * @param {CanvasRenderingContext2D} context
   * @param {number} opacity
   * @param {[number, number, number, number]} area
   */
  veil(context, opacity, ...area) {
    context.fillStyle = themeColour("panel");
    context.globalAlpha = opacity;
    context.fillRect(...area);
    context.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Span} range
   * @param {number} height
   */
  drawRange(context, { from, to }, height) {
    const width = this.canvas.clientWidth;
    const [left, right] = [from, to].map((time) => time / this.model.duration * width);
    this.veil(context, RANGE_VEIL, 0, 0, left, height);
    this.veil(context, RANGE_VEIL, right, 0, width - right, height);
    context.strokeStyle = themeColour("accent");
    context.strokeRect(left, 0.5, right - left, height - 1);
  }

  draw() {
    const [context, laneContext] = [this.canvas, this.laneCanvas].map(prepareCanvas);
    const width = this.canvas.clientWidth;
    const height = this.canvas.clientHeight - AXIS_HEIGHT;
    const range = this.preview === undefined ? this.range : this.preview;
    const shows = { matched: this.marks.matched !== null, chosen: this.marks.chosen !== null };
    byId("clear-range").toggleAttribute("disabled", !range);
    byId("range").textContent = range ?
      `${formatTime(range.from)} to ${formatTime(range.to)} (${formatTime(range.to - range.from)})` :
      "Drag to select a range";
    this.overview.draw(context, { top: 0, width, height }, this.overview.tallest(), shows);
    this.drawAxis(context, height);
    this.lanes.forEach(({ members }, lane) => {
      const area = { top: lane * LANE_HEIGHT + 1, width, height: LANE_HEIGHT - 3 };
      laneContext.fillStyle = themeColour("page");
      laneContext.fillRect(0, area.top, width, area.height);
      this.charts[lane].draw(laneContext, area, this.fullLane, shows);
      const isChosen = [...members].some((thread) => this.group?.members.has(thread) ?? true);
      if (!isChosen) this.veil(laneContext, THREAD_VEIL, 0, area.top, width, area.height);
    });
    if (!range) return;
    this.drawRange(context, range, height);
    this.drawRange(laneContext, range, this.laneCanvas.clientHeight);
  }
}
