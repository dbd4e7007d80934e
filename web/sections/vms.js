// Virtual machines: who had the CPUs, in all and turn by turn.
import { table } from "../data.js";
import { card, el, meter } from "../dom.js";
import { formatCount, formatDuration, formatPercent } from "../format.js";
import { firstEndingAfter } from "../model.js";
import { ROW_HEIGHT } from "../surface.js";
import { themed } from "../theme.js";

/** @typedef {import("../data.js").Row} Row */
/** @typedef {import("../model.js").Item} Item */

const MOST_OWNERS = 12;
/**
 * The variable in page.css for each kind of owner.
 * @type {Record<string, string>}
 */
const OWNER_COLOURS = { guest: "running", hypervisor: "runnable", idle: "blocked", unknown: "unknown" };

/**
 * In the order of the report's rows. One that is a bundle is a stretch of which its owner had `row.ns`.
 * @returns {Item[]}
 */
export function loadTurns() {
  const kinds = new Map(table("vm_totals").map(row => [row.owner, row.kind]));
  const places = new Map(table("vms").map((row, i) => [`${row.cpu} ${row.owner}`, i]));
  const placed = table("turns").map(row => ({ row, place: places.get(`${row.cpu} ${row.owner}`) || 0 }));
  return placed.sort((a, b) => a.row.cpu - b.row.cpu || a.place - b.place).map(({ row }) => ({
    type: "turn",
    row,
    isBundle: row.ns !== null,
    hasFailed: false,
    name: row.owner,
    family: kinds.get(row.owner) || "guest",
    words: row.owner.toLowerCase(),
    start: row.start_ns,
    end: row.end_ns,
    parent: undefined,
    lane: `CPU ${row.cpu}`,
  }));
}

/** @param {Item} turn */
function fullnessOf({ row, start, end }) {
  return row.ns === null ? 1 : row.ns / (end - start);
}

/**
 * Each column of pixels is as tall as the owner's share of it, so that turns too short to see still add up.
 * @param {import("../timeline/timeline.js").Timeline} timeline @param {number} row @param {boolean} isFound
 */
export function paintTurns(timeline, row, isFound) {
  const { surface, view } = timeline;
  const turns = timeline.layout.rows[row];
  const shares = new Float32Array(surface.width);
  for (let i = firstEndingAfter(turns, view.start); i < turns.length && turns[i].start < view.end; i++) {
    const [left, right] = [timeline.xOf(turns[i].start), timeline.xOf(turns[i].end)];
    const fullness = fullnessOf(turns[i]);
    for (let x = Math.floor(left); x < right; x++) shares[x] += fullness * (Math.min(x + 1, right) - Math.max(x, left));
  }
  const colour = themed(isFound ? "found" : OWNER_COLOURS[turns[0].family]);
  const [floor, tallest] = [timeline.yOf(row + 1) - 2, ROW_HEIGHT - 3];
  surface.box(themed("wash"), timeline.gutter, floor - tallest, surface.width, tallest);
  shares.forEach((share, x) => {
    const height = Math.max(Math.min(share, 1) * tallest, 1);
    if (share) surface.box(colour, x, floor - height, 1, height);
  });
}

/** @param {Item} turn @returns {[string, string | null][]} */
export function turnFacts(turn) {
  const { cpu, ns, tid } = turn.row;
  const thread = table("vm_threads").find(row => row.tid === tid);
  return [
    ["CPU", String(cpu)],
    ["Had it for", `${formatDuration(ns === null ? turn.end - turn.start : ns)}${
      turn.isBundle ? ` (${formatPercent(fullnessOf(turn))} of this stretch)` : ""}`],
    ["Thread", thread ? `${thread.name || ""} ${tid} (${thread.role})`.trim() : null],
  ];
}

/** @returns {([string, string] | false)[]} */
export function vmFigures() {
  const guests = table("vm_totals").filter(row => row.kind === "guest").length;
  const cpus = table("vm_cpus").filter(row => row.ns !== null).length;
  return [
    guests > 0 && [guests === 1 ? "VM" : "VMs", formatCount(guests)],
    cpus > 0 && [cpus === 1 ? "physical CPU" : "physical CPUs", formatCount(cpus)],
  ];
}

/** @param {Row} total @param {number} longest @param {boolean} knowsWaits */
function ownerLine({ owner, kind, ns, wait_ns: wait, share }, longest, knowsWaits) {
  return el("tr", {},
    el("td", { class: "text", title: owner }, owner),
    el("td", {}, formatDuration(ns)),
    el("td", {}, formatPercent(share)),
    el("td", {}, meter([[OWNER_COLOURS[kind], ns], ["runnable", wait]], longest)),
    knowsWaits && el("td", {}, kind === "guest" && formatDuration(wait)));
}

export function ownersCard() {
  const totals = table("vm_totals");
  if (!totals.length) return null;
  const shown = totals.filter((total, i) => i < MOST_OWNERS || total.kind !== "guest");
  const longest = Math.max(...shown.map(total => total.ns + total.wait_ns));
  const knowsWaits = totals.some(total => total.wait_ns !== null);
  const heading = el("tr", {}, el("th", { class: "text" }, "on all CPUs"), el("th", {}, "time"), el("th", {}, "share"),
    el("td"), knowsWaits && el("th", {}, el("span", { class: "key runnable" }, "waiting")));
  return card("owners", "Who had the CPUs", [],
    el("table", { class: "steps" }, el("thead", {}, heading),
      el("tbody", {}, ...shown.map(total => ownerLine(total, longest, knowsWaits)))),
    shown.length < totals.length && el("footer", {}, `The tables have ${totals.length - shown.length} more.`));
}
