// The timeline's pointer, wheel and keys.
import { bindKeys } from "../dom.js";
import { PHASE_WORDS, STATE_WORDS, clamp, counted, formatDuration, formatInterval } from "../format.js";
import { actorOf, firstEndingAfter, intervalAt } from "../model.js";
import { state, update } from "../state.js";
import { ROW_HEIGHT } from "../surface.js";
import { AXIS_HEIGHT } from "./timeline.js";
import { bindTip } from "../tooltip.js";
import { turnFacts } from "../sections/vms.js";

/** @typedef {import("../model.js").Item} Item */
/** @typedef {import("./timeline.js").Timeline} Timeline */

/** @param {import("../model.js").Segment} segment */
function describeSegment({ row, start, end }) {
  const remarks = [PHASE_WORDS[row.phase], row.reason, row.inferred && "inferred"].filter(Boolean).join(", ");
  const merged = row.count > 1 ? `${counted(row.count, "segment")}, mostly ` : "";
  const length = formatDuration(end - start);
  return `Critical path: ${merged}${STATE_WORDS[row.state]} for ${length}${remarks && ` (${remarks})`}`;
}

/** @param {Timeline} timeline @param {number} time */
function describeUsage(timeline, time) {
  const interval = intervalAt(timeline.usage, time);
  if (!interval) return undefined;
  const mean = (/** @type {number} */ ns) => (ns / (interval.end - interval.start)).toFixed(2);
  const { cpu_ns: busy, runnable_ns: queued } = interval.row;
  const waiting = queued === null ? "?" : mean(queued);
  return [`${mean(busy)} cores busy`, `${waiting} threads queued`, formatInterval(interval)];
}

/** @param {Timeline} timeline @param {MouseEvent} event */
function describePoint(timeline, { offsetX: x, offsetY: y }) {
  const row = timeline.rowAt(y);
  if (x < timeline.gutter) {
    const lane = timeline.layout.lanes.find(({ first, count }) => row < first + count);
    const [first] = timeline.layout.rows[row] || [];
    return lane && y >= timeline.rowsTop ? [lane.title, first && first.type === "turn" ? first.name : ""] : undefined;
  }
  if (y < timeline.pathTop) return y < AXIS_HEIGHT ? undefined : describeUsage(timeline, timeline.timeAt(x));
  const item = timeline.itemAt(x, y);
  if (!item) return undefined;
  if (item.type === "turn") return [item.name, ...turnFacts(item).filter(fact => fact[1]).map(fact => fact.join(" "))];
  const segment = intervalAt(timeline.model.path, timeline.timeAt(x));
  const cpu = typeof item.row.cpu_ns === "number" ? `, ${formatDuration(item.row.cpu_ns)} CPU` : "";
  return [item.row.host ? `${item.name} (${item.row.host})` : item.name,
    `${formatDuration(item.end - item.start)}${cpu}`,
    segment && segment[item.type] === item ? describeSegment(segment) : ""];
}

/**
 * A drag pans; but it selects a range if it starts above the rows, or with Shift.
 * @param {Timeline} timeline
 */
function bindPointer(timeline) {
  const { canvas, element } = timeline.surface;
  /** @type {{x: number, y: number, time: number, selects: boolean, hasMoved: boolean} | null} */
  let drag = null;
  canvas.addEventListener("pointerdown", ({ offsetX: x, offsetY: y, shiftKey, button, pointerId }) => {
    if (button) return;
    drag = { x, y, time: timeline.timeAt(x), selects: shiftKey || y < timeline.rowsTop, hasMoved: false };
    canvas.setPointerCapture(pointerId);
  });
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    canvas.style.cursor = y < timeline.pathTop ? "col-resize" : timeline.itemAt(x, y) ? "pointer" : "grab";
    if (!drag || (!drag.hasMoved && Math.hypot(x - drag.x, y - drag.y) < 4)) return;
    if (drag.selects) {
      const [start, end] = [drag.time, timeline.timeAt(x)].sort((a, b) => a - b);
      update({ range: end > start ? { start, end } : null });
    } else {
      timeline.pan(drag.x - x);
      element.scrollTop += drag.y - y;
    }
    Object.assign(drag, { x, y, hasMoved: true });
  });
  canvas.addEventListener("pointerup", ({ offsetX: x, offsetY: y }) => {
    const isClick = drag && !drag.hasMoved;
    drag = null;
    if (isClick) update(y < timeline.pathTop ? { range: null } : { selected: timeline.itemAt(x, y) || null });
  });
  canvas.addEventListener("pointercancel", () => void (drag = null));
  canvas.addEventListener("dblclick", ({ offsetX: x, offsetY: y }) => {
    const item = timeline.itemAt(x, y);
    if (item) timeline.fit(item);
    else timeline.showAll();
  });
}

