// Which tables there are, and their columns.
import { table } from "../data.js";
import { formatEnding } from "../timeline/details.js";
import { scrollToSection } from "../dom.js";
import {
  PHASE_WORDS, formatCount, formatDuration, formatPercent, formatPid, formatShare, formatShort, formatSize,
} from "../format.js";
import { formatPhase } from "./ssh.js";
import { searchFor } from "./search.js";
import { reveal } from "../state.js";

/** @typedef {import("../data.js").Row} Row */
/** @typedef {{title: string, key: string, isText: boolean, format: (value: any, row: Row) => string}} Column */

/**
 * @typedef {object} Sheet
 * @property {string} title
 * @property {Row[]} rows
 * @property {Column[]} columns
 * @property {string} order  The key that it is first sorted by, or "" for the order that it came in.
 * @property {(row: Row) => void} [open]
 * @property {(row: Row) => string} [words]  What a search looks in, if more than the text shown.
 */

/** @param {string} title @param {string} key @param {Column["format"]} format @returns {Column} */
function numberColumn(title, key, format = formatCount) {
  return { title, key, isText: false, format };
}

/** @param {string} title @param {string} key */
function timeColumn(title, key) {
  return numberColumn(title, key, formatDuration);
}

/** @param {string} title @param {string} key @returns {Column} */
function textColumn(title, key) {
  return { title, key, isText: true, format: value => value || "" };
}

function costColumns() {
  return [timeColumn("on path", "critical_ns"), timeColumn("CPU", "cpu_ns"), timeColumn("queued", "runqueue_ns"),
    numberColumn("peak RSS", "peak_rss_bytes", formatSize)];
}

/** @param {string} section */
function searchIn(section) {
  return (/** @type {Row} */ row) => {
    searchFor(row.label || row.name || "");
    scrollToSection(section);
  };
}

/** @param {string} title @param {string} order @param {Column[]} more @returns {Sheet} */
function groupSheet(title, order, ...more) {
  const name = title.toLowerCase();
  const columns = [textColumn(name.slice(0, -1), name === "tasks" ? "label" : "name"), numberColumn("runs", "count"),
    numberColumn("failed", "failed_count"), timeColumn("wall", "wall_ns"), ...costColumns(),
    numberColumn("processes", "process_count"), ...more];
  return { title, rows: table(name), columns, order, open: searchIn("timeline") };
}

/** @param {string} title @param {Map<number, import("../model.js").Item>} items
 * @param {Column} name @param {Column[]} more @returns {Sheet} */
function itemSheet(title, items, name, ...more) {
  const rows = table(title.toLowerCase());
  const itemOf = (/** @type {Row} */ row) => /** @type {import("../model.js").Item} */ (items.get(row.id));
  for (const row of rows) row.wall_ns = row.end_ns === null ? null : row.end_ns - row.start_ns;
  return {
    title,
    rows,
    columns: [name, timeColumn("start", "start_ns"), timeColumn("wall", "wall_ns"), ...costColumns(), ...more],
    order: "wall_ns",
    open: row => reveal(itemOf(row)),
    words: row => itemOf(row).words,
  };
}

/** @param {number | null} value @param {Row} row */
function formatCounter(value, { state, unit }) {
  if (state !== "counted") return state.replace("_", " ");
  return unit === "ns" ? formatDuration(value) : `${formatCount(value)}${unit ? ` ${unit}` : ""}`;
}

/** @param {number | null} value @param {Row} row */
function formatMetric(value, { metric }) {
  return metric ? `${formatShort(value)} ${metric.replace(/_/g, " ")}` : "";
}

/** @returns {Sheet} */
function counterSheet() {
  const rows = table("counters");
  for (const row of rows) {
    row.remarks = [row.partial && "partial", row.user_only && "user only", row.from_accounts && "from accounts",
      row.variance_percent !== null && `±${row.variance_percent}%`].filter(Boolean).join(", ") || null;
  }
  const columns = [textColumn("event", "event"), textColumn("cgroup", "cgroup"), textColumn("scope", "scope"),
    timeColumn("until", "time_ns"), numberColumn("value", "value", formatCounter),
    numberColumn("ran", "running_fraction", value => formatShare(value, 1)),
    numberColumn("derived", "metric_value", formatMetric),
    textColumn("remarks", "remarks")];
  return { title: "Counts", rows, columns, order: "" };
}

