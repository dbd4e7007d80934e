// Draws the timeline. The work of a frame follows what is in view, not the size of the job.
import { PHASE_WORDS, formatInstant } from "../format.js";
import { actorOf, firstEndingAfter } from "../model.js";
import { state } from "../state.js";
import { ROW_HEIGHT } from "../surface.js";
import { themed, tintFor } from "../theme.js";
import { AXIS_HEIGHT } from "./timeline.js";
import { paintTurns } from "../sections/vms.js";

/** @typedef {import("../model.js").Item} Item */
/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("../model.js").Segment} Segment */
/** @typedef {{segment: Segment, left: number, right: number}} Stroke */

const PATH_THICKNESS = 3;
const LEAST_JOINED_WIDTH = 8;
/** A bar no wider than this is one plain box. There can be thousands of them in view. */
const SLIVER_WIDTH = 3;
const OWNER_INDENT = 58;

/**
 * Round times, at least 80 pixels apart.
 * @param {Timeline} timeline
 */
function ticksOf({ view, nsPerPixel }) {
  const least = 80 * nsPerPixel;
  const unit = least > 1800e9 ? 3600e9 : least > 30e9 ? 60e9 : 1;
  const power = unit * 10 ** Math.max(Math.floor(Math.log10(least / unit)), 0);
  const step = power * ([1, 2, 5].find(factor => power * factor >= least) || 10);
  const times = [];
  for (let i = Math.ceil(view.start / step); i * step < view.end && times.length < 100; i++) times.push(i * step);
  return { step, times };
}

/**
 * The segment under each column, two pixels wide.
 * @param {Timeline} timeline
 */
function visiblePath(timeline) {
  const { path } = timeline.model;
  /** @type {Stroke[]} */
  const strokes = [];
  for (let left = timeline.gutter; left < timeline.surface.width;) {
    const segment = path[firstEndingAfter(path, timeline.timeAt(left + 1))];
    if (!segment) break;
    const right = Math.max(Math.round(timeline.xOf(segment.end)), left + 2);
    strokes.push({ segment, left, right });
    left = right;
  }
  return strokes;
}

/** @param {Timeline} timeline @param {Item} item @param {number} left @param {number} right @param {number} y */
function paintBar({ surface }, item, left, right, y, colour = "") {
  const width = right - left - (right - left > SLIVER_WIDTH ? 1 : 0);
  surface.box(colour || tintFor(item.family), left, y, width, ROW_HEIGHT - 1);
  if (item.hasFailed) surface.box(themed("bad"), left, y, width, 2);
  if (width <= SLIVER_WIDTH) return;
  if (item.isBundle) {
    for (let stripe = 2; stripe < ROW_HEIGHT - 1; stripe += 4) surface.box(themed("card"), left, y + stripe, width, 1);
  }
  surface.label(item.hasFailed ? `✕ ${item.name}` : item.name, left + 4, y + 8, width - 6);
}

/**
 * Of the bars that share a pixel, only the first is drawn.
 * @param {Timeline} timeline @param {number} row @param {boolean} onlyFound
 */
function paintRow(timeline, row, onlyFound) {
  const items = timeline.layout.rows[row];
  let reached = 0;
  for (let i = firstEndingAfter(items, timeline.view.start - 1); i < items.length; i++) {
    const item = items[i];
    if (item.start > timeline.view.end) break;
    if (item.end < reached || (onlyFound && !item.words.includes(state.query))) continue;
    const left = Math.round(timeline.xOf(item.start));
    const right = Math.max(Math.round(timeline.xOf(item.end)), left + 2);
    paintBar(timeline, item, left, right, timeline.yOf(row), onlyFound ? themed("found") : "");
    reached = timeline.timeAt(right + 0.5);
  }
}

/** @param {Timeline} timeline @param {number} row */
function paintOwnerRow(timeline, row) {
  const [{ name, words }] = timeline.layout.rows[row];
  paintTurns(timeline, row, Boolean(state.query) && words.includes(state.query));
  timeline.surface.label(name, OWNER_INDENT, timeline.yOf(row) + 9, timeline.gutter - OWNER_INDENT - 8);
}

