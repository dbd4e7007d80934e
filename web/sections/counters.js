// A small chart of each counter's rate over time.
import { table } from "../data.js";
import { button, card, el, faint, fill } from "../dom.js";
import { formatDuration, formatInterval, formatShort } from "../format.js";
import { intervalAt } from "../model.js";
import { isFound, state, watch } from "../state.js";
import { bindTip } from "../tooltip.js";

/** @typedef {import("../data.js").Row} Row */
/** @typedef {{start: number, end: number, rate: number | null}} Point */

const FIRST_CHARTS = 12;

/** @param {string} tag @param {Record<string, string>} attributes */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** @param {Row} series @param {number | null} rate */
function formatRate({ unit }, rate) {
  if (rate === null) return "not counted";
  return unit === "ns" ? `${(rate / 1e9).toFixed(2)} CPUs` : `${formatShort(rate)}${unit ? ` ${unit}` : ""}/s`;
}

/**
 * Steps, in a box of 1,000 by 100. An interval that was not counted is shaded, and is not zero.
 * @param {Point[]} points @param {number} length @param {number} peak
 */
function plot(points, length, peak) {
  const paths = { gap: "", area: "", edge: "" };
  points.forEach(({ start, end, rate }, i) => {
    const [left, right] = [start, end].map(time => ((1000 * time) / length).toFixed(2));
    const y = rate === null ? 0 : (99 - (96 * rate) / (peak || 1)).toFixed(2);
    paths[rate === null ? "gap" : "area"] += `M${left} 100V${y}H${right}V100Z`;
    if (rate !== null) paths.edge += `${i && points[i - 1].rate !== null ? "L" : "M"}${left} ${y}H${right}`;
  });
  const picture = svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": "true" });
  picture.append(...Object.entries(paths).map(([name, d]) => svg("path", { class: name, d })));
  return picture;
}

/** @param {Row} series */
function targetOf({ cgroup, scope }) {
  return [cgroup, scope].filter(Boolean).join(" ");
}

/** @param {Row} series @param {Point[]} points @param {number} length */
function counterChart(series, points, length) {
  const rates = /** @type {number[]} */ (points.map(point => point.rate).filter(rate => rate !== null));
  const peak = rates.reduce((a, b) => Math.max(a, b), 0);
  const figure = el("figure", {},
    el("figcaption", {}, el("b", { title: targetOf(series) }, series.event, " ", faint(targetOf(series))),
      faint(`peak ${formatRate(series, rates.length ? peak : null)}`)),
    plot(points, length, peak),
    el("div", { class: "axis" }, ...[0, length / 2, length].map(time => el("span", {}, formatDuration(time)))));
  bindTip(figure, ({ clientX }) => {
    const { left, width } = figure.getBoundingClientRect();
    const point = intervalAt(points, (length * (clientX - left)) / width);
    return point && [formatRate(series, point.rate), formatInterval(point)];
  });
  return figure;
}

export function countersSection() {
  const all = table("series").map(series => ({ series, points: /** @type {Point[]} */ ([]) }));
  if (!all.length) return null;
  let length = 1;
  for (const { series, start_ns: start, end_ns: end, per_second: rate } of table("points")) {
    all[series].points.push({ start, end, rate });
    length = Math.max(length, end);
  }
  const charts = el("div", { class: "charts" });
  let most = FIRST_CHARTS;
  const more = button("Show all", () => show((most = Infinity)), { class: "link" });
  const show = (/** @type {number} */ count) => {
    const found = all.filter(({ series }) => isFound(`${series.event} ${targetOf(series)}`));
    const shown = state.query && found.length ? found : all;
    fill(charts, ...shown.slice(0, count).map(({ series, points }) => counterChart(series, points, length)));
    more.hidden = shown.length <= count;
  };
  watch(["query"], () => show(most));
  show(most);
  const hasGaps = table("points").some(point => point.per_second === null);
  return card("counters", "Counters", [more], charts,
    hasGaps && el("footer", {}, "Grey intervals were not counted, as when nothing ran."));
}
