// Loads the profile that the page holds, and joins its parts to the controls.
/* global Flame, Model, STATES, Tables, Timeline, byId, element, formatCount, formatPercent,
   formatTime, swatch */
"use strict";

const MOST_CHOICES = 500;

/** @returns {Promise<Profile>} */
function readProfile() {
  const text = atob(byId("profile").textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  byId("profile").remove();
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

/**
 * Fills the menu with groups of threads, the heaviest first. Returns the threads of each option.
 * @param {Profile} profile
 * @param {HTMLSelectElement} menu
 */
function listThreads({ threads, sources, rows, event }, menu) {
  /** @type {(Set<number> | null)[]} */
  const choices = [null];
  const weights = new Float64Array(threads.length);
  for (const row of rows) weights[row.thread] += row.weight;
  const origins = sources.map(({ host, path }) => host || path);
  const on = (/** @type {Thread} */ { source }) => (
    origins.some((origin) => origin !== origins[0]) ? ` on ${origins[source]}` : "");
  /** @type {Record<string, (thread: Thread) => string | false>} */
  const groupings = {
    Hosts: (thread) => origins[thread.source],
    Commands: (thread) => thread.comm,
    Processes: (thread) => thread.pid !== null && `pid ${thread.pid}${on(thread)}`,
    Threads: (thread) => thread.tid !== null && `${thread.comm} ${thread.tid}${on(thread)}`,
  };

  menu.append(new Option("All"));
  for (const [title, nameOf] of Object.entries(groupings)) {
    /** @type {Map<string, {members: Set<number>, weight: number}>} */
    const groups = new Map();
    threads.forEach((thread, id) => {
      const name = nameOf(thread);
      if (!name) return;
      const group = groups.get(name) ?? { members: new Set(), weight: 0 };
      group.members.add(id);
      group.weight += weights[id];
      groups.set(name, group);
    });
    if (groups.size < 2) continue;
    const heading = menu.appendChild(document.createElement("optgroup"));
    heading.label = groups.size > MOST_CHOICES ? `${title} (the heaviest ${MOST_CHOICES})` : title;
    const ranked = [...groups].sort((a, b) => b[1].weight - a[1].weight).slice(0, MOST_CHOICES);
    for (const [name, { members, weight }] of ranked) {
      heading.append(new Option(`${name} (${formatPercent(weight, event.weight)})`));
      choices.push(members);
    }
  }
  byId("thread-choice").hidden = choices.length === 1;
  return choices;
}

/** @param {Model} model */
function connect(model) {
  const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
  const menu = /** @type {HTMLSelectElement} */ (byId("thread"));
  const choices = listThreads(model.profile, menu);
  let subset = model.select(null, null);
  const flame = new Flame(model, subset, choose);
  const tables = new Tables(model, subset, choose);
  const timeline = new Timeline(model, select);

  /** @param {number} label */
  function choose(label) {
    if (model.labels[label].kind === "thread") return;
    flame.chosen = label;
    flame.draw();
    tables.choose(label);
  }

  function markMatches() {
    const text = input("search").value;
    flame.marks = tables.marks = null;
    byId("matched").textContent = "";
    if (!text) return;
    try {
      const pattern = new RegExp(text, input("ignore-case").checked ? "i" : "");
      const marks = Uint8Array.from(model.labels, ({ name }) => Number(pattern.test(name)));
      const share = formatPercent(model.markedWeight(subset, marks), subset.weight);
      flame.marks = tables.marks = marks;
      byId("matched").textContent = `Matched: ${share}`;
    } catch {
      byId("matched").textContent = "Not a valid regular expression";
    }
  }

  function search() {
    markMatches();
    flame.draw();
    tables.drawFunctions();
  }

  function select() {
    subset = model.select(choices[menu.selectedIndex], timeline.range);
    byId("selection").textContent = `${formatCount(subset.sampleCount, "sample")} selected, ${
      formatPercent(subset.weight, model.profile.event.weight)} of the profile`;
    markMatches();
    flame.show(subset, input("reverse").checked);
    tables.show(subset);
  }

  function drawTimeline() {
    if (model.profile.timeline.length) timeline.show(choices[menu.selectedIndex]);
  }

  menu.addEventListener("change", () => {
    drawTimeline();
    select();
  });
  input("search").addEventListener("input", search);
  input("ignore-case").addEventListener("change", search);
  input("reverse").addEventListener("change", () => flame.show(subset, input("reverse").checked));
  window.addEventListener("resize", () => {
    drawTimeline();
    flame.zoom(flame.zoomed);
  });
  window.addEventListener("keydown", (event) => {
    if (event.target === input("search")) return;
    if (event.key === "Escape") flame.zoom(flame.root);
    if (event.key !== "/") return;
    event.preventDefault();
    input("search").focus();
  });
  select();
  drawTimeline();
}

readProfile().then((profile) => {
  const model = new Model(profile);
  describeRecording(model);
  document.querySelector("main")?.removeAttribute("hidden");
  connect(model);
}).catch((error) => {
  byId("summary").textContent = `This page could not be shown: ${error}`;
});