/**
 * A plain turn of the wheel is left to scroll. A pinch comes as one with Ctrl.
 * @param {Timeline} timeline @param {WheelEvent} event
 */
function turnWheel(timeline, event) {
  const [dx, dy] = [event.deltaX, event.deltaY].map(delta => delta * (event.deltaMode ? ROW_HEIGHT : 1));
  if (event.ctrlKey || event.metaKey) timeline.zoom(2 ** clamp(-dy / 50, -0.6, 0.6), timeline.timeAt(event.offsetX));
  else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) timeline.pan(dx || dy);
  else return;
  event.preventDefault();
}

/** @param {Timeline} timeline @param {number} across @param {number} down @returns {Item | undefined} */
function neighbour({ layout, view }, across, down) {
  const item = state.selected;
  const row = item ? layout.rowOf.get(item) : undefined;
  if (!item || row === undefined) return layout.rows[0][0];
  const items = layout.rows[row + down] || [];
  if (across) return items[items.indexOf(item) + across];
  return items[Math.min(firstEndingAfter(items, Math.max(item.start, view.start)), items.length - 1)];
}

/**
 * Returns a function that gives the next thing along the critical path, or the one before.
 * @param {Timeline} timeline
 */
function pathWalker(timeline) {
  const { path } = timeline.model;
  let at = -1;
  return (/** @type {number} */ direction) => {
    const item = state.selected;
    if (!path[at] || actorOf(path[at]) !== item) {
      at = path.findIndex(segment => segment.process === item || segment.span === item);
    }
    for (let next = at + direction; path[next]; next += direction) {
      const actor = actorOf(path[next]);
      if (!actor || actor === item) continue;
      at = next;
      return actor;
    }
    return undefined;
  };
}

/** @param {Timeline} timeline */
function bindTimelineKeys(timeline) {
  const select = (/** @type {Item | undefined} */ item) => {
    if (!item) return;
    update({ selected: item });
    timeline.bringIntoView(item);
  };
  const walk = pathWalker(timeline);
  const [zoomIn, zoomOut] = [1.5, 1 / 1.5].map(factor => () => timeline.zoom(factor));
  bindKeys(timeline.surface.canvas, {
    ArrowLeft: () => select(neighbour(timeline, -1, 0)),
    ArrowRight: () => select(neighbour(timeline, 1, 0)),
    ArrowUp: () => select(neighbour(timeline, 0, -1)),
    ArrowDown: () => select(neighbour(timeline, 0, 1)),
    n: () => select(walk(1)),
    p: () => select(walk(-1)),
    "+": zoomIn, "=": zoomIn, w: zoomIn,
    "-": zoomOut, s: zoomOut,
    a: () => timeline.pan(-120),
    d: () => timeline.pan(120),
    0: () => timeline.showAll(),
    r: () => update({ range: timeline.view }),
    Enter: () => timeline.fit(state.range || state.selected || timeline.view),
    Escape: () => update({ selected: null, range: null }),
  });
}

/** @param {Timeline} timeline */
export function bindTimeline(timeline) {
  const { canvas } = timeline.surface;
  bindPointer(timeline);
  bindTimelineKeys(timeline);
  bindTip(canvas, event => describePoint(timeline, event));
  canvas.addEventListener("wheel", event => turnWheel(timeline, event), { passive: false });
}
