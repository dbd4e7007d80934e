// Shows one table at a time: sorted by any column, and narrowed by the search.
import { button, card, el, fill } from "../dom.js";
import { counted, formatCount } from "../format.js";
import { listSheets } from "./table_columns.js";
import { isFound, state, watch } from "../state.js";

/** @typedef {import("../data.js").Row} Row */
/** @typedef {import("./table_columns.js").Sheet} Sheet */
/** @typedef {import("./table_columns.js").Column} Column */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/**
 * What is unknown goes last, in either direction.
 * @param {string} key @param {number} sign
 */
function byColumn(key, sign) {
  return (/** @type {Row} */ { [key]: a }, /** @type {Row} */ { [key]: b }) =>
    Number(a === null) - Number(b === null) || sign * (Number(a > b) - Number(a < b));
}

class SheetView {
  /** @param {Sheet} sheet */
  constructor(sheet) {
    this.sheet = sheet;
    this.order = sheet.order;
    this.sign = -1;
    this.most = FIRST_ROWS;
    this.headings = sheet.columns.map(column => el("th", { class: column.isText ? "text" : "", scope: "col" },
      button(column.title, () => this.sortBy(column), {})));
    this.body = el("tbody");
    this.tally = el("span");
    this.more = button("Show more", () => this.showMore(), { class: "link" });
    this.parts = [
      el("div", { class: "sheet" }, el("table", {}, el("thead", {}, el("tr", {}, ...this.headings)), this.body)),
      el("footer", {}, this.tally, " ", this.more),
    ];
  }

  /** @param {Column} column */
  sortBy({ key, isText }) {
    this.sign = key === this.order ? -this.sign : isText ? 1 : -1;
    this.order = key;
    this.refresh();
  }

  showMore() {
    this.most += MORE_ROWS;
    this.refresh();
  }

  /** @param {Row} row */
  wordsOf(row) {
    const { words, columns } = this.sheet;
    return words ? words(row) : columns.filter(column => column.isText).map(column => row[column.key]).join(" ");
  }

  /** @param {Row} row */
  line(row) {
    const { columns, open } = this.sheet;
    return el("tr", {}, ...columns.map(({ key, isText, format }, i) => {
      const text = format(row[key], row) || (i ? "" : "(unnamed)");
      const content = !i && open ? button(text, () => open(row), {}) : text;
      return el("td", isText ? { class: "text", title: text } : {}, content);
    }));
  }

  refresh() {
    const rows = this.sheet.rows.filter(row => !state.query || isFound(this.wordsOf(row)));
    if (this.order) rows.sort(byColumn(this.order, this.sign));
    this.sheet.columns.forEach(({ key }, i) => {
      if (key === this.order) this.headings[i].setAttribute("aria-sort", this.sign > 0 ? "ascending" : "descending");
      else this.headings[i].removeAttribute("aria-sort");
    });
    fill(this.body, ...rows.slice(0, this.most).map(row => this.line(row)));
    this.more.hidden = rows.length <= this.most;
    const whole = counted(rows.length, state.query ? "matching row" : "row");
    fill(this.tally, this.more.hidden ? `${whole}.` : `${formatCount(this.most)} of ${whole}.`);
  }
}

/** @param {import("../model.js").Model} model */
export function tablesSection(model) {
  const views = listSheets(model).map(sheet => new SheetView(sheet));
  if (!views.length) return null;
  let [current] = views;
  const tabs = views.map(view => button(view.sheet.title, () => choose(view)));
  const section = card("tables", "Tables", [el("div", { class: "buttons" }, ...tabs), el("span")], ...current.parts);
  const choose = (/** @type {SheetView} */ view) => {
    current.parts.forEach((part, i) => part.replaceWith(view.parts[i]));
    current = view;
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", String(views[i] === view)));
    view.refresh();
  };
  watch(["query"], () => current.refresh());
  choose(current);
  return section;
}
