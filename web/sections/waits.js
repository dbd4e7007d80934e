// Why the critical path was blocked, what a hung job is waiting for, and at which stacks.
import { table } from "../data.js";
import { button, card, el, faint, growingBody } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";
import { reveal } from "../state.js";

const FIRST_WAITS = 5;

/** @param {import("../data.js").Row} wait */
function waitReason({ reason, peer }) {
  return peer ? `${reason}: ${peer}` : reason || "?";
}

/**
 * As in "read on tcp 127.0.0.1:5432, timed out". A sleep needs no more said of it.
 * @param {import("../data.js").Row} wait
 */
function waitCall({ call, object, object_kind: kind, timed_out: timedOut }) {
  if (!call || call === "sleep" || call === "wait") return null;
  const words = [call, kind && `on ${kind}`, object].filter(Boolean).join(" ") + (timedOut ? ", timed out" : "");
  return el("div", { class: "call" }, faint(words));
}

/**
 * Null unless the process had the longest wait of some row.
 * @param {number} process
 */
export function longestWaitOf(process) {
  const [wait] = table("waits").filter(row => row.process === process).sort((a, b) => b.longest_ns - a.longest_ns);
  return wait ? `${formatDuration(wait.longest_ns)}, ${waitReason(wait)}` : null;
}

/** @param {string[] | null} stack Innermost first. */
function waitStack(stack) {
  if (!stack) return faint("–");
  return el("details", {}, el("summary", {}, stack.join(" ‹ ")),
    el("ol", {}, ...stack.map(name => el("li", { title: name }, name))));
}

/** @param {import("../model.js").Model} model @param {number} id @param {string | null} label */
function processLink(model, id, label) {
  const process = model.processes.get(id);
  return process ? button(label || "?", () => reveal(process), {}) : label || "?";
}

/**
 * Null if there are no rows.
 * @param {string} id @param {string} title @param {import("../data.js").Row[]} rows
 * @param {string[]} headings Of a name, two figures, a reason and a stack.
 * @param {(row: import("../data.js").Row) => import("../dom.js").Child[][]} cellsOf
 */
function waitsCard(id, title, rows, headings, cellsOf) {
  if (!rows.length) return null;
  const styleOf = (/** @type {number} */ column) => ({ class: column === 1 || column === 2 ? "" : "text" });
  const line = (/** @type {import("../data.js").Row} */ row) =>
    el("tr", {}, ...cellsOf(row).map((cell, i) => el("td", styleOf(i), ...cell)));
  const { body, more } = growingBody(FIRST_WAITS, most =>
    ({ lines: rows.slice(0, most).map(line), isAll: rows.length <= most }));
  const heading = el("tr", {}, ...headings.map((text, i) => el("th", styleOf(i), text)));
  return card(id, title, [more],
    el("div", { class: "sheet" }, el("table", { class: "waits" }, el("thead", {}, heading), body)));
}

/** @param {import("../model.js").Model} model */
export function waitsSection(model) {
  const headings = ["blocked on the critical path", "wall", "waits", "reason", "stack of the longest"];
  return waitsCard("waits", "Waits", table("waits"), headings, wait => [
    [processLink(model, wait.process, wait.label)],
    [formatDuration(wait.total_ns)],
    [formatCount(wait.count)],
    [waitReason(wait), waitCall(wait)],
    [waitStack(wait.stack)]]);
}

/** @param {import("../model.js").Model} model @param {import("../data.js").Row} wait */
function waitHolder(model, { holder, holder_name: name, inferred, in_cycle: isInCycle }) {
  if (holder === null && name === null) return null;
  return el("div", { class: "call" }, faint(`${inferred ? "likely " : ""}held up by `),
    processLink(model, holder, name), faint(holder === null ? ", outside the job" : isInCycle ? ", in a cycle" : ""));
}

/** @param {import("../model.js").Model} model */
export function pendingSection(model) {
  const groups = table("pending_groups");
  const title = groups.some(group => group.killed) ? "Waiting when killed" : "Still waiting";
  return waitsCard("pending", title, groups, ["process", "tid", "for", "on", "stack"], wait => [
    [processLink(model, wait.process, wait.label), wait.count > 1 ? faint(` ×${formatCount(wait.count)}`) : null],
    [String(wait.tid)],
    [(wait.began_earlier ? "≥" : "") + formatDuration(wait.waited_ns)],
    [el("div", { class: "call" }, wait.what), waitHolder(model, wait)],
    [waitStack(wait.stack)]]);
}
