// The page's table of functions, and the callers and callees of the chosen one.
/* global Rows, byId, element, formatCount */
/* exported Tables */
"use strict";

// Rows are added on demand, as tens of thousands would make every change slow.
const ROWS_AT_ONCE = 200;
const SORT_KEYS = ["children", "self", "name", "object"];

class Tables {
  /**
   * @param {Model} model
   * @param {Subset} subset
   * @param {(label: number) => void} onChoose
   * @param {(order: string) => void} onSort gets a key, after a "-" for descending order
   */
  constructor(model, subset, onChoose, onSort) {
    this.model = model;
    this.subset = subset;
    this.totals = { self: new Float64Array(), children: new Float64Array() };
    /** @type {Uint8Array | null} */
    this.marks = null;
    this.chosen = -1;
    this.key = "self";
    this.descending = true;
    this.limit = ROWS_AT_ONCE;
    this.headings = [...byId("functions").querySelectorAll("th")];
    this.functions = new Rows(model, "functions", false, (label, row) => {
      onChoose(label);
      byId("neighbours").scrollIntoView({ block: "nearest" });
      row.scrollIntoView({ block: "nearest" });
    });
    const neighbours = (/** @type {string} */ id) => new Rows(model, id, true, (label) => {
      onChoose(label);
      const first = byId(id).querySelector("[tabindex]") ?? byId("neighbours").querySelector("[tabindex]");
      /** @type {HTMLElement | null} */ (first)?.focus();
    });
    this.callers = neighbours("callers");
    this.callees = neighbours("callees");

    for (const heading of this.headings) {
      heading.addEventListener("click", () => {
        const key = heading.dataset.key ?? "";
        const descending = key === this.key ? !this.descending : key in this.totals;
        onSort(descending ? `-${key}` : key);
      });
    }
    byId("more").addEventListener("click", () => {
      const firstNew = this.limit;
      this.limit *= 2;
      this.drawFunctions();
      this.functions.body.rows[firstNew].focus();
    });
  }

  /** @param {Subset} subset */
  load(subset) {
    this.subset = subset;
    this.totals = this.model.totals(subset);
  }

  /**
   * Lists the functions anew, and shows the top of the list.
   * @param {string} order
   */
  list(order) {
    this.key = SORT_KEYS.find((key) => order.endsWith(key)) ?? "self";
    this.descending = order !== this.key;
    this.limit = ROWS_AT_ONCE;
    this.drawFunctions();
    this.functions.scrollToTop();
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

  drawFunctions() {
    const { self, children } = this.totals;
    const ids = this.functionsIn(children).filter((id) => !this.marks || this.marks[id]);
    ids.sort((a, b) => (this.descending ? this.compare(b, a) : this.compare(a, b)));
    this.functions.fill(ids.slice(0, this.limit), [children, self], this.subset.weight).forEach(
      (row, i) => row.append(element("td", "object", this.model.labels[ids[i]].object)));
    this.markChosen();
    for (const heading of this.headings) {
      const order = this.descending ? "descending" : "ascending";
      if (heading.dataset.key === this.key) heading.setAttribute("aria-sort", order);
      else heading.removeAttribute("aria-sort");
    }
    byId("more").hidden = ids.length <= this.limit;
    byId("function-count").textContent = formatCount(ids.length, this.marks ? "matching name" : "name");
  }

  markChosen() {
    for (const row of this.functions.body.rows) {
      row.classList.toggle("chosen", row.dataset.label === String(this.chosen));
    }
  }

  /**
   * @param {Rows} rows
   * @param {1 | -1} step
   */
  drawNeighbours(rows, step) {
    const weights = this.model.neighbours(this.subset, this.chosen, step);
    const ids = this.functionsIn(weights).sort((a, b) => weights[b] - weights[a]);
    const { length } = rows.fill(ids.slice(0, ROWS_AT_ONCE), [weights], this.subset.weight);
    if (!length || length < ids.length) {
      const text = length ? `and ${ids.length - length} more` : "none";
      rows.body.append(element("tr", "", element("td", ""), element("td", "quiet", text)));
    }
    rows.scrollToTop();
  }

  drawChosen() {
    const isNone = this.chosen < 0;
    this.markChosen();
    byId("chosen").textContent = this.model.labels[this.chosen]?.name ??
      "Choose a function to see its callers and callees";
    byId("chosen").classList.toggle("quiet", isNone);
    byId("neighbours").classList.toggle("open", !isNone);
    byId("callers").hidden = byId("callees").hidden = byId("unchoose").hidden = isNone;
    if (isNone) return;
    this.drawNeighbours(this.callers, 1);
    this.drawNeighbours(this.callees, -1);
  }
}
