// The answer: the totals, where the time went, and the findings.
import { table } from "../data.js";
import { button, card, definitions, el, faint, growingBody, meter, prose } from "../dom.js";
import { STATE_WORDS, counted, formatCommand, formatCount, formatDuration, formatShare } from "../format.js";
import { caveatLinks } from "./notes.js";
import { reveal } from "../state.js";
import { ownersCard, vmFigures } from "./vms.js";

/** @typedef {import("../data.js").Row} Row */
/** @typedef {import("../model.js").Model} Model */

const FIRST_STEPS = 6;

/** @param {Row} job */
export function jobTitle(job) {
  if (table("vm_cpus").length) return job.format === "acrn" ? "A trace of the ACRN hypervisor" : "Virtual machines";
  return job.argv ? formatCommand(job.argv) : job.format === "longpole" ? "A recording" : `Imported from ${job.format}`;
}

/** @param {Row} job */
function jobEnding(job) {
  const bad = (/** @type {string} */ text) => el("span", { class: "bad" }, text);
  if (!job.complete) return bad("incomplete");
  if (job.signal !== null) return bad(job.signal_name ? `SIG${job.signal_name}` : `signal ${job.signal}`);
  if (job.exit_code === null) return null;
  return job.exit_code ? bad(`exit ${job.exit_code}`) : "exit 0";
}

/** @param {Model} model */
export function headline({ job, path }) {
  const [profile] = table("profile");
  const started = job.start_unix_ns === null ? null : new Date(job.start_unix_ns / 1e6).toISOString();
  const hasCpu = job.cpu_ns !== null || (path.length > 0 && job.format === "longpole");
  const busy = formatShare(job.cpu_ns, job.wall_ns * job.cores);
  const remarks = [started && faint(`${started.slice(0, 10)} ${started.slice(11, 19)} UTC`), ...caveatLinks()];
  return el("header", { class: "headline", id: "summary" },
    el("h1", {}, jobTitle(job)),
    job.selection && el("p", { id: "selection" }, el("b", {}, `Only ${job.selection}`),
      faint(` · the whole job took ${formatDuration(job.whole_wall_ns)}`)),
    el("p", {}, ...remarks.filter(Boolean).flatMap((remark, i) => [i > 0 && faint(" · "), remark])),
    definitions("figures", [
      job.wall_ns !== null && ["wall", formatDuration(job.wall_ns)],
      hasCpu && ["CPU", formatDuration(job.cpu_ns)],
      hasCpu && job.cores > 0 && [`of ${counted(job.cores, "core")} busy`, busy],
      job.remote_cpu_ns > 0 && ["CPU on hosts", formatDuration(job.remote_cpu_ns)],
      job.process_count !== null && [job.process_count === 1 ? "process" : "processes", formatCount(job.process_count)],
      job.span_count > 0 && [job.span_count === 1 ? "span" : "spans", formatCount(job.span_count)],
      ...vmFigures(),
      Boolean(profile) && ["samples", formatCount(profile.samples)],
      ["result", jobEnding(job)],
    ]));
}

/** An imported trace says when things ran, but not what they were doing. */
function knowsStates() {
  return table("steps").some(step => step.unknown < step.total_ns);
}

/**
 * The legend, of those states that the path has.
 * @param {Model} model
 */
export function stateKeys({ path }) {
  return Object.keys(STATE_WORDS).filter(name => knowsStates() && path.some(segment => segment.row.state === name))
    .map(name => el("span", { class: `key ${name}` }, STATE_WORDS[name]));
}

/** @param {Row} step */
function stepRemark({ host, host_count: hosts, shared, process_count: runs, cause }) {
  const others = shared && hosts > 1 ? ` +${formatCount(hosts - 1)}` : "";
  const where = host ? ` (${host}${others})` : hosts > 1 ? ` (${counted(hosts, "host")})` : "";
  return `${runs > 1 ? ` ×${formatCount(runs)}` : ""}${where}${cause ? ` › ${cause}` : ""}`;
}