/** @param {Timeline} timeline */
function paintRows(timeline) {
  const { surface, layout } = timeline;
  const last = Math.min(timeline.rowAt(surface.height), layout.rows.length - 1);
  for (let row = Math.max(timeline.rowAt(timeline.rowsTop), 0); row <= last; row++) {
    if (layout.rows[row].length && layout.rows[row][0].type === "turn") {
      paintOwnerRow(timeline, row);
      continue;
    }
    surface.context.globalAlpha = state.query ? 0.4 : 1;
    paintRow(timeline, row, false);
    surface.context.globalAlpha = 1;
    if (state.query) paintRow(timeline, row, true);
  }
}

/**
 * A title stays in sight for as long as its lane does.
 * @param {Timeline} timeline
 */
function paintLanes(timeline) {
  const { surface } = timeline;
  for (const { title, first, count } of timeline.layout.lanes) {
    const [top, bottom] = [timeline.yOf(first), timeline.yOf(first + count)];
    if (bottom < timeline.rowsTop || top > surface.height) continue;
    if (first) surface.box(themed("line"), 0, top - 1, surface.width, 1);
    const y = Math.min(Math.max(top, timeline.yOf(0) + surface.top), bottom - ROW_HEIGHT);
    surface.label(title, 0, y + 9, timeline.gutter - 8);
  }
}

/**
 * Joins neighbouring strokes that are in the same item, or phase.
 * @template T @param {Stroke[]} strokes @param {(segment: Segment) => T | undefined} itemOf
 */
function staysOf(strokes, itemOf) {
  /** @type {{item: T, left: number, right: number}[]} */
  const stays = [];
  for (const { segment, left, right } of strokes) {
    const [item, last] = [itemOf(segment), stays[stays.length - 1]];
    if (last && last.item === item && last.right === left) last.right = right;
    else if (item) stays.push({ item, left, right });
  }
  return stays;
}

/**
 * Blends an item's colour with itself, which strengthens it and leaves its label as it was.
 * @param {Timeline} timeline @param {Item} item @param {number} left @param {number} right @param {number} y
 */
function deepen({ surface }, item, left, right, y) {
  const { context } = surface;
  const isDark = state.theme === "dark";
  if (state.query || right - left <= SLIVER_WIDTH) return;
  context.save();
  context.globalCompositeOperation = isDark ? "screen" : "multiply";
  for (const strength of isDark ? [0.6] : [1, 0.6]) {
    context.globalAlpha = strength;
    surface.box(tintFor(item.family), left, y, right - left - 1, ROW_HEIGHT - 1);
  }
  context.restore();
}

/**
 * Marks the parts of bars that the path is in, and joins those that are wide enough to follow.
 * @param {Timeline} timeline @param {Stroke[]} strokes @param {"process" | "span"} type
 */
function paintPathOnRows(timeline, strokes, type) {
  const { surface, layout } = timeline;
  const itemOf = (/** @type {Segment} */ { [type]: item }) => (item && layout.rowOf.has(item) ? item : undefined);
  const topOf = (/** @type {Item} */ item) => timeline.yOf(Number(layout.rowOf.get(item)));
  let before = { y: 0, right: -Infinity };
  for (const { item, left, right } of staysOf(strokes, itemOf)) {
    const y = topOf(item);
    if (y < 0 || y > surface.height || right - left <= SLIVER_WIDTH) continue;
    deepen(timeline, item, left, right, y);
    surface.box(themed("card"), left, y + ROW_HEIGHT - 2 - PATH_THICKNESS, right - left, 1);
    if (right - left < LEAST_JOINED_WIDTH) continue;
    if (left - before.right < LEAST_JOINED_WIDTH) {
      surface.box(themed("faint"), left - 1, Math.min(y, before.y) + ROW_HEIGHT - 2, 1, Math.abs(y - before.y));
    }
    before = { y, right };
  }
  for (const { segment, left, right } of strokes) {
    const item = itemOf(segment);
    if (!item) continue;
    const y = topOf(item) + ROW_HEIGHT - 1 - PATH_THICKNESS;
    if (y > 0 && y < surface.height) surface.box(themed(segment.row.state), left, y, right - left, PATH_THICKNESS);
  }
}

/** @param {Timeline} timeline @param {Stroke[]} strokes */
function paintPathStrip(timeline, strokes) {
  const { surface, pathTop } = timeline;
  surface.label("Critical path", 0, pathTop + 15, timeline.gutter - 8);
  for (const { item, left, right } of staysOf(strokes, actorOf)) {
    paintBar(timeline, item, left, right, pathTop + 3);
    deepen(timeline, item, left, right, pathTop + 3);
  }
  for (const { segment, left, right } of strokes) {
    surface.box(themed(segment.row.state), left, pathTop + ROW_HEIGHT + 2, right - left, 6);
  }
}