/** @param {import("../model.js").Model} model @returns {Sheet[]} */
function sshSheets({ spans }) {
  const spanOf = (/** @type {Row} */ row) => /** @type {import("../model.js").Item} */ (spans.get(row.span));
  const rows = table("ssh_spans").map(row => ({ ...row, label: spanOf(row).name, host: spanOf(row).row.host }));
  const counts = [numberColumn("connections", "connections"), numberColumn("round trips", "round_trips")];
  const phases = Object.entries(PHASE_WORDS).map(([phase, word]) =>
    numberColumn(word, phase, (_, row) => formatPhase(row, phase)));
  const formatLogins = (/** @type {number | null} */ ns, /** @type {Row} */ { connections, inferred }) =>
    formatPhase({ connect: connections ? ns : 0, inferred }, "connect");
  return [
    { title: "SSH phases", rows, order: "total_ns", open: row => reveal(spanOf(row)),
      columns: [textColumn("task", "label"), textColumn("host", "host"), timeColumn("wall", "total_ns"), ...phases,
        ...counts] },
    { title: "SSH hosts", rows: table("ssh_hosts"), order: "total_ns",
      columns: [textColumn("host", "host"), timeColumn("in tasks", "total_ns"), ...counts,
        numberColumn("logins", "login_ns", formatLogins), timeColumn("quickest trip", "quickest_round_trip_ns")] },
  ];
}