/**
 * Leads to the task's run that has most of the path, or else to the process or slice of that label that has.
 * @param {Model} model @param {Row} step
 */
function stepName(model, step) {
  if (step.folded_count) return faint(`${formatCount(step.folded_count)} more`);
  const unseen = model.job.selection ? "(not selected)" : "(not recorded)";
  const name = step.label || (knowsStates() ? unseen : "(between spans)");
  const text = el("span", { title: name + stepRemark(step) }, name, faint(stepRemark(step)));
  const type = model.job.format === "longpole" ? "process" : "span";
  const best = model.spans.get(step.span) ?? model.items.filter(item => item.type === type && item.name === name)
    .sort((a, b) => b.row.critical_ns - a.row.critical_ns)[0];
  return best ? button(text, () => reveal(best), {}) : text;
}

/** @param {Model} model @param {Row} step @param {number} longest */
function stepLine(model, step, longest) {
  const couldHide = step.unknown > step.total_ns / 100;
  const shares = [step.running, step.runnable, step.blocked].map(ns =>
    el("td", { class: ns ? "" : "faint" }, formatShare(!ns && couldHide ? null : ns, step.total_ns)));
  return el("tr", {},
    el("td", { class: "text" }, stepName(model, step)),
    el("td", {}, formatDuration(step.total_ns)),
    el("td", { class: "faint" }, formatShare(step.total_ns, model.job.wall_ns)),
    el("td", {}, !step.folded_count && meter(Object.keys(STATE_WORDS).map(name => [name, step[name]]), longest)),
    ...(knowsStates() ? shares : []));
}

/**
 * The first steps, and one that sums the rest.
 * @param {Row[]} steps @param {number} count
 */
function foldSteps(steps, count) {
  if (steps.length <= count + 1) return steps;
  /** @type {Row} */
  const rest = { folded_count: 0, total_ns: 0, running: 0, runnable: 0, blocked: 0, unknown: 0 };
  for (const step of steps.slice(count)) {
    for (const key of Object.keys(rest)) rest[key] += key === "folded_count" ? step[key] || 1 : step[key];
  }
  return [...steps.slice(0, count), rest];
}

/** @param {Model} model */
function stepsCard(model) {
  const steps = table("steps");
  if (!steps.length) return null;
  const { body, more } = growingBody(FIRST_STEPS, most => ({
    lines: foldSteps(steps, most).map(step => stepLine(model, step, steps[0].total_ns)),
    isAll: steps.length <= most + 1,
  }));
  const keys = (knowsStates() ? ["running", "runnable", "blocked"] : []).map(name =>
    el("th", {}, el("span", { class: `key ${name}` }, STATE_WORDS[name])));
  const heading = el("tr", {}, el("th", { class: "text" }, "on the critical path"), el("th", {}, "wall"),
    el("td"), el("td"), ...keys);
  const { wall_ns: wall, inferred_ns: inferred, crowded_out_ns: crowded, other_cpu_ns: other } = model.job;
  const crowding = other === null
    ? "much of it for cores that the job was not using: the machine was probably busy with other work"
    : `while other work on the machine kept ${(other / wall).toFixed(2)} cores busy`;
  return card("path", `Where the ${formatDuration(wall)} went`, [more],
    el("table", { class: "steps" }, el("thead", {}, heading), body),
    crowded > 0 && el("footer", {}, `${formatShare(crowded, wall)} of this was queueing, ${crowding}.`),
    inferred > wall / 100 && el("footer", {}, `${formatShare(inferred, wall)} of this path is inferred.`));
}

function findingsCard() {
  const lines = table("findings").map(({ message, wall_ns: cost, saving_ns: saving }) =>
    el("li", {}, el("b", {}, saving === null ? "costs" : "saves about", el("br", {}), formatDuration(saving ?? cost)),
      el("p", {}, ...prose(message))));
  return lines.length ? card("findings", "Findings", [], el("ol", { class: "findings" }, ...lines)) : null;
}

/** @param {Model} model */
export function answer(model) {
  return el("div", { class: "answer" }, stepsCard(model), ownersCard(), findingsCard());
}
