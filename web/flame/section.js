// The flame graph of whatever is selected, and its hottest functions.
import { table } from "../data.js";
import { button, card, el, fill } from "../dom.js";
import { Flame, kindColour } from "./flame.js";
import { coveredBy, flameRows, hottestNames, selectedSamples } from "./tree.js";
import { counted, formatDuration, formatInterval, formatShare } from "../format.js";
import { searchFor } from "../sections/search.js";
import { isFound, state, update, watch } from "../state.js";

/** @typedef {import("./tree.js").Frame} Frame */

/** @param {Flame} flame */
function describeScope({ rows, found }) {
  const { selected, range } = state;
  const [root] = rows[0];
  const subject = selected ? `${selected.name} and all below it` : "the whole job";
  const parts = [`${counted(root.samples, "sample")} of ${subject}`];
  if (range) parts.push(`from ${formatInterval(range)}`);
  if (found.size) parts.push(`${formatShare(coveredBy([...found]), root.total)} under a match`);
  return parts.join(", ");
}

/** @param {Frame[][]} rows */
function hottestTable(rows) {
  const lines = hottestNames(rows).slice(0, 16).map(([name, self]) => el("tr", {},
    el("td", { class: "text" }, button(name, () => searchFor(name), { title: name })),
    el("td", {}, formatShare(self, rows[0][0].total))));
  const heading = el("tr", {}, el("th", { class: "text" }, "Hottest functions"), el("th", {}, "self"));
  return el("table", {}, el("thead", {}, heading), el("tbody", {}, ...lines));
}

/** The legend, unless every frame is of one kind. */
function kindKeys() {
  const present = [...new Set(table("calls").map(call => call.kind))];
  const kinds = ["native", "runtime", "jit", "kernel"]
    .flatMap(colour => present.filter(kind => kindColour(kind) === colour));
  return kinds.length > 1 ? kinds.map(kind => el("span", { class: `key ${kindColour(kind)}` }, kind)) : [];
}

/** @param {import("../data.js").Row} profile */
function describeSampling(profile) {
  return [
    `Samples of ${profile.event}${profile.user_only ? ", without the kernel's part" : ""}.`,
    profile.unsampled_cpu_ns ? `${formatDuration(profile.unsampled_cpu_ns)} of CPU has no samples.` : "",
    profile.other_samples ? "Other sampled events are only in the table of functions." : "",
  ].join(" ");
}

/** @param {import("../model.js").Model} model */
export function flameSection(model) {
  const [profile] = table("profile");
  if (!profile) return null;
  for (const call of table("calls")) {
    // The top level of every file has this one name.
    if (call.name === "<module>" && call.place) call.name += ` ${call.place.split("/").pop()}`;
  }
  const scope = el("span", { id: "scope", class: "faint" });
  const chosen = el("p", { id: "frame", "aria-live": "polite" });
  const hottest = el("aside", { id: "hottest" });
  const flame = new Flame(text => fill(chosen, text));
  const reset = button("Whole job", () => update({ selected: null, range: null }));
  const restate = () => {
    flame.found = new Set(state.query ? flame.rows.slice(1).flat().filter(frame => isFound(frame.call.name)) : []);
    fill(scope, describeScope(flame));
    flame.surface.invalidate();
  };
  const rebuild = () => {
    flame.setRows(flameRows(selectedSamples(model)));
    reset.hidden = !state.selected && !state.range;
    fill(hottest, hottestTable(flame.rows));
    restate();
  };
  watch(["selected", "range"], rebuild);
  watch(["query", "theme"], restate);
  rebuild();
  return card("flame", "Flame graph", [scope, ...kindKeys(), el("span", {}, reset)],
    el("div", { class: "split" }, flame.surface.element, hottest),
    el("footer", {}, chosen, describeSampling(profile)));
}
