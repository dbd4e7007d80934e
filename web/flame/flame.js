// Draws a flame graph, with callers above, and lets the reader zoom into it.
import { bindKeys } from "../dom.js";
import { clamp, counted, formatShare } from "../format.js";
import { firstEndingAfter, intervalAt } from "../model.js";
import { ROW_HEIGHT, Surface } from "../surface.js";
import { pickFor, themed } from "../theme.js";
import { bindTip } from "../tooltip.js";

/** @typedef {import("./tree.js").Frame} Frame */

const SHADES = [0.7, 0.8, 0.9, 1];

/**
 * The theme's name for the colour of a kind of frame. Runtimes share one.
 * @param {string} kind
 */
export function kindColour(kind) {
  if (["thread", "merged"].includes(kind)) return "plain";
  return ["native", "jit", "kernel"].includes(kind) ? kind : "runtime";
}

/** @param {Frame} frame @param {Set<Frame>} found */
function frameColour(frame, found) {
  if (found.size) return themed(found.has(frame) ? "found" : "plain");
  return themed(kindColour(frame.call.kind));
}

export class Flame {
  /** @param {(text: string) => void} announce  Is told about the frame that was chosen. */
  constructor(announce) {
    this.announce = announce;
    /** @type {Frame[][]} */
    this.rows = [];
    /** @type {Set<Frame>} */
    this.found = new Set();
    /**
     * It fills the width.
     * @type {Frame}
     */
    this.zoomed;
    /**
     * The keys move this.
     * @type {Frame}
     */
    this.cursor;
    this.surface = new Surface("Flame graph. Arrow keys select; Enter zooms.", () => this.paint());
    this.bind();
  }

  /** @param {Frame[][]} rows */
  setRows(rows) {
    this.rows = rows;
    this.surface.setHeight(Math.max(rows.length, 12) * ROW_HEIGHT, 24 * ROW_HEIGHT);
    this.zoomTo(rows[0][0]);
  }

  /** @param {Frame | undefined} frame */
  zoomTo(frame) {
    if (!frame) return;
    this.zoomed = frame;
    this.moveTo(frame);
  }

  /** @param {Frame | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    this.cursor = frame;
    this.announce(frame.depth ? this.describe(frame).filter(Boolean).join(" · ") : "Click a frame to zoom into it.");
    this.surface.scrollToRow(frame.depth);
    this.surface.invalidate();
  }

  /** @param {Frame} frame */
  describe({ call, samples, total, self }) {
    const whole = this.rows[0][0].total;
    const shares = `${formatShare(total, whole)}, and ${formatShare(self, whole)} in itself`;
    return [call.name, `${counted(samples, "sample")}: ${shares}`, call.place ? `${call.kind}, ${call.place}` : ""];
  }

  /** @param {MouseEvent} event */
  frameAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.surface.top) / ROW_HEIGHT)];
    return intervalAt(row || [], this.zoomed.start + (this.zoomed.total * offsetX) / this.surface.width);
  }

  bind() {
    const { canvas } = this.surface;
    const beside = (/** @type {number} */ step) => {
      const row = this.rows[this.cursor.depth];
      const frame = row[row.indexOf(this.cursor) + step];
      return frame && frame.end > this.zoomed.start && frame.start < this.zoomed.end ? frame : undefined;
    };
    const below = () =>
      intervalAt(this.rows[this.cursor.depth + 1] || [], Math.max(this.cursor.start, this.zoomed.start));
    bindKeys(canvas, {
      ArrowLeft: () => this.moveTo(beside(-1)),
      ArrowRight: () => this.moveTo(beside(1)),
      ArrowUp: () => this.moveTo(this.cursor.parent),
      ArrowDown: () => this.moveTo(below()),
      Enter: () => this.zoomTo(this.cursor),
      Escape: () => this.zoomTo(this.rows[0][0]),
    });
    canvas.addEventListener("click", event => this.zoomTo(this.frameAt(event)));
    bindTip(canvas, event => {
      const frame = this.frameAt(event);
      canvas.style.cursor = frame ? "pointer" : "";
      return frame && this.describe(frame);
    });
  }

  /** @param {Frame} frame */
  placeOf(frame) {
    const { zoomed, surface } = this;
    const [left, right] = [frame.start, frame.end]
      .map(at => Math.round(surface.width * clamp((at - zoomed.start) / zoomed.total, 0, 1)));
    return { left, width: right - left, y: frame.depth * ROW_HEIGHT - surface.top };
  }

  paint() {
    const { surface, zoomed } = this;
    if (!zoomed.total) return surface.label("No samples fall in this selection.", 0, 12, surface.width);
    const first = Math.floor(surface.top / ROW_HEIGHT);
    for (const row of this.rows.slice(first, first + surface.height / ROW_HEIGHT + 2)) {
      for (let i = firstEndingAfter(row, zoomed.start); i < row.length && row[i].start < zoomed.end; i++) {
        const { left, width, y } = this.placeOf(row[i]);
        if (!width) continue;
        surface.context.globalAlpha = row[i].depth < zoomed.depth ? 0.4 : pickFor(row[i].call.name, SHADES);
        surface.box(frameColour(row[i], this.found), left, y, width - (width > 2 ? 1 : 0), ROW_HEIGHT - 1);
        surface.context.globalAlpha = 1;
        surface.label(row[i].call.name, left + 4, y + 9.5, width - 7);
      }
    }
    const { left, width, y } = this.placeOf(this.cursor);
    if (this.cursor.depth) surface.outline(left + 1, y, Math.max(width - 2, 1), ROW_HEIGHT - 1);
  }
}
