// The timeline with its buttons, and the details beside it.
import { detailsPanel } from "./details.js";
import { button, card, el } from "../dom.js";
import { formatInterval } from "../format.js";
import { state, watch } from "../state.js";
import { stateKeys } from "../sections/summary.js";
import { Timeline } from "./timeline.js";
import { bindTimeline } from "./input.js";
import { paintTimeline } from "./paint.js";

/** @typedef {import("../model.js").Model} Model */

/**
 * Chooses among spans, processes and both, and follows a selection to where it is.
 * @param {Timeline} timeline
 */
function laneChooser(timeline) {
  const { items, spans, processes } = timeline.model;
  const choices = [["", "Both"], ["span", "Spans"], ["process", "Processes"]];
  const buttons = choices.map(([type, label]) => button(label, () => choose(type)));
  const choose = (/** @type {string} */ type) => {
    buttons.forEach((each, i) => each.setAttribute("aria-pressed", String(choices[i][0] === type)));
    timeline.setItems(items.filter(item => !type || item.type === type));
  };
  // The processes of a trace are only names, which its lanes of spans have already.
  choose(spans.size && timeline.model.job.format !== "longpole" ? "span" : "");
  watch(["revealed"], () => {
    if (state.revealed && !timeline.layout.rowOf.has(state.revealed)) choose("");
  });
  return spans.size && processes.size ? buttons : [];
}

/** @param {Model} model */
export function timelineSection(model) {
  if (!model.items.length) return null;
  const shown = el("span", { id: "view", class: "faint" });
  const timeline = new Timeline(model, self => {
    const text = formatInterval(self.view);
    if (shown.textContent !== text) shown.textContent = text;
    paintTimeline(self);
  });
  const tools = el("div", { class: "buttons" }, ...laneChooser(timeline),
    button("−", () => timeline.zoom(0.5), { class: "button", "aria-label": "Zoom out" }),
    button("+", () => timeline.zoom(2), { class: "button", "aria-label": "Zoom in" }),
    button("Show all", () => timeline.showAll()));
  const section = card("timeline", "Timeline", [shown, ...stateKeys(model), tools],
    el("div", { class: "split" }, timeline.surface.element, detailsPanel(model, interval => timeline.fit(interval))));

  bindTimeline(timeline);
  watch(["selected", "range", "query", "theme"], () => timeline.surface.invalidate());
  watch(["revealed"], () => {
    if (!state.revealed) return;
    timeline.fit(state.revealed, 1);
    timeline.bringIntoView(state.revealed);
    section.scrollIntoView({ block: "nearest" });
  });
  return section;
}
