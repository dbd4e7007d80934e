// Figures as src/base/units.c writes them: the same in every locale, and "?" for what is unknown.

/** @typedef {number | null} Quantity */

/**
 * What the page calls each state of the critical path.
 * @type {Record<string, string>}
 */
export const STATE_WORDS = {
  running: "running", runnable: "queued", blocked: "blocked", unknown: "unknown",
};

/**
 * The SSH phases, in order, and what the page calls them.
 * @type {Record<string, string>}
 */
export const PHASE_WORDS = {
  connect: "connect", prepare: "prepare", transfer: "transfer", execute: "execute", clean_up: "clean up",
};

/** @param {number} value @param {number} step @param {string[]} units */
function threeDigits(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + units[unit];
}

/** @param {number} sixtieths @param {string} large @param {string} small */
function sexagesimal(sixtieths, large, small) {
  const rest = String(Math.floor(sixtieths % 60)).padStart(2, "0");
  return `${Math.floor(sixtieths / 60)}${large} ${rest}${small}`;
}

/** @param {Quantity} ns */
export function formatDuration(ns) {
  if (ns === null) return "?";
  if (ns < 1e3) return ns ? `${Math.round(ns)} ns` : "0";
  if (ns >= 3600e9) return sexagesimal(ns / 60e9, "h", "m");
  if (ns >= 120e9) return sexagesimal(ns / 1e9, "m", "s");
  return threeDigits(ns / 1e3, 1000, [" µs", " ms", " s"]);
}

/**
 * A point in time, with enough digits to tell it from one that is `step` away.
 * @param {number} ns @param {number} step
 */
export function formatInstant(ns, step) {
  if (!ns) return "0";
  if (step >= 30e9) return formatDuration(ns);
  const [size, unit] = ns < 1e9 && step < 1e8 ? [1e6, "ms"] : [1e9, "s"];
  return `${(ns / size).toFixed(clamp(Math.ceil(Math.log10(size / step) - 1e-9), 0, 9))} ${unit}`;
}

/** @param {{start: number, end: number}} interval */
export function formatInterval({ start, end }) {
  const step = Math.max((end - start) / 50, 1);
  return `${formatInstant(start, step)} to ${formatInstant(end, step)}`;
}

/** @param {Quantity} bytes */
export function formatSize(bytes) {
  if (bytes === null) return "?";
  return bytes < 1024 ? `${bytes} B` : threeDigits(bytes / 1024, 1024, [" KiB", " MiB", " GiB", " TiB"]);
}

/** @param {Quantity} count */
export function formatCount(count) {
  return count === null ? "?" : count.toLocaleString("en-US");
}

/** @param {Quantity} pid */
export function formatPid(pid) {
  return pid === null ? "?" : String(pid);
}

/**
 * "1.25k"
 * @param {Quantity} value
 */
export function formatShort(value) {
  if (value === null) return "?";
  return value ? threeDigits(value, 1000, ["", "k", "M", "G", "T"]) : "0";
}

/** @param {Quantity} part @param {Quantity} whole */
export function formatShare(part, whole) {
  if (part === null || !whole) return "?";
  return part && part / whole < 0.005 ? "<1%" : `${Math.round((100 * part) / whole)}%`;
}

/** @param {Quantity} share */
export function formatPercent(share) {
  return share === null ? "?" : `${(100 * share).toFixed(2)}%`;
}

/**
 * "1 core", "2 cores"
 * @param {number} count @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/**
 * Quoted so that it can be pasted into a shell.
 * @param {string[]} argv
 */
export function formatCommand(argv) {
  const quote = (/** @type {string} */ word) => `'${word.replace(/'/g, "'\\''")}'`;
  return argv.map(word => (/^[\w@%+=:,./…-]+$/.test(word) ? word : quote(word))).join(" ");
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
