// Zoom and search for the SVG flame graph, which is complete without them.
/* global Address, NO_SEARCH, hashText, readSearch, shortenName, stepAmongFrames */
(function () {
  "use strict";

  const SVG = "http://www.w3.org/2000/svg";
  const CHARACTER_WIDTH = 6.65;
  const LABEL_INSET = 3;
  const LABEL_BASELINE = 11;
  const SEARCH_WIDTH = 240;
  const SHORTEST_LABEL = 3;
  // The footer's font is proportional, and this is a generous mean.
  const FOOTER_CHARACTER_WIDTH = 7.2;

  /**
   * @typedef {object} Frame
   * @property {Element} group
   * @property {string} name
   * @property {string} facts what its tooltip says after the name
   * @property {number} x the weight to its left
   * @property {number} width its weight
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
    const [x, width, depth] = (group.getAttribute("data-f") ?? "").split(" ").map(Number);
    const tooltip = group.firstChild?.textContent ?? "";
    const [, rect, label = null] = group.children;
    const name = tooltip.slice(0, tooltip.split("\n")[0].lastIndexOf(" ("));
    return { group, name, facts: tooltip.slice(name.length), x, width, depth, rect, label };
  }

  const frames = [...container.children].map(readFrame);
  const frameOfGroup = new Map(frames.map((frame) => [frame.group, frame]));
  const all = frames[0];
  const rootIsAtTop = Number(frames[1]?.rect.getAttribute("y")) > Number(all.rect.getAttribute("y"));

  // For each name in frames too narrow to draw: the weight of the stacks that hold it only there.
  const undrawn = (byId("undrawn").textContent ?? "").split("\n").filter(Boolean).map((line) => {
    const space = line.indexOf(" ");
    return { weight: Number(line.slice(0, space)), name: line.slice(space + 1) };
  });

  const names = [...new Set([...frames.slice(1), ...undrawn].map(({ name }) => name))];

  const address = new Address({
    zoom: "",
    search: new URLSearchParams(window.location.search).get("s") ?? "",
    case: "",
  }, show);
  let zoomed = all;
  let cursor = all;
  /** @type {Frame[][]} the frames that the zoom leaves in sight, by depth */
  let rows = [];
  const field = /** @type {HTMLInputElement} */ (
    document.createElementNS("http://www.w3.org/1999/xhtml", "input"));
  const fieldBox = document.createElementNS(SVG, "foreignObject");

  /**
   * @param {Frame} frame
   * @param {number} left in percent, as is the width
   * @param {number} width
   * @param {number} pixels the width of the graph
   */
  function place(frame, left, width, pixels) {
    const room = Math.floor((pixels * width / 100 - 2 * LABEL_INSET) / CHARACTER_WIDTH);
    const text = room < SHORTEST_LABEL ? "" : shortenName(frame.name, room);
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
    const middle = inner.x + inner.width / 2;
    return outer.depth <= inner.depth && middle >= outer.x && middle <= outer.x + outer.width;
  }

  /** @param {Frame} target */
  function zoom(target) {
    const width = root.getBoundingClientRect().width;
    const pixels = Math.max(width - 2 * margin, 0);
    const scale = 100 / target.width;
    zoomed = target;
    rows = [];
    container.setAttribute("width", String(pixels));
    fieldBox.setAttribute("x", String(width - margin - SEARCH_WIDTH - 24));
    byId("unzoom").classList.toggle("off", target === all);
    for (const frame of frames) {
      const inside = holds(target, frame);
      const isCaller = !inside && holds(frame, target);
      frame.group.classList.toggle("hidden", !inside && !isCaller);
      frame.group.classList.toggle("caller", isCaller);
      if (isCaller || frame === target) place(frame, 0, 100, pixels);
      else if (inside) place(frame, (frame.x - target.x) * scale, frame.width * scale, pixels);
      if (inside || isCaller) (rows[frame.depth] ??= []).push(frame);
    }
    if (!rows[cursor.depth]?.includes(cursor)) moveCursor(target);
  }

  /** @param {Frame} frame */
  function addressOf(frame) {
    return frame === all ? "" : `${frames.indexOf(frame)}-${hashText(frame.name).toString(36)}`;
  }

  /** @param {Frame} frame */
  function goTo(frame) {
    address.go({ zoom: addressOf(frame) });
  }

  /**
   * The weight under some frames, where a frame above another counts once.
   * @param {Frame[]} matches
   */
  function coveredWeight(matches) {
    /** @type {Frame | null} */
    let outer = null;
    let sum = 0;
    for (const frame of matches.sort((a, b) => a.x - b.x || a.depth - b.depth)) {
      if (outer && holds(outer, frame)) continue;
      outer = frame;
      sum += frame.width;
    }
    return sum;
  }

  /**
   * The share of the stacks that match. It is a range only when several names match and some are
   * in frames that were not drawn, as the file does not tell which of those share a stack.
   * @param {Frame[]} matches
   * @param {{test: (name: string) => boolean}} pattern
   */
  function describeMatches(matches, pattern) {
    const percent = (/** @type {number} */ weight) => `${(100 * weight / all.width).toFixed(2)}%`;
    const missing = undrawn.filter(({ name }) => pattern.test(name));
    const drawn = coveredWeight(matches);
    if (!missing.length) return `Matched: ${percent(drawn)}`;

    const most = Math.min(missing.reduce((sum, { weight }) => sum + weight, drawn), all.width);
    const heaviest = missing.reduce((a, b) => (b.weight > a.weight ? b : a));
    const alone = coveredWeight(matches.filter(({ name }) => name === heaviest.name));
    const least = Math.max(drawn, alone + heaviest.weight);
    const range = [...new Set([percent(least), percent(most)])].join(" to ");
    return `Matched: ${range} (${percent(drawn)} in frames wide enough to draw)`;
  }

  /**
   * @param {string} text
   * @param {boolean} ignoreCase
   */
  function search(text, ignoreCase) {
    const pattern = text ? readSearch(text, ignoreCase, names) : null;
    const found = new Set(names.filter((name) => pattern?.test(name)));
    const matches = new Set(frames.filter((frame) => frame !== all && found.has(frame.name)));
    for (const frame of frames) frame.group.classList.toggle("match", matches.has(frame));
    container.classList.toggle("searching", pattern !== null);
    byId("matched").textContent = text && !pattern ? NO_SEARCH : "";
    if (pattern && all.width) byId("matched").textContent = describeMatches([...matches], pattern);
  }

  /** @param {boolean} open */
  function showField(open) {
    fieldBox.classList.toggle("hidden", !open);
    byId("search").classList.toggle("hidden", open);
  }

  /**
   * @param {Record<string, string>} state
   * @param {(...keys: string[]) => boolean} changed
   */
  function show(state, changed) {
    if (changed("zoom")) {
      const frame = frames[parseInt(state.zoom, 10)];
      zoom(frame && addressOf(frame) === state.zoom ? frame : all);
    }
    if (changed("search", "case")) {
      if (field.value !== state.search) field.value = state.search;
      showField(state.search !== "" || document.activeElement === field);
      byId("ignorecase").classList.toggle("off", !state.case);
      search(state.search, state.case !== "");
    }
  }

  function openField() {
    showField(true);
    field.focus({ preventScroll: true });
    field.select();
  }

  function closeField() {
    if (document.activeElement === field) container.focus({ preventScroll: true });
    showField(false);
    address.go({ search: "" });
  }

  function toggleCase() {
    address.go({ case: address.state.case ? "" : "ignore" });
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const command = event.ctrlKey || event.metaKey;
    if (event.key === "Escape" && !fieldBox.classList.contains("hidden")) {
      closeField();
    } else if (event.key === "Escape") {
      goTo(all);
    } else if (command ? event.key === "f" : event.key === "/" && event.target !== field) {
      event.preventDefault();
      openField();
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
    const pixels = Number(container.getAttribute("width")) - byId("matched").getBoundingClientRect().width;
    const room = Math.floor(pixels / FOOTER_CHARACTER_WIDTH) - (frame?.facts.length ?? 0);
    byId("details").textContent = frame ? shortenName(frame.name, Math.max(room, 20)) + frame.facts : "";
  }

  /** @param {Frame} frame */
  function moveCursor(frame) {
    cursor.group.classList.remove("cursor");
    cursor = frame;
    cursor.group.classList.add("cursor");
  }

  // Scrolls until the cursor is clear of the header and the footer, and describes its frame.
  function showCursor() {
    const { top, bottom } = cursor.rect.getBoundingClientRect();
    const above = top - byId("header").getBoundingClientRect().height;
    const below = bottom + byId("footer").getBoundingClientRect().height - window.innerHeight;
    window.scrollBy(0, Math.min(above, 0) || Math.max(below, 0));
    showDetails(cursor);
  }

  /** @param {KeyboardEvent} event */
  function onFramesKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const next = stepAmongFrames(rows, cursor, event.key, rootIsAtTop);
    if (next) moveCursor(next);
    else if (event.key === "Enter") goTo(cursor);
    else return;
    event.preventDefault();
    container.classList.add("keyed");
    showCursor();
  }

  // Keeps the controls and the status line in sight in a graph that is taller than the window.
  function followScroll() {
    const below = Math.min(window.scrollY + window.innerHeight - height, 0);
    byId("header").setAttribute("transform", `translate(0 ${window.scrollY})`);
    byId("footer").setAttribute("transform", `translate(0 ${below})`);
  }

  function addField() {
    field.id = "pattern";
    field.placeholder = "name or regular expression";
    field.spellcheck = false;
    field.setAttribute("aria-label", "Search");
    field.addEventListener("input", () => address.go({ search: field.value }, "typing"));
    field.addEventListener("change", () => address.endGesture());
    fieldBox.setAttribute("y", "9");
    fieldBox.setAttribute("width", String(SEARCH_WIDTH));
    fieldBox.setAttribute("height", "22");
    fieldBox.append(field);
    byId("search").after(fieldBox);
  }

  /**
   * @param {string} id
   * @param {string} label
   * @param {() => void} act
   */
  function addButton(id, label, act) {
    const button = byId(id);
    button.tabIndex = 0;
    button.setAttribute("role", "button");
    button.setAttribute("aria-label", label);
    button.addEventListener("click", act);
    button.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      act();
    });
  }

  root.classList.add("live");
  root.removeAttribute("viewBox");
  root.setAttribute("width", "100%");
  container.tabIndex = 0;
  container.setAttribute("role", "application");
  container.setAttribute("aria-label", "Flame graph: the arrow keys move, and Enter zooms");
  byId("details").setAttribute("role", "status");
  addField();
  addButton("unzoom", "Reset zoom", () => goTo(all));
  addButton("search", "Search", openField);
  addButton("ignorecase", "Ignore case", toggleCase);
  address.read();
  moveCursor(zoomed);
  zoomed.group.scrollIntoView({ block: "center" });
  followScroll();

  container.addEventListener("click", (event) => {
    container.classList.remove("keyed");
    moveCursor(frameAt(event) ?? zoomed);
    goTo(cursor);
  });
  container.addEventListener("mouseover", (event) => showDetails(frameAt(event)));
  container.addEventListener("mouseout", () => showDetails(undefined));
  container.addEventListener("keydown", onFramesKey);
  container.addEventListener("keyup", (event) => event.key === "Tab" && showCursor());
  window.addEventListener("keydown", onKey);
  window.addEventListener("scroll", followScroll);
  window.addEventListener("resize", () => {
    zoom(zoomed);
    followScroll();
  });
}());
