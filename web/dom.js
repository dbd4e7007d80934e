// Builds elements. A string only ever becomes a text node, so no name from a job can be markup.

/** @typedef {Node | string | null | false} Child  The last two are left out. */

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/**
 * The page's policy forbids the style attribute, but not this.
 * @param {HTMLElement} element @param {Partial<CSSStyleDeclaration>} style
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @param {Child} label @param {() => void} action @param {Record<string, string>} attributes */
export function button(label, action, attributes = { class: "button" }) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {Child[]} children */
export function faint(...children) {
  return el("span", { class: "faint" }, ...children);
}

/**
 * A section that the top bar links to.
 * @param {string} id @param {string} title @param {Child[]} tools @param {Child[]} body
 */
export function card(id, title, tools, ...body) {
  return el("section", { id, class: "card", "aria-label": title },
    el("header", {}, el("h2", {}, title), ...tools), ...body);
}

/**
 * A table's body that starts with few rows, and the link that shows four times as many.
 * @param {number} first @param {(most: number) => {lines: Child[], isAll: boolean}} linesFor
 */
export function growingBody(first, linesFor) {
  const body = el("tbody");
  let most = first;
  const more = button("Show more", () => show(4 * most), { class: "link" });
  const show = (/** @type {number} */ count) => {
    const { lines, isAll } = linesFor((most = count));
    fill(body, ...lines);
    more.hidden = isAll;
  };
  show(first);
  return { body, more };
}

/**
 * A bar in parts, each with the class of its colour and its length.
 * @param {[string, number | null][]} parts @param {number} whole
 */
export function meter(parts, whole) {
  return el("div", { class: "meter" }, ...parts.map(([name, length]) =>
    length ? styled(el("span", { class: name }), { width: `${(100 * length) / whole}%` }) : null));
}

/** @param {string} style @param {([string, Child] | false)[]} pairs */
export function definitions(style, pairs) {
  const list = el("dl", { class: style });
  for (const pair of pairs) {
    if (!pair || !pair[1]) continue;
    const parts = [el("dt", {}, pair[0]), el("dd", {}, pair[1])];
    list.append(...(style === "figures" ? [el("div", {}, ...parts)] : parts));
  }
  return list;
}

/**
 * Messages quote code in backquotes.
 * @param {string} message
 */
export function prose(message) {
  return message.split(/`([^`]*)`/).map((part, i) => (i % 2 ? el("code", {}, part) : part));
}

/** @param {string} id */
export function scrollToSection(id) {
  const section = document.getElementById(id);
  if (section) section.scrollIntoView({ block: "nearest" });
}

/**
 * Runs the action for a key, unless it is one of the browser's own shortcuts.
 * @param {HTMLElement} element @param {Record<string, () => void>} actions
 */
export function bindKeys(element, actions) {
  element.addEventListener("keydown", event => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}
