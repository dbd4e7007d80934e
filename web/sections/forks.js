// The histogram of fork latency, on a logarithmic scale.
import { table } from "../data.js";
import { card, definitions, el, styled } from "../dom.js";
import { counted, formatCount, formatDuration } from "../format.js";
import { bindTip } from "../tooltip.js";

/** @param {import("../data.js").Row} forks */
function histogram(forks) {
  const bins = table("fork_bins");
  const [least, most] = [bins[0].from_ns, bins[bins.length - 1].to_ns].map(Math.log10);
  const margin = Math.max((2 - (most - least)) / 2, 0.15); // at least two powers of ten
  const [low, high] = [least - margin, most + margin];
  const percent = (/** @type {number} */ ns) => (100 * Math.max(Math.log10(ns) - low, 0)) / (high - low);
  const tallest = Math.max(...bins.map(bin => bin.count));
  const chart = el("div", { class: "histogram", role: "img", "aria-label": "Histogram of fork latency" });
  for (const { from_ns: from, to_ns: to, count } of bins) {
    const bar = styled(el("div", { class: "bin" }),
      { left: `${percent(from)}%`, width: `${percent(to) - percent(from)}%`, height: `${(100 * count) / tallest}%` });
    bindTip(bar, () => [counted(count, "fork"), `${formatDuration(from)} to ${formatDuration(to)}`]);
    chart.append(bar);
  }
  for (let power = Math.floor(low); power < high; power++) {
    for (const ns of [1, 2, 5].map(digit => digit * 10 ** power)) {
      const text = formatDuration(ns).replace(/\.0+ /, " ");
      if (percent(ns) < 2 || percent(ns) > 98) continue;
      chart.append(styled(el("span", { class: "tick" }, text), { left: `${percent(ns)}%` }));
    }
  }
  const areApart = percent(forks.p99_ns) - percent(forks.p50_ns) > 4;
  for (const name of areApart ? ["p50", "p99"] : ["p50"]) {
    chart.append(styled(el("span", { class: "mark" }, name), { left: `${percent(forks[`${name}_ns`])}%` }));
  }
  return chart;
}

export function forksSection() {
  const [forks] = table("forks");
  return forks ? card("forks", "Forks", [], definitions("figures", [
    ["timed", formatCount(forks.timed)],
    ["in all", formatDuration(forks.total_ns)],
    ["p50", formatDuration(forks.p50_ns)],
    ["p99", formatDuration(forks.p99_ns)],
    ["longest", formatDuration(forks.max_ns)],
    ["a second, at p99", formatCount(forks.per_second_at_p99)],
    ["lost to page faults, estimated", formatDuration(forks.fault_waste_ns)],
  ]), histogram(forks)) : null;
}
