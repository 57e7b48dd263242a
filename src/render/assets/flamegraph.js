// Zoom and search for the SVG flame graph, which is complete without them.
(function () {
  "use strict";

  const SVG = "http://www.w3.org/2000/svg";
  const CHARACTER_WIDTH = 6.65;
  const LABEL_INSET = 3;
  const LABEL_BASELINE = 11;
  const SEARCH_WIDTH = 240;

  /**
   * @typedef {object} Frame
   * @property {Element} group
   * @property {string} name
   * @property {number} start the weight to its left
   * @property {number} weight
   * @property {number} depth
   * @property {Element} rect
   * @property {Element | null} label
   */

  /** @param {string} id */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const root = document.documentElement;
  const container = byId("frames");
  const margin = Number(container.getAttribute("x"));
  const height = Number(root.getAttribute("height"));

  /**
   * @param {Element} group
   * @returns {Frame}
   */
  function readFrame(group) {
    const [start, weight, depth] = (group.getAttribute("data-f") ?? "").split(" ").map(Number);
    const heading = (group.firstChild?.textContent ?? "").split("\n")[0];
    const [, rect, label = null] = group.children;
    const name = heading.slice(0, heading.lastIndexOf(" ("));
    return { group, name, start, weight, depth, rect, label };
  }

  const frames = [...container.children].map(readFrame);
  const frameOfGroup = new Map(frames.map((frame) => [frame.group, frame]));
  const all = frames[0];

  // For each name in frames too narrow to draw: the weight of the stacks that hold it only there.
  const undrawn = (byId("undrawn").textContent ?? "").split("\n").filter(Boolean).map((line) => {
    const space = line.indexOf(" ");
    return { weight: Number(line.slice(0, space)), name: line.slice(space + 1) };
  });

  let zoomed = all;
  let ignoreCase = false;
  const field = /** @type {HTMLInputElement} */ (
    document.createElementNS("http://www.w3.org/1999/xhtml", "input"));
  const fieldBox = document.createElementNS(SVG, "foreignObject");

  /**
   * As much of a name as fits. Characters from U+1000 on count double, as many are wide.
   * @param {string} name
   * @param {number} pixels
   */
  function fit(name, pixels) {
    const room = Math.floor((pixels - 2 * LABEL_INSET) / CHARACTER_WIDTH);
    let used = 0;
    let cut = "";
    if (room < 3) return "";
    for (const character of name) {
      used += character < "\u1000" ? 1 : 2;
      if (used > room) return `${cut}..`;
      if (used <= room - 2) cut += character;
    }
    return name;
  }

  /**
   * @param {Frame} frame
   * @param {number} left in percent, as is the width
   * @param {number} width
   * @param {number} pixels the width of the graph
   */
  function place(frame, left, width, pixels) {
    const text = fit(frame.name, pixels * width / 100);
    frame.rect.setAttribute("x", `${left}%`);
    frame.rect.setAttribute("width", `${width}%`);
    if (text && !frame.label) {
      const top = Number(frame.rect.getAttribute("y"));
      frame.label = frame.group.appendChild(document.createElementNS(SVG, "text"));
      frame.label.setAttribute("y", String(top + LABEL_BASELINE));
      frame.label.setAttribute("dx", String(LABEL_INSET));
    }
    if (frame.label) {
      frame.label.setAttribute("x", `${left}%`);
      frame.label.textContent = text;
    }
  }

  /**
   * @param {Frame} outer
   * @param {Frame} inner
   */
  function holds(outer, inner) {
    const middle = inner.start + inner.weight / 2;
    return outer.depth <= inner.depth && middle >= outer.start &&
      middle <= outer.start + outer.weight;
  }

  /** @param {Frame} target */
  function zoom(target) {
    const width = root.getBoundingClientRect().width;
    const pixels = Math.max(width - 2 * margin, 0);
    const scale = 100 / target.weight;
    zoomed = target;
    container.setAttribute("width", String(pixels));
    fieldBox.setAttribute("x", String(width - margin - SEARCH_WIDTH - 24));
    byId("unzoom").classList.toggle("off", target === all);
    for (const frame of frames) {
      const inside = holds(target, frame);
      const isCaller = !inside && holds(frame, target);
      frame.group.classList.toggle("hidden", !inside && !isCaller);
      frame.group.classList.toggle("caller", isCaller);
      if (isCaller || frame === target) place(frame, 0, 100, pixels);
      else if (inside) place(frame, (frame.start - target.start) * scale, frame.weight * scale, pixels);
    }
  }

  /**
   * The weight under some frames, where a frame above another counts once.
   * @param {Frame[]} matches
   */
  function coveredWeight(matches) {
    /** @type {Frame | null} */
    let outer = null;
    let sum = 0;
    for (const frame of matches.sort((a, b) => a.start - b.start || a.depth - b.depth)) {
      if (outer && holds(outer, frame)) continue;
      outer = frame;
      sum += frame.weight;
    }
    return sum;
  }

  /**
   * The share of the stacks that match. It is a range only when several names match and some are
   * in frames that were not drawn, as the file does not tell which of those share a stack.
   * @param {Frame[]} matches
   * @param {RegExp} pattern
   */
  function describeMatches(matches, pattern) {
    const percent = (/** @type {number} */ weight) => `${(100 * weight / all.weight).toFixed(2)}%`;
    const missing = undrawn.filter(({ name }) => pattern.test(name));
    const drawn = coveredWeight(matches);
    if (!missing.length) return `Matched: ${percent(drawn)}`;

    const most = Math.min(missing.reduce((sum, { weight }) => sum + weight, drawn), all.weight);
    const heaviest = missing.reduce((a, b) => (b.weight > a.weight ? b : a));
    const alone = coveredWeight(matches.filter(({ name }) => name === heaviest.name));
    const least = Math.max(drawn, alone + heaviest.weight);
    const range = [...new Set([percent(least), percent(most)])].join(" to ");
    return `Matched: ${range} (${percent(drawn)} in frames wide enough to draw)`;
  }

  /** @returns {RegExp | null} */
  function readPattern() {
    try {
      return field.value ? new RegExp(field.value, ignoreCase ? "i" : "") : null;
    } catch {
      byId("matched").textContent = "Not a valid regular expression";
      return null;
    }
  }

  function search() {
    byId("matched").textContent = "";
    const pattern = readPattern();
    const matches = new Set(frames.filter((frame) => frame !== all && pattern?.test(frame.name)));
    for (const frame of frames) frame.group.classList.toggle("match", matches.has(frame));
    container.classList.toggle("searching", pattern !== null);
    if (pattern && all.weight) byId("matched").textContent = describeMatches([...matches], pattern);
  }

  /** @param {boolean} open */
  function showField(open) {
    fieldBox.classList.toggle("hidden", !open);
    byId("search").classList.toggle("hidden", open);
    if (open) {
      field.focus({ preventScroll: true });
      field.select();
    }
  }

  function toggleCase() {
    ignoreCase = !ignoreCase;
    byId("ignorecase").classList.toggle("off", !ignoreCase);
    search();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const command = event.ctrlKey || event.metaKey;
    if (event.key === "Escape" && !fieldBox.classList.contains("hidden")) {
      field.value = "";
      showField(false);
      search();
    } else if (event.key === "Escape") {
      zoom(all);
    } else if (command ? event.key === "f" : event.key === "/" && event.target !== field) {
      event.preventDefault();
      showField(true);
    } else if (command && event.key === "i") {
      event.preventDefault();
      toggleCase();
    }
  }

  /** @param {Event} event */
  function frameAt(event) {
    return frameOfGroup.get(/** @type {Element} */ (/** @type {Node} */ (event.target).parentNode));
  }

  /** @param {Frame | undefined} frame */
  function showDetails(frame) {
    byId("details").textContent = frame?.group.firstChild?.textContent ?? "";
  }

  // Keeps the controls and the status line in sight in a graph that is taller than the window.
  function followScroll() {
    const below = Math.min(window.scrollY + window.innerHeight - height, 0);
    byId("header").setAttribute("transform", `translate(0 ${window.scrollY})`);
    byId("footer").setAttribute("transform", `translate(0 ${below})`);
  }

  function addField() {
    field.id = "pattern";
    field.placeholder = "regular expression; Esc closes";
    field.spellcheck = false;
    field.addEventListener("input", search);
    fieldBox.setAttribute("y", "9");
    fieldBox.setAttribute("width", String(SEARCH_WIDTH));
    fieldBox.setAttribute("height", "22");
    fieldBox.append(field);
    byId("header").append(fieldBox);
    field.value = new URLSearchParams(window.location.search).get("s") ?? "";
    showField(field.value !== "");
    if (field.value) search();
  }

  root.classList.add("live");
  root.removeAttribute("viewBox");
  root.setAttribute("width", "100%");
  addField();
  zoom(all);
  all.group.scrollIntoView({ block: "center" });
  followScroll();

  container.addEventListener("click", (event) => zoom(frameAt(event) ?? zoomed));
  container.addEventListener("mouseover", (event) => showDetails(frameAt(event)));
  container.addEventListener("mouseout", () => showDetails(undefined));
  byId("unzoom").addEventListener("click", () => zoom(all));
  byId("search").addEventListener("click", () => showField(true));
  byId("ignorecase").addEventListener("click", toggleCase);
  window.addEventListener("keydown", onKey);
  window.addEventListener("scroll", followScroll);
  window.addEventListener("resize", () => {
    zoom(zoomed);
    followScroll();
  });
}());
