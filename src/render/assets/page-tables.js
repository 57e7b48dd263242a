// The page's table of functions, and the callers and callees of the chosen one.
/* global byId, element, formatCount, formatPercent, swatch */
/* exported Tables */
"use strict";

// Rows are added on demand, as tens of thousands would make every change slow.
const ROWS_AT_ONCE = 200;

class Tables {
  /**
   * @param {Model} model
   * @param {Subset} subset
   * @param {(label: number) => void} onChoose
   */
  constructor(model, subset, onChoose) {
    this.model = model;
    this.subset = subset;
    this.onChoose = onChoose;
    this.totals = { self: new Float64Array(), children: new Float64Array() };
    /** @type {Uint8Array | null} */
    this.marks = null;
    this.chosen = -1;
    this.key = "self";
    this.descending = true;
    this.limit = ROWS_AT_ONCE;
    this.headings = [...byId("functions").querySelectorAll("th")];

    for (const heading of this.headings) {
      heading.addEventListener("click", () => {
        const key = heading.dataset.key ?? "";
        this.descending = key === this.key ? !this.descending : key in this.totals;
        this.key = key;
        this.drawFunctions();
      });
    }
    byId("more").addEventListener("click", () => {
      this.limit *= 2;
      this.drawFunctions();
    });
  }

  /** @param {Subset} subset */
  show(subset) {
    this.subset = subset;
    this.totals = this.model.totals(subset);
    this.limit = ROWS_AT_ONCE;
    this.drawFunctions();
    this.choose(this.chosen);
  }

  /**
   * The functions that have weight.
   * @param {Float64Array} weights
   */
  functionsIn(weights) {
    const { labels } = this.model;
    return [...labels.keys()].filter((id) => weights[id] > 0 && labels[id].kind !== "thread");
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  compare(a, b) {
    const { key, totals, model: { labels } } = this;
    if (key === "name" || key === "object") {
      return Number(labels[a][key] > labels[b][key]) - Number(labels[a][key] < labels[b][key]);
    }
    return (key === "self" && totals.self[a] - totals.self[b]) || totals.children[a] - totals.children[b];
  }

  /** @param {number} weight */
  shareCell(weight) {
    const text = formatPercent(weight, this.subset.weight);
    const cell = element("td", "share", text);
    cell.style.setProperty("--share", text);
    return cell;
  }

  /**
   * @param {number} label
   * @param {number[]} weights
   */
  row(label, ...weights) {
    const { name, kind, object } = this.model.labels[label];
    const cell = element("td", "", ...(this.model.hasWaits ? [name] : swatch(kind, name)));
    const row = element("tr", "", ...weights.map((weight) => this.shareCell(weight)), cell);
    cell.title = `${name}\n${object}`;
    row.tabIndex = 0;
    row.dataset.label = String(label);
    row.addEventListener("click", () => this.onChoose(label));
    row.addEventListener("keydown", (event) => event.key === "Enter" && this.onChoose(label));
    return row;
  }

  drawFunctions() {
    const { self, children } = this.totals;
    const ids = this.functionsIn(children).filter((id) => !this.marks || this.marks[id]);
    ids.sort((a, b) => (this.descending ? this.compare(b, a) : this.compare(a, b)));
    byId("functions").querySelector("tbody")?.replaceChildren(...ids.slice(0, this.limit).map((id) => {
      const row = this.row(id, children[id], self[id]);
      row.append(element("td", "object", this.model.labels[id].object));
      row.classList.toggle("chosen", id === this.chosen);
      return row;
    }));
    for (const heading of this.headings) {
      const order = this.descending ? "descending" : "ascending";
      if (heading.dataset.key === this.key) heading.setAttribute("aria-sort", order);
      else heading.removeAttribute("aria-sort");
    }
    byId("more").hidden = ids.length <= this.limit;
    byId("function-count").textContent = formatCount(ids.length, this.marks ? "matching name" : "name");
  }

  /**
   * @param {string} id
   * @param {1 | -1} step
   */
  drawNeighbours(id, step) {
    const weights = this.model.neighbours(this.subset, this.chosen, step);
    const ids = this.functionsIn(weights).sort((a, b) => weights[b] - weights[a]);
    const rows = ids.slice(0, ROWS_AT_ONCE).map((label) => this.row(label, weights[label]));
    if (!rows.length || rows.length < ids.length) {
      const text = rows.length ? `and ${ids.length - rows.length} more` : "none";
      rows.push(element("tr", "", element("td", ""), element("td", "quiet", text)));
    }
    byId(id).querySelector("tbody")?.replaceChildren(...rows);
  }

  /** @param {number} label -1 for none */
  choose(label) {
    this.chosen = label;
    for (const row of byId("functions").querySelectorAll("tr")) {
      row.classList.toggle("chosen", row.dataset.label === String(label));
    }
    byId("chosen").textContent = this.model.labels[label]?.name ??
      "Choose a function to see its callers and callees";
    byId("chosen").classList.toggle("quiet", label < 0);
    byId("callers").hidden = byId("callees").hidden = label < 0;
    if (label < 0) return;
    this.drawNeighbours("callers", 1);
    this.drawNeighbours("callees", -1);
  }
}
