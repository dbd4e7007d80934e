// The commands that the job ran in turn, each placed in the job's time.
import { table } from "../data.js";
import { button, card, el, faint, styled } from "../dom.js";
import { formatCount, formatDuration, formatShare } from "../format.js";
import { reveal } from "../state.js";

/** @param {import("../model.js").Model} model @param {import("../data.js").Row} stage */
function stageLine(model, stage) {
  const process = model.processes.get(stage.process);
  const folder = stage.folder === null ? "" : ` (in ${stage.folder})`;
  const name = el("span", { title: stage.label + folder }, stage.label, faint(folder));
  const end = stage.end_ns === null ? model.length : Math.min(stage.end_ns, model.length);
  const percent = (/** @type {number} */ ns) => `${(100 * ns) / model.length}%`;
  const bar = styled(el("span"),
    { marginLeft: percent(stage.start_ns), width: percent(end - stage.start_ns) });
  return el("tr", {},
    el("td", { class: "text" }, process ? button(name, () => reveal(process), {}) : name),
    el("td", {}, formatDuration(stage.critical_ns)),
    el("td", { class: "faint" }, formatShare(stage.critical_ns, model.job.wall_ns)),
    el("td", {}, el("div", { class: "meter" }, bar)),
    el("td", {}, formatCount(stage.process_count)));
}

/** @param {import("../model.js").Model} model */
export function stagesSection(model) {
  const lines = table("stages").map(stage => stageLine(model, stage));
  if (!lines.length) return null;
  const heading = el("tr", {}, el("th", { class: "text" }, "in order, with all that each started"),
    el("th", {}, "on path"), el("td"), el("th", { class: "text" }, "when"), el("th", {}, "processes"));
  return card("stages", "Stages", [],
    el("table", { class: "steps" }, el("thead", {}, heading), el("tbody", {}, ...lines)));
}
