// The rows of one of the page's tables, each of which is a function that can be chosen.
/* global byId, element, formatPercent, hasModifier, roveFocus, shortenApart, swatch */
/* exported Rows */
"use strict";

// In pixels: a character of a table's font, and a cell's padding with its swatch.
const CELL_CHARACTER_WIDTH = 7.25;
const CELL_MARGIN = 32;
// A name takes two lines in a column with room for fewer characters than this.
const NARROW_COLUMN = 48;
const DOUBLE_CLICK_MILLISECONDS = 400;

class Rows {
  /**
   * @param {Model} model
   * @param {string} id of the table
   * @param {boolean} leaves whether choosing a row replaces the rows
   * @param {(label: number, row: HTMLElement) => void} onChoose
   */
  constructor(model, id, leaves, onChoose) {
    this.model = model;
    this.table = /** @type {HTMLTableElement} */ (byId(id));
    this.body = this.table.tBodies[0];
    let pending = 0;
    const choose = (/** @type {Event} */ { target }) => {
      const row = /** @type {HTMLElement} */ (target).closest("tr");
      if (row?.dataset.label && row.isConnected) onChoose(Number(row.dataset.label), row);
    };

    roveFocus(this.body);
    this.body.addEventListener("mousedown", () => clearTimeout(pending));
    this.body.addEventListener("click", (event) => {
      const selection = document.getSelection();
      if (event.detail > 1 || (selection?.toString() && this.body.contains(selection.anchorNode))) return;
      // A click on a name may begin a double click, which selects text that must then stay.
      const isOnName = /** @type {HTMLElement} */ (event.target).matches("[data-name]");
      if (leaves && isOnName) pending = window.setTimeout(choose, DOUBLE_CLICK_MILLISECONDS, event);
      else choose(event);
    });
    this.body.addEventListener("keydown", (event) => {
      if ((event.key !== "Enter" && event.key !== " ") || hasModifier(event)) return;
      event.preventDefault();
      choose(event);
    });
    document.addEventListener("copy", (event) => this.copy(event));
  }

  /**
   * Copies a name whole, where it is shown shortened and is all selected or has the focus.
   * @param {ClipboardEvent} event
   */
  copy(event) {
    const selection = document.getSelection();
    const text = selection?.toString().trim();
    const at = text ? selection?.getRangeAt(0).startContainer : document.activeElement;
    const shown = [...this.body.rows].find((row) => row.contains(at ?? null))?.querySelector("[data-name]");
    if (!shown || (text && text !== shown.textContent?.trim())) return;
    event.clipboardData?.setData("text/plain", shown.getAttribute("data-name") ?? "");
    event.preventDefault();
  }

  /** How many characters of a name the table has room for. */
  room() {
    const pixels = /** @type {HTMLElement} */ (this.table.querySelector("th.name")).clientWidth;
    const columns = Math.max(Math.floor((pixels - CELL_MARGIN) / CELL_CHARACTER_WIDTH), 12);
    return columns < NARROW_COLUMN ? 2 * columns : columns;
  }

  /**
   * @param {number[]} ids the label of each row
   * @param {Float64Array[]} columns the weights to show, by label
   * @param {number} whole
   * @returns {HTMLElement[]} the rows
   */
  fill(ids, columns, whole) {
    const { labels, hasWaits } = this.model;
    const names = ids.map((id) => labels[id].name);
    const texts = shortenApart(names, this.room());
    const once = new Set();
    const twice = new Set(names.filter((name) => once.has(name) || !once.add(name)));
    const rows = ids.map((id, index) => {
      const { name, kind, object } = labels[id];
      const shown = element("span", "", texts.get(name) ?? name);
      const cell = element("td", "name", ...(hasWaits ? [shown] : swatch(kind, shown)));
      const row = element("tr", "", ...columns.map((weights) => Rows.shareCell(weights[id], whole)), cell);
      shown.dataset.name = name;
      cell.title = `${name}\n${object}`;
      if (twice.has(name)) cell.dataset.object = object;
      row.tabIndex = index ? -1 : 0;
      row.dataset.label = String(id);
      return row;
    });
    this.body.replaceChildren(...rows);
    return rows;
  }

  /**
   * @param {number} weight
   * @param {number} whole
   */
  static shareCell(weight, whole) {
    const text = formatPercent(weight, whole);
    const cell = element("td", "share", text);
    cell.style.setProperty("--share", text);
    return cell;
  }

  scrollToTop() {
    this.table.closest(".scroll")?.scrollTo(0, 0);
  }
}
