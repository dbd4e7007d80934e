// Why the critical path was blocked, and at which stack.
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

/** @param {import("../model.js").Model} model @param {import("../data.js").Row} wait */
function waitLine(model, wait) {
  const process = model.processes.get(wait.process);
  return el("tr", {},
    el("td", { class: "text" }, process ? button(wait.label, () => reveal(process), {}) : wait.label),
    el("td", {}, formatDuration(wait.total_ns)),
    el("td", {}, formatCount(wait.count)),
    el("td", { class: "text" }, waitReason(wait), waitCall(wait)),
    el("td", { class: "text" }, waitStack(wait.stack)));
}

/** @param {import("../model.js").Model} model */
export function waitsSection(model) {
  const waits = table("waits");
  if (!waits.length) return null;
  const { body, more } = growingBody(FIRST_WAITS, most =>
    ({ lines: waits.slice(0, most).map(wait => waitLine(model, wait)), isAll: waits.length <= most }));
  const heading = el("tr", {}, el("th", { class: "text" }, "blocked on the critical path"), el("th", {}, "wall"),
    el("th", {}, "waits"), el("th", { class: "text" }, "reason"), el("th", { class: "text" }, "stack of the longest"));
  return card("waits", "Waits", [more],
    el("div", { class: "sheet" }, el("table", { class: "waits" }, el("thead", {}, heading), body)));
}
