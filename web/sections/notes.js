// What was not measured, and what this page merged.
import { table, textLimit } from "../data.js";
import { card, el, faint, prose } from "../dom.js";
import { counted, formatCount } from "../format.js";

/** @returns {string[]} */
function mergeMessages() {
  const messages = table("merges").map(row => row.message);
  if (textLimit) messages.push(`Long names and command lines are cut after about ${formatCount(textLimit)} bytes.`);
  return messages;
}

/** For the top of the page, so that nobody takes the figures for more than they are. */
export function caveatLinks() {
  const gaps = table("gaps").length;
  return [
    gaps > 0 && el("a", { href: "#gaps" }, `${counted(gaps, "thing was", "things were")} not measured`),
    mergeMessages().length > 0 && el("a", { href: "#merged" }, "some detail is merged"),
  ];
}

export function gapsSection() {
  const lines = table("gaps").map(({ message, count }) =>
    el("li", {}, ...prose(message), count > 1 && faint(` (×${formatCount(count)})`)));
  return lines.length ? card("gaps", "Not measured", [], el("ul", { class: "notes" }, ...lines)) : null;
}

export function mergesSection() {
  const lines = mergeMessages().map(message => el("li", {}, message));
  const advice = prose("Totals and findings are of the whole recording. `longpole report --json` has every row.");
  if (!lines.length) return null;
  return card("merged", "Merged", [faint("to keep this page small"), el("span")],
    el("ul", { class: "notes" }, ...lines), el("footer", {}, el("p", {}, ...advice)));
}
