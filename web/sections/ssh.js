// The SSH phases of a playbook's tasks.
import { table } from "../data.js";
import { button, card, el, faint, growingBody, meter, scrollToSection } from "../dom.js";
import { PHASE_WORDS, counted, formatCount, formatDuration } from "../format.js";
import { searchFor } from "./search.js";

/** @typedef {import("../data.js").Row} Row */

const FIRST_SSH_TASKS = 6;

/**
 * The time of one phase in a row, with a tilde if it is that of logins that were inferred.
 * @param {Row} row @param {string} phase
 */
export function formatPhase(row, phase) {
  if (row[phase] === 0) return "–";
  return `${phase === "connect" && row.inferred && row.connect !== null ? "~" : ""}${formatDuration(row[phase])}`;
}

/** @param {Row} row */
function formatCalls(row) {
  return `${counted(row.connections, "connection")}, ${counted(row.round_trips, "round trip")}`;
}

/** @param {number} span @returns {[string, string][]} */
export function phaseFacts(span) {
  const row = table("ssh_spans").find(each => each.span === span);
  if (!row) return [];
  return [["SSH", formatCalls(row)],
    ...Object.keys(PHASE_WORDS).filter(phase => row[phase] !== 0)
      .map(phase => /** @type {[string, string]} */ ([`› ${PHASE_WORDS[phase]}`, formatPhase(row, phase)]))];
}

/** @param {import("../dom.js").Child} name @param {Row} row @param {number} longest */
function phasesLine(name, row, longest) {
  const phases = Object.keys(PHASE_WORDS);
  return el("tr", {},
    el("td", { class: "text" }, name),
    el("td", {}, formatDuration(row.total_ns)),
    el("td", {}, formatCount(row.round_trips)),
    el("td", {}, meter(phases.map(phase => [phase, row[phase]]), longest)),
    ...phases.map(phase => el("td", { class: row[phase] === 0 ? "faint" : "" }, formatPhase(row, phase))));
}

/** @param {string} label */
function taskButton(label) {
  return button(label || "(unnamed)", () => {
    searchFor(label || "");
    scrollToSection("timeline");
  }, {});
}

export function sshSection() {
  const [[all], tasks] = [table("ssh_total"), table("ssh_tasks")];
  if (!all) return null;
  const { body, more } = growingBody(FIRST_SSH_TASKS, most => ({
    lines: [phasesLine(el("b", {}, counted(all.task_count, "task")), all, all.total_ns),
      ...tasks.slice(0, most).map(row => phasesLine(taskButton(row.label), row, all.total_ns))],
    isAll: tasks.length <= most,
  }));
  const heading = el("tr", {}, el("th", { class: "text" }, "summed over hosts"), el("th", {}, "time"),
    el("th", {}, "round trips"), el("td"),
    ...Object.entries(PHASE_WORDS).map(([phase, word]) => el("th", {}, el("span", { class: `key ${phase}` }, word))));
  return card("ssh", "SSH phases", [faint(formatCalls(all)), more],
    el("table", { class: "steps" }, el("thead", {}, heading), body),
    all.inferred && el("footer", {}, "~ is inferred: the login and its command were one run of ssh."));
}