/** @param {Timeline} timeline @param {Stroke[]} strokes */
function paintPhaseStrip({ surface, phasesTop, gutter }, strokes) {
  surface.label("SSH phase", 0, phasesTop + 8, gutter - 8);
  for (const { item: phase, left, right } of staysOf(strokes, segment => segment.row.phase)) {
    surface.box(themed(phase), left, phasesTop, right - left, ROW_HEIGHT - 1);
    surface.label(PHASE_WORDS[phase], left + 4, phasesTop + 8, right - left - 6);
  }
}

/**
 * Busy cores, and above them the threads that wanted one.
 * @param {Timeline} timeline
 */
function paintCores(timeline) {
  const { surface, usage, pathTop } = timeline;
  const cores = timeline.model.job.cores || 0;
  const peak = (/** @type {(row: Record<string, number>) => number} */ ns) =>
    Math.max(...usage.map(({ row, start, end }) => ns(row) / (end - start)));
  const busiest = Math.max(cores, peak(row => row.cpu_ns), 1);
  const most = Math.min(Math.max(busiest, peak(row => row.cpu_ns + row.runnable_ns)), 1.6 * busiest);
  const [floor, tallest] = [pathTop - 3, pathTop - AXIS_HEIGHT - 6];
  for (const { row, start, end } of usage) {
    const [left, right] = [Math.round(timeline.xOf(start)), Math.round(timeline.xOf(end))];
    for (const [colour, ns] of [["runnable", row.cpu_ns + row.runnable_ns], ["running", row.cpu_ns]]) {
      const height = tallest * Math.min(ns / (end - start) / most, 1);
      surface.box(themed(colour), left, floor - height, right - left, height);
    }
  }
  surface.label("Cores busy", 0, AXIS_HEIGHT + 18, timeline.gutter - 8);
  if (!cores) return;
  surface.label(`of ${cores}`, 0, AXIS_HEIGHT + 33, timeline.gutter - 8, themed("faint"));
  for (let x = timeline.gutter; x < surface.width; x += 6) {
    surface.box(themed("ink"), x, Math.round(floor - (tallest * cores) / most) - 1, 3, 1);
  }
}

/** @param {Timeline} timeline */
function paintSelected(timeline) {
  const item = state.selected;
  const row = item ? timeline.layout.rowOf.get(item) : undefined;
  if (!item || row === undefined || item.end < timeline.view.start || item.start > timeline.view.end) return;
  const left = Math.round(timeline.xOf(item.start));
  const width = Math.max(Math.round(timeline.xOf(item.end)) - left - 1, 2);
  timeline.surface.outline(left, timeline.yOf(row), width, ROW_HEIGHT - 1);
}

/** @param {Timeline} timeline */
function paintRange(timeline) {
  if (!state.range) return;
  const { surface } = timeline;
  const [left, right] = [timeline.xOf(state.range.start), timeline.xOf(state.range.end)];
  surface.context.globalAlpha = 0.14;
  surface.box(themed("accent"), left, 0, right - left, surface.height);
  surface.context.globalAlpha = 1;
  if (right > left) for (const x of [left, right - 1]) surface.box(themed("accent"), x, 0, 1, surface.height);
}

/** @param {Timeline} timeline */
export function paintTimeline(timeline) {
  const { surface, rowsTop } = timeline;
  const { step, times } = ticksOf(timeline);
  const strokes = visiblePath(timeline);
  for (const time of times) surface.box(themed("wash"), Math.round(timeline.xOf(time)), 0, 1, surface.height);
  paintRows(timeline);
  paintLanes(timeline);
  paintPathOnRows(timeline, strokes, "span");
  paintPathOnRows(timeline, strokes, "process");
  paintSelected(timeline);

  surface.box(themed("card"), 0, 0, surface.width, rowsTop);
  surface.box(themed("line"), 0, rowsTop - 1, surface.width, 1);
  for (const time of times) {
    const x = Math.round(timeline.xOf(time));
    surface.box(themed("line"), x, 2, 1, rowsTop - 2);
    if (x < surface.width - 60) surface.label(formatInstant(time, step), x + 4, 10, 100, themed("faint"));
  }
  if (timeline.usage.length) paintCores(timeline);
  if (strokes.length) paintPathStrip(timeline, strokes);
  if (timeline.phasesTop < rowsTop) paintPhaseStrip(timeline, strokes);
  paintRange(timeline);
}
