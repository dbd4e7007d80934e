// All that is known of the selected process, span or range.
import { button, definitions, el, fill, scrollToSection } from "../dom.js";
import { selectedSamples } from "../flame/tree.js";
import { formatCommand, formatCount, formatDuration, formatInterval, formatPid, formatSize } from "../format.js";
import { phaseFacts } from "../sections/ssh.js";
import { reveal, state, update, watch } from "../state.js";
import { turnFacts } from "../sections/vms.js";
import { longestWaitOf } from "../sections/waits.js";

/** @typedef {import("../model.js").Item} Item */
/** @typedef {import("../model.js").Model} Model */
/** @typedef {import("../state.js").Interval} Interval */
/** @typedef {([string, import("../dom.js").Child] | false)[]} Facts */

/** @param {Item | undefined} item */
function linkTo(item) {
  return item ? button(item.name, () => reveal(item), { class: "link" }) : null;
}

/** @param {import("../data.js").Row} row */
export function formatEnding({ exit_code: code, signal, host, unfinished }) {
  if (signal !== null) return `signal ${signal}`;
  if (code !== null) return `exit ${code}`;
  return !unfinished ? "?" : host === null ? "outlived the recording" : "outlived its command";
}

/** @param {Model} model @param {Item} item @returns {Facts} */
function processFacts(model, { row }) {
  return [
    ["On the path", formatDuration(row.critical_ns)],
    ["CPU", formatDuration(row.cpu_ns)],
    row.cpu_before_exec_ns > 0 && ["CPU before its exec", formatDuration(row.cpu_before_exec_ns)],
    ["Queued", formatDuration(row.runqueue_ns)],
    ["Blocked", formatDuration(row.blocked_ns)],
    ["Longest wait", longestWaitOf(row.id)],
    ["Peak RSS", formatSize(row.peak_rss_bytes)],
    ["Minor faults", formatCount(row.minor_faults)],
    ["Major faults", formatCount(row.major_faults)],
    ["Ending", formatEnding(row)],
    row.host !== null && ["Host", row.host],
    row.daemon !== null && ["Daemon", row.daemon === row.id ? "joined with --also" : "started by one"],
    ["Pid", formatPid(row.pid)],
    ["Directory", row.cwd],
    ["Span", linkTo(model.spans.get(row.span))],
  ];
}

/** @param {Model} model @param {Item} item @returns {Facts} */
function spanFacts(model, { row, lane }) {
  const remarks = [row.handler && "handler", row.private && "private", row.unfinished && "unfinished",
    row.inferred && "start inferred", row.summary && "summary"];
  const first = [...model.processes.values()].find(process => process.row.span === row.id);
  return [
    ["On the path", formatDuration(row.critical_ns)],
    ["Kind", [row.kind, ...remarks.filter(Boolean)].join(", ")],
    row.host ? ["Host", row.host] : row.tid !== null && !row.summary && ["Thread", lane],
    ["Status", row.status],
    ["Module", row.module],
    ...phaseFacts(row.id),
    ["CPU", formatDuration(row.cpu_ns)],
    ["Queued", formatDuration(row.runqueue_ns)],
    ["Peak RSS", formatSize(row.peak_rss_bytes)],
    row.slot_wait_ns !== null && ["Fork wait", formatDuration(row.slot_wait_ns)],
    row.host_wait_ns !== null && ["Host wait", formatDuration(row.host_wait_ns)],
    ["Processes", formatCount(row.process_count)],
    ["First process", linkTo(first)],
    ["Source", row.path],
  ];
}

/** @param {Model} _ @param {Item} item @returns {Facts} */
function bundleFacts(_, { row, type, family }) {
  return [["Longest", family], ["Host", row.host], type === "process" && ["CPU", formatDuration(row.cpu_ns)]];
}

/** @param {Model} model @param {Item} item */
function itemDetails(model, item) {
  if (item.type === "turn") return [definitions("facts", [...turnFacts(item), ["When", formatInterval(item)]])];
  const { argv, attributes } = item.row;
  const facts = item.isBundle ? bundleFacts : item.type === "process" ? processFacts : spanFacts;
  const verbatim = argv ? formatCommand(argv) : (attributes || []).join(" ");
  // Imports have no accounts at all, and a column of question marks would hide what they do have.
  const isOurs = model.job.format === "longpole";
  const known = facts(model, item).filter(fact => isOurs || (fact && fact[1] !== "?"));
  return [
    verbatim && el("code", { class: "command" }, verbatim),
    item.isBundle && el("p", { class: "faint" }, "These were merged to keep the page small."),
    definitions("facts", [["Wall", formatDuration(item.end - item.start)], ...known,
      ["When", formatInterval(item)], ["Parent", linkTo(item.parent)]]),
  ];
}

/** @param {Model} model */
function timelineHelp(model) {
  const keys = (/** @type {string[]} */ ...names) =>
    el("span", {}, ...names.flatMap(name => [el("kbd", {}, name), " "]));
  return [
    el("p", {}, "Click a bar for its details. Drag along the top to select a range."),
    el("p", {}, "Drag the bars to pan. Pinch, or hold Ctrl and scroll, to zoom."),
    definitions("facts", [
      ["Zoom", keys("+", "−", "0")],
      ["Pan", keys("a", "d")],
      ["Select", keys("←", "↑", "↓", "→")],
      model.path.length > 0 && ["Follow the path", keys("n", "p")],
      ["Select this range", keys("r")],
      ["Zoom to, or clear", keys("Enter", "Esc")],
    ]),
  ];
}

/** @param {Model} model @param {(interval: Interval) => void} zoomTo */
function selectionDetails(model, zoomTo) {
  const { selected, range } = state;
  const interval = range || selected;
  if (!interval) return timelineHelp(model);
  const hasSamples = selectedSamples(model).length > 0;
  return [
    selected && el("h3", {}, selected.name),
    range && el("p", {}, el("b", {}, formatDuration(range.end - range.start)), ` from ${formatInterval(range)}`),
    el("div", { class: "buttons" },
      button("Zoom", () => zoomTo(interval)),
      hasSamples && button("Flame graph", () => scrollToSection("flame")),
      button("Clear", () => update({ selected: null, range: null }))),
    ...(selected ? itemDetails(model, selected) : []),
  ];
}

/** @param {Model} model @param {(interval: Interval) => void} zoomTo */
export function detailsPanel(model, zoomTo) {
  const panel = el("aside", { id: "details", "aria-live": "polite", "aria-label": "Details" });
  const refresh = () => fill(panel, ...selectionDetails(model, zoomTo));
  watch(["selected", "range"], refresh);
  refresh();
  return panel;
}
