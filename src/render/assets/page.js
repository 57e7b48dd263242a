// Loads the profile that the page holds, and joins its parts to the controls.
/* global Address, Flame, Model, NO_SEARCH, STATES, Tables, Threads, Timeline, byId, element,
   formatCount, formatPercent, formatTime, hasModifier, readSearch, swatch */
"use strict";

// What the page's address holds, with the values that it leaves out. docs/sharing.md lists them.
const FIRST_VIEW = {
  threads: "", range: "", search: "", case: "", leaves: "", zoom: "", function: "", sort: "-self",
};

/** @param {string} id of an element that holds compressed JSON */
function unpack(id) {
  const text = atob(byId(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  byId(id).remove();
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @param {Model} model */
function describeRecording({ profile, duration, hasWaits, labels, states }) {
  const { event, sources, notes, timeline } = profile;
  const distinct = (/** @type {string[]} */ words) => [...new Set(words)].filter(Boolean);
  const hosts = distinct(sources.map(({ host }) => host));
  const captured = sources[0]?.captured_at;
  const header = sources.filter((source) => source.header.length).map(
    (source) => [source.path, ...source.header].join("\n"));
  const colours = hasWaits ? STATES.filter((_, state) => states.includes(state)) :
    distinct(labels.map(({ kind }) => kind)).filter((kind) => kind !== "thread");

  byId("summary").textContent = [
    event.name,
    formatCount(event.samples, "sample") + (timeline.length > 1 ? ` in ${formatTime(duration)}` : ""),
    hosts.length > 3 ? formatCount(hosts.length, "host") : hosts.join(", "),
    distinct(sources.map(({ arch }) => arch)).join(", "),
    captured ? `${new Date(captured * 1000).toLocaleString("sv", { timeZone: "UTC" })} UTC` : "",
  ].filter(Boolean).join(" · ");
  byId("notes").append(...notes.map((note) => element("li", "", note)));
  byId("header").textContent = header.join("\n\n");
  byId("recording").hidden = !header.length;
  byId("timeline-section").hidden = !timeline.length;
  byId("legend").append(...colours.map((key) => element("li", "", ...swatch(key))));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** Tells the style sheet how much of the window the toolbar and the callers cover. */
function measureBars() {
  for (const [id, property] of [["toolbar", "--toolbar"], ["neighbours", "--sheet"]]) {
    const covers = getComputedStyle(byId(id)).position !== "static";
    document.documentElement.style.setProperty(property, `${covers ? byId(id).offsetHeight : 0}px`);
  }
}

/** The parts only report what the user did. The address then changes, and they show what it says. */
class Page {
  /** @param {Model} model */
  constructor(model) {
    const address = new Address(FIRST_VIEW, (state, changed) => this.show(state, changed));
    this.model = model;
    this.address = address;
    this.subset = model.select(null, null);
    this.threads = new Threads(model);
    this.flame = new Flame(model, this.subset, (path) => {
      const label = path.labels[path.labels.length - 1];
      const isFunction = path.labels.length && model.labels[label].kind !== "thread";
      address.go({ zoom: model.addressOfPath(path), ...(isFunction && { function: model.addressOfLabel(label) }) });
    });
    this.tables = new Tables(model, this.subset,
      (label) => address.go({ function: model.addressOfLabel(label) }), (sort) => address.go({ sort }));
    this.timeline = new Timeline(model,
      (range, gesture) => address.go({ range: range ? `${range.from}-${range.to}` : "" }, gesture),
      (thread) => address.go({ threads: thread?.key ?? "" }));
    this.width = window.innerWidth;
    this.listen();
    address.read();
  }

  listen() {
    const { address } = this;
    const [search, ignoreCase, reverse] = ["search", "ignore-case", "reverse"].map(inputById);
    this.threads.menu.addEventListener("change", () => address.go({ threads: this.threads.menu.value }));
    search.addEventListener("input", () => address.go({ search: search.value }, search.value && "typing"));
    search.addEventListener("change", () => address.endGesture());
    ignoreCase.addEventListener("change", () => address.go({ case: ignoreCase.checked ? "ignore" : "" }));
    reverse.addEventListener("change", () => address.go({ leaves: reverse.checked ? "first" : "", zoom: "" }));
    byId("unzoom").addEventListener("click", () => address.go({ zoom: "" }));
    byId("unchoose").addEventListener("click", () => this.unchoose());
    window.addEventListener("keydown", (event) => this.press(event));
    window.addEventListener("resize", () => this.resize());
    window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  unchoose() {
    const hadFocus = byId("neighbours").contains(document.activeElement);
    const row = byId("functions").querySelector("[tabindex='0']");
    this.address.go({ function: "" });
    if (hadFocus) /** @type {HTMLElement | null} */ (row)?.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { address } = this;
    if (event.defaultPrevented || hasModifier(event)) return;
    if (event.target === byId("search")) {
      if (event.key === "Escape") address.go({ search: "" });
    } else if (event.key === "Escape") {
      if (address.state.zoom) address.go({ zoom: "" });
      else this.unchoose();
    } else if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  }

  resize() {
    // A phone's window changes its height as it scrolls, and the rows must then stay.
    if (window.innerWidth !== this.width) {
      this.width = window.innerWidth;
      this.tables.drawFunctions();
      this.tables.drawChosen();
      this.timeline.sum();
    }
    this.flame.layOut();
    this.draw();
  }

  /**
   * @param {Record<string, string>} state
   * @param {(...keys: string[]) => boolean} changed
   */
  show(state, changed) {
    const { model, flame, tables, timeline } = this;
    const samplesChanged = changed("threads", "range");
    const reverse = state.leaves !== "";
    if (samplesChanged) this.select(state.threads, state.range);
    if (changed("search", "case")) this.search(state.search, state.case !== "");
    if (changed("function")) this.choose(model.findLabel(state.function));
    inputById("reverse").checked = reverse;
    byId("unzoom").toggleAttribute("disabled", !state.zoom);

    if (samplesChanged || changed("search", "case")) this.showMatched();
    if (samplesChanged || changed("search", "case", "sort")) tables.list(state.sort);
    if (samplesChanged || changed("function")) tables.drawChosen();
    if (samplesChanged || changed("leaves")) flame.load(this.subset, reverse);
    if (samplesChanged || changed("leaves", "zoom")) flame.zoom(model.findPath(state.zoom, reverse));
    if (changed("threads", "search", "case", "function")) timeline.sum();
    this.draw();
  }

  draw() {
    measureBars();
    this.flame.draw();
    if (this.model.profile.timeline.length) this.timeline.draw();
  }

  /**
   * @param {string} threads
   * @param {string} times
   */
  select(threads, times) {
    const { model, timeline } = this;
    const group = this.threads.choose(threads);
    const [from, to] = times.split("-").map(Number);
    timeline.range = from < to && model.duration ? { from, to } : null;
    timeline.setThreads(group, this.threads.busy(group));
    this.subset = model.select(group?.members ?? null, timeline.range);
    this.tables.load(this.subset);
    byId("selection").textContent = `${formatCount(this.subset.sampleCount, "sample")} selected, ${
      formatPercent(this.subset.weight, model.profile.event.weight)} of the profile`;
  }

  /**
   * @param {string} text
   * @param {boolean} ignoreCase
   */
  search(text, ignoreCase) {
    const { model } = this;
    const pattern = text ? readSearch(text, ignoreCase, model.names) : null;
    const marks = pattern && Uint8Array.from(model.names, (name) => Number(pattern.test(name)));
    if (inputById("search").value !== text) inputById("search").value = text;
    inputById("ignore-case").checked = ignoreCase;
    this.flame.marks = this.tables.marks = marks;
    this.timeline.marks.matched = marks && model.rowsWith(marks);
    byId("search-kind").textContent = marks?.includes(1) && !pattern?.isLiteral ? "as a regular expression" : "";
  }

  showMatched() {
    const { rows, weights, weight } = this.subset;
    const { matched } = this.timeline.marks;
    const sum = rows.reduce((total, row) => (matched?.[row] ? total + weights[row] : total), 0);
    byId("matched").textContent = matched ? `Matched: ${formatPercent(sum, weight)}` :
      this.address.state.search && NO_SEARCH;
  }

  /** @param {number} label -1 for none */
  choose(label) {
    const { model } = this;
    this.flame.chosen = this.tables.chosen = label;
    this.timeline.marks.chosen = label < 0 ? null :
      model.rowsWith(Uint8Array.from(model.names, (_, id) => Number(id === label)));
  }
}

Promise.all([unpack("profile"), unpack("waits")]).then(([profile, waits]) => {
  const model = new Model(profile, waits);
  describeRecording(model);
  document.querySelector("main")?.removeAttribute("hidden");
  return new Page(model);
}).catch((error) => {
  byId("summary").textContent = `This page could not be shown: ${error}`;
});
