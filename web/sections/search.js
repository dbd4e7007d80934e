// The search box. Enter goes from one matching process or span to the next, longest first.
import { el } from "../dom.js";
import { counted, formatCount } from "../format.js";
import { reveal, state, update, watch } from "../state.js";

/** @param {string} text */
export function searchFor(text) {
  /** @type {HTMLInputElement} */ (document.getElementById("search")).value = text;
  update({ query: text.toLowerCase() });
}

/** @param {import("../model.js").Model} model */
export function searchBox(model) {
  const input = el("input",
    { id: "search", type: "search", placeholder: "Press / to search", "aria-label": "Search", autocomplete: "off" });
  const tally = el("output", { id: "matches" });
  /** @type {import("../model.js").Item[]} */
  let matches = [];
  let at = -1;
  watch(["query"], () => {
    matches = model.items.filter(item => state.query && item.words.includes(state.query));
    matches.sort((a, b) => b.end - b.start - (a.end - a.start));
    at = -1;
    const isOfUse = state.query && model.items.length;
    tally.value = isOfUse ? `${counted(matches.length, "match", "matches")} in the timeline` : "";
  });
  input.addEventListener("input", () => update({ query: input.value.toLowerCase() }));
  input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Escape") searchFor("");
    if (key !== "Enter" || !matches.length) return;
    at = (shiftKey ? Math.max(at, 0) + matches.length - 1 : at + 1) % matches.length;
    tally.value = `${formatCount(at + 1)} of ${formatCount(matches.length)}`;
    reveal(matches[at]);
  });
  document.addEventListener("keydown", event => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  return [tally, input];
}
