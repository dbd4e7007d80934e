// What part of the job the timeline shows, and where each thing is on it.
import { table } from "../data.js";
import { clamp } from "../format.js";
import { layOut } from "./layout.js";
import { actorOf, intervalAt } from "../model.js";
import { ROW_HEIGHT, Surface } from "../surface.js";

/** @typedef {import("../model.js").Item} Item */
/** @typedef {import("../model.js").Model} Model */

/** The width of the lanes' titles, and of a CPU's title with its owners' beside it. */
const TITLE_WIDTH = 92;
const CPU_TITLES_WIDTH = 176;
/** The heights of the strips that do not scroll. */
export const AXIS_HEIGHT = 22;
const CORES_HEIGHT = 50;
const PATH_HEIGHT = 32;
const PHASES_HEIGHT = 22;
const NARROWEST_VIEW_NS = 1000;

export class Timeline {
  /** @param {Model} model @param {(timeline: Timeline) => void} paint */
  constructor(model, paint) {
    this.model = model;
    this.gutter = table("turns").length ? CPU_TITLES_WIDTH : TITLE_WIDTH;
    this.usage = table("utilisation").map(row => ({ start: row.start_ns, end: row.end_ns, row }));
    this.pathTop = AXIS_HEIGHT + (this.usage.length && CORES_HEIGHT);
    this.phasesTop = this.pathTop + (model.path.length && PATH_HEIGHT);
    this.rowsTop = this.phasesTop + (model.path.some(segment => segment.row.phase) ? PHASES_HEIGHT : 0);
    this.view = { start: 0, end: model.length };
    this.layout = layOut([]);
    this.surface = new Surface("Timeline. Arrow keys select; plus and minus zoom.", () => paint(this));
  }

  /** @param {Item[]} items */
  setItems(items) {
    this.layout = layOut(items);
    this.surface.setHeight(this.rowsTop + this.layout.rows.length * ROW_HEIGHT + 4,
      Math.max(innerHeight - 260, 320));
  }

  get nsPerPixel() {
    return (this.view.end - this.view.start) / Math.max(this.surface.width - this.gutter, 1);
  }

  /**
   * Kept within the plot, since canvases draw huge shapes badly.
   * @param {number} time
   */
  xOf(time) {
    return clamp(this.gutter + (time - this.view.start) / this.nsPerPixel, this.gutter, this.surface.width);
  }

  /** @param {number} x */
  timeAt(x) {
    return clamp(this.view.start + (x - this.gutter) * this.nsPerPixel, this.view.start, this.view.end);
  }

  /** @param {number} row */
  yOf(row) {
    return this.rowsTop + 2 + row * ROW_HEIGHT - this.surface.top;
  }

  /** @param {number} y */
  rowAt(y) {
    return Math.floor((y - this.yOf(0)) / ROW_HEIGHT);
  }

  /** @param {number} x @param {number} y */
  itemAt(x, y) {
    if (x < this.gutter || y < this.pathTop) return undefined;
    if (y >= this.rowsTop) {
      return intervalAt(this.layout.rows[this.rowAt(y)] || [], this.timeAt(x), 2 * this.nsPerPixel);
    }
    const segment = intervalAt(this.model.path, this.timeAt(x));
    return segment && actorOf(segment);
  }

  /** @param {number} start @param {number} length */
  show(start, length) {
    length = Math.min(Math.max(length, NARROWEST_VIEW_NS), this.model.length);
    start = clamp(start, 0, this.model.length - length);
    this.view = { start, end: start + length };
    this.surface.invalidate();
  }

  /** @param {{start: number, end: number}} interval @param {number} margin  As a part of its length. */
  fit({ start, end }, margin = 0.05) {
    this.show(start - (end - start) * margin, (end - start) * (1 + 2 * margin));
  }

  showAll() {
    this.show(0, Infinity);
  }

  /** @param {number} factor @param {number} pivot  The time that stays where it is. */
  zoom(factor, pivot = (this.view.start + this.view.end) / 2) {
    const { start, end } = this.view;
    factor = Math.min(factor, (end - start) / NARROWEST_VIEW_NS);
    this.show(pivot - (pivot - start) / factor, (end - start) / factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.view.start + pixels * this.nsPerPixel, this.view.end - this.view.start);
  }

  /**
   * Moves as little as it can, and does not zoom.
   * @param {Item} item
   */
  bringIntoView(item) {
    const length = this.view.end - this.view.start;
    if (item.end < this.view.start || item.start > this.view.end) this.show(item.start - length / 4, length);
    this.surface.scrollToRow(this.layout.rowOf.get(item) || 0, this.rowsTop);
  }
}