/** @returns {Sheet[]} */
function buildSheets() {
  const [total, weighted] = [timeColumn("total", "total_ns"), timeColumn("weighted", "weighted_ns")];
  const times = numberColumn("times", "count");
  const costs = [times, numberColumn("units", "unit_count"), total, timeColumn("self", "self_ns"),
    timeColumn("longest", "longest_ns")];
  const slowest = textColumn("longest in", "longest_unit");
  const formatVia = (/** @type {string[] | null} */ paths) =>
    paths ? paths.map(path => path.replace(/.*\//, "")).join(" > ") || "(directly)" : "";
  const via = { ...textColumn("via", "via"), format: formatVia };
  const sheet = (/** @type {string} */ title, /** @type {string} */ name, /** @type {Column[]} */ ...columns) =>
    ({ title, rows: table(name), columns, order: "" });
  return [
    sheet("Headers", "headers", textColumn("header", "name"), ...costs, via),
    sheet("Includes", "includes", textColumn("header", "header"), times, total, via),
    sheet("Templates", "templates", textColumn("template", "name"), ...costs, slowest),
    sheet("Template sets", "template_sets", textColumn("set", "name"), ...costs, slowest),
    sheet("Compiled functions", "compiled_functions", textColumn("function", "name"), ...costs, slowest),
    sheet("Function sets", "function_sets", textColumn("set", "name"), ...costs, slowest),
    sheet("Units", "units", textColumn("unit", "name"), total, timeColumn("front end", "front_end_ns"),
      timeColumn("back end", "back_end_ns")),
    sheet("Steps", "build_steps", textColumn("step", "name"), weighted, timeColumn("wall", "total_ns"),
      timeColumn("start", "start_ns")),
    sheet("Extensions", "extensions", textColumn("extension", "name"), numberColumn("steps", "count"), weighted, total),
  ];
}

/** @returns {Sheet[]} */
function vmSheets() {
  const [owner, cpu] = [textColumn("owner", "owner"), numberColumn("CPU", "cpu")];
  const times = [timeColumn("time", "ns"), timeColumn("waiting", "wait_ns")];
  const shares = [numberColumn("share", "share", formatPercent), ...times, numberColumn("cycles", "cycles"),
    timeColumn("slice p50", "slice_p50_ns"), timeColumn("p99", "slice_p99_ns"), timeColumn("longest", "slice_max_ns")];
  const rates = [numberColumn("count", "count"), numberColumn("a second", "per_second", formatShort)];
  return [
    { title: "By CPU", rows: table("vms"), order: "", open: row => searchIn("timeline")({ name: row.owner }),
      columns: [owner, cpu, ...shares] },
    { title: "All CPUs", rows: table("vm_totals"), order: "",
      columns: [owner, ...shares, numberColumn("pid", "pid", formatPid)] },
    { title: "Threads", rows: table("vm_threads"), order: "ns",
      columns: [owner, textColumn("thread", "name"), textColumn("role", "role"), numberColumn("tid", "tid", formatPid),
        ...times] },
    { title: "Exits", rows: table("vm_exits"), order: "handling_ns",
      columns: [textColumn("reason", "name"), owner, ...rates, timeColumn("handling", "handling_ns"),
        timeColumn("p50", "p50_ns"), timeColumn("p99", "p99_ns"), timeColumn("off CPU", "switched_out_ns")] },
    { title: "Interrupts", rows: table("vm_interrupts"), order: "count",
      columns: [{ ...textColumn("vector", "vector"), format: value => `0x${value.toString(16)}` }, cpu, ...rates] },
  ];
}

/**
 * Only those with rows; and of their columns, only those of which something is known.
 * @param {import("../model.js").Model} model @returns {Sheet[]}
 */
export function listSheets(model) {
  const waits = [timeColumn("fork wait", "slot_wait_ns"), timeColumn("host wait", "host_wait_ns")];
  /** @type {Sheet[]} */
  const sheets = [
    { title: "Slowest tests", rows: table("slowest_tests"), order: "", open: searchIn("timeline"),
      columns: [textColumn("test", "name"), textColumn("status", "status"), timeColumn("took", "wall_ns"),
        timeColumn("CPU", "cpu_ns"), timeColumn("set-up", "setup_ns"), timeColumn("teardown", "teardown_ns"),
        textColumn("why", "why")] },
    groupSheet("Tasks", "wall_ns", textColumn("module", "module")),
    groupSheet("Hosts", "wall_ns", ...waits),
    ...sshSheets(model),
    groupSheet("Roles", "wall_ns"),
    groupSheet("Modules", "wall_ns"),
    ...buildSheets(),
    { title: "Slices", rows: table("slices"), order: "", open: searchIn("timeline"),
      columns: [textColumn("slice", "name"), numberColumn("count", "count"), timeColumn("self", "self_ns"),
        timeColumn("total", "total_ns"), timeColumn("longest", "longest_ns"), ...costColumns(),
        textColumn("kind", "kind")] },
    { title: "Commands", rows: model.job.cpu_ns === null ? [] : table("commands"), order: "cpu_ns",
      open: searchIn("timeline"),
      columns: [textColumn("command", "name"), numberColumn("runs", "count"), ...costColumns()] },
    itemSheet("Processes", model.processes, textColumn("process", "label"), numberColumn("pid", "pid", formatPid),
      numberColumn("ending", "exit_code", (_, row) => formatEnding(row))),
    itemSheet("Spans", model.spans, textColumn("span", "label"), textColumn("host", "host"),
      textColumn("kind", "kind"), textColumn("status", "status")),
    { title: "Functions", rows: table("functions"), order: "", open: searchIn("flame"),
      columns: [textColumn("function", "name"), numberColumn("self samples", "self_samples"),
        numberColumn("total samples", "total_samples"), textColumn("kind", "kind"), textColumn("binary", "module"),
        textColumn("file", "file"), textColumn("event", "event")] },
    { title: "Cgroups", rows: table("cgroup_commands"), order: "cpu_ns",
      columns: [textColumn("cgroup", "cgroup"), textColumn("command", "command"), timeColumn("CPU", "cpu_ns"),
        numberColumn("samples", "samples")] },
    { title: "Windows", rows: table("windows"), order: "",
      columns: [textColumn("window", "name"), timeColumn("start", "start_ns"), timeColumn("CPU", "cpu_ns"),
        numberColumn("samples", "samples"), textColumn("busiest", "busiest")] },
    counterSheet(),
    ...vmSheets(),
  ];
  for (const sheet of sheets) {
    const isKnown = (/** @type {string} */ key) => sheet.rows.some(row => key in row && row[key] !== null);
    sheet.columns = sheet.columns.filter(({ key }, i) => !i || key === "value" || isKnown(key));
  }
  return sheets.filter(sheet => sheet.rows.length);
}
