// Adds up the samples of the selection into the rows of a flame graph.
import { table } from "../data.js";
import { subtreeIds } from "../model.js";
import { state } from "../state.js";

/** @typedef {import("../data.js").Row} Row */

/**
 * A call. `start` and `end` place it among all, and are in the sampled event's own unit.
 * @typedef {object} Frame
 * @property {Row} call
 * @property {Frame | undefined} parent
 * @property {number} depth
 * @property {number} samples
 * @property {number} self
 * @property {number} total
 * @property {number} start
 * @property {number} end
 */

/**
 * Those of the selected item and all below it, in the selected range.
 * @param {import("../model.js").Model} model
 */
export function selectedSamples(model) {
  const { selected, range } = state;
  const inRange = table("samples").filter(({ time_ns: time }) => !range || (time >= range.start && time <= range.end));
  if (!selected || !inRange.length) return inRange;
  const ids = subtreeIds(model, selected);
  return inRange.filter(row => ids.has(row[selected.type]));
}

/** @param {Row} call @param {Frame | undefined} parent @returns {Frame} */
function emptyFrame(call, parent) {
  return { call, parent, depth: parent ? parent.depth + 1 : 0, samples: 0, self: 0, total: 0, start: 0, end: 0 };
}

/**
 * Callers come first.
 * @param {Row[]} samples
 */
function weighFrames(samples) {
  const root = emptyFrame({ name: "all", kind: "thread", place: null }, undefined);
  /** @type {Map<number | null, Frame>} */
  const byId = new Map([[null, root]]);
  for (const call of table("calls")) byId.set(call.id, emptyFrame(call, byId.get(call.parent)));
  for (const { call, count, period } of samples) {
    const frame = byId.get(call) || root;
    frame.samples += count;
    frame.self += period;
  }
  const frames = [...byId.values()];
  for (const frame of [...frames].reverse()) {
    frame.total += frame.self;
    if (!frame.parent) continue;
    frame.parent.total += frame.total;
    frame.parent.samples += frame.samples;
  }
  return frames.filter(frame => frame.total || frame === root);
}

/**
 * A row for each depth. The heaviest callee is leftmost.
 * @param {Row[]} samples
 */
export function flameRows(samples) {
  /** @type {Frame[][]} */
  const rows = [];
  for (const frame of weighFrames(samples)) (rows[frame.depth] = rows[frame.depth] || []).push(frame);
  const callerStart = (/** @type {Frame} */ frame) => (frame.parent ? frame.parent.start : 0);
  for (const row of rows) {
    let reached = 0;
    for (const frame of row.sort((a, b) => callerStart(a) - callerStart(b) || b.total - a.total)) {
      frame.start = Math.max(reached, callerStart(frame));
      frame.end = reached = frame.start + frame.total;
    }
  }
  return rows;
}

/**
 * Names, with the most time of their own first.
 * @param {Frame[][]} rows
 */
export function hottestNames(rows) {
  /** @type {Map<string, number>} */
  const selves = new Map();
  for (const { call, self } of rows.flat()) if (self) selves.set(call.name, (selves.get(call.name) || 0) + self);
  return [...selves].sort((a, b) => b[1] - a[1]);
}

/**
 * How much lies under any of the frames, counting nothing twice.
 * @param {Frame[]} frames
 */
export function coveredBy(frames) {
  let [covered, reached] = [0, 0];
  for (const { start, end } of frames.sort((a, b) => a.start - b.start)) {
    covered += Math.max(end - Math.max(start, reached), 0);
    reached = Math.max(reached, end);
  }
  return covered;
}
