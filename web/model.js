// Processes and spans as trees of one shape, and the critical path that runs through them.
import { table } from "./data.js";
import { counted } from "./format.js";
import { loadTurns } from "./sections/vms.js";

/** @typedef {import("./data.js").Row} Row */

/**
 * A process, a span, a turn on a physical CPU, or a bundle of one of those that was merged.
 * @typedef {object} Item
 * @property {"process" | "span" | "turn"} type
 * @property {Row} row
 * @property {boolean} isBundle
 * @property {boolean} hasFailed
 * @property {string} name
 * @property {string} family  Items of one family have one colour.
 * @property {string} words  What a search looks in, in lower case.
 * @property {number} start
 * @property {number} end
 * @property {Item | undefined} parent
 * @property {string} lane  Its title.
 */

/**
 * @typedef {object} Segment
 * @property {Row} row
 * @property {number} start
 * @property {number} end
 * @property {Item | undefined} process
 * @property {Item | undefined} span
 */

/**
 * @typedef {object} Model
 * @property {Row} job
 * @property {number} length  Of the time that there is to show.
 * @property {Map<number, Item>} processes  By id. In both of these, a parent comes first.
 * @property {Map<number, Item>} spans
 * @property {Item[]} items  All of both, and the turns.
 * @property {Segment[]} path
 */

/** @param {Row} row */
function nameProcess(row) {
  if (row.count) return { name: counted(row.count, "process", "processes"), family: row.command };
  const words = [row.label, row.pid, row.host, ...(row.argv || [])].join(" ").toLowerCase();
  return { name: row.label, family: row.command, words, hasFailed: Boolean(row.exit_code || row.signal) };
}

/** @param {Row} row */
function nameSpan(row) {
  const name = row.label || "(unnamed)";
  if (row.count) return { name: counted(row.count, "span"), family: name };
  const words = [name, row.host, row.module, row.status, ...row.attributes].join(" ").toLowerCase();
  return { name, family: name, words, hasFailed: ["failed", "unreachable"].includes(row.status) };
}

/** @param {Item["type"]} type @param {Row[]} rows @param {number} wall */
function plantTree(type, rows, wall) {
  /** @type {Map<number, Item>} */
  const items = new Map();
  for (const row of rows) {
    items.set(row.id, {
      type,
      row,
      isBundle: Boolean(row.count),
      hasFailed: false,
      words: "",
      start: row.start_ns || 0,
      end: Math.max(row.end_ns === null ? wall : row.end_ns, row.start_ns),
      parent: items.get(row.parent),
      lane: "Processes",
      ...(type === "process" ? nameProcess(row) : nameSpan(row)),
    });
  }
  return items;
}

/**
 * Ansible's workers all have the controller's command line, so their tasks tell them apart.
 * @param {Map<number, Item>} processes @param {Map<number, Item>} spans
 */
function nameWorkers(processes, spans) {
  for (const item of processes.values()) {
    const { row, parent } = item;
    const task = spans.get(row.span);
    if (!task || task.row.kind !== "task" || !parent) continue;
    if (row.label !== parent.row.label || row.span === parent.row.span) continue;
    item.name = `worker: ${task.name}${task.row.host ? ` (${task.row.host})` : ""}`;
    item.words += ` ${item.name.toLowerCase()}`;
  }
}

/**
 * A build's log has no ids.
 * @param {string} name @param {number | null} id
 */
function withId(name, id) {
  return id === null ? name : `${name} ${id}`;
}

/**
 * A lane for each host; or in an imported trace, for each thread. Summaries are on made-up threads, and share one.
 * @param {Map<number, Item>} spans @param {Map<number, Item>} processes
 */
function assignLanes(spans, processes) {
  const names = new Map(table("threads").map(({ process, tid, name }) => [`${process} ${tid}`, name]));
  for (const span of spans.values()) {
    const { host, kind, process, tid } = span.row;
    const owner = processes.get(process);
    const name = names.get(`${process} ${tid}`) || "thread";
    const thread = kind === "async" ? "async" : withId(name, tid);
    const place = owner ? withId(owner.name, owner.row.pid) : "another process";
    const isImported = kind === "slice" || kind === "async";
    span.lane = span.row.summary ? "Summaries" : host || (isImported ? `${thread} of ${place}` : "Spans");
  }
}

/** @returns {Model} */
export function loadModel() {
  const [job] = table("job");
  const onPath = new Map(table("process_paths").map(row => [row.id, row.critical_ns]));
  const unlisted = table("path").length ? 0 : null;
  for (const row of table("processes")) row.critical_ns = onPath.get(row.id) || unlisted;

  const processes = plantTree("process", table("processes").concat(table("process_bundles")), job.wall_ns);
  const spans = plantTree("span", table("spans").concat(table("span_bundles")), job.wall_ns);
  nameWorkers(processes, spans);
  assignLanes(spans, processes);
  const items = [...spans.values(), ...processes.values(), ...loadTurns()];
  const path = table("path").map(row => ({
    row, start: row.start_ns, end: row.end_ns, process: processes.get(row.process), span: spans.get(row.span),
  }));
  return { job, length: Math.max(job.wall_ns, 1), processes, spans, items, path };
}

/**
 * What the path is best said to be in: a task or a named step if there is one, or else a process.
 * @param {Segment} segment
 */
export function actorOf({ span, process }) {
  const isFrame = span && ["playbook", "play", "role"].includes(span.row.kind);
  return isFrame ? process || span : span || process;
}

/**
 * The ids of an item and of all that is below it.
 * @param {Model} model @param {Item} top
 */
export function subtreeIds(model, top) {
  const ids = new Set([top.row.id]);
  for (const [id, item] of top.type === "process" ? model.processes : model.spans) {
    if (item.parent && ids.has(item.parent.row.id)) ids.add(id);
  }
  return ids;
}

/**
 * The index of the first of some disjoint, ordered intervals that ends after `at`.
 * @param {{end: number}[]} intervals @param {number} at
 */
export function firstEndingAfter(intervals, at) {
  let [low, high] = [0, intervals.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (intervals[middle].end > at) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The one that holds `at`, or else one within `reach` of it.
 * @template {{start: number, end: number}} T @param {T[]} intervals @param {number} at
 * @returns {T | undefined}
 */
export function intervalAt(intervals, at, reach = 0) {
  const index = firstEndingAfter(intervals, at);
  const [before, after] = [intervals[index - 1], intervals[index]];
  if (after && after.start <= at + reach) return after;
  return before && before.end > at - reach ? before : undefined;
}
