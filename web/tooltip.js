// The one tooltip.
import { el, fill, styled } from "./dom.js";

/**
 * @param {HTMLElement} element
 * @param {(event: MouseEvent) => string[] | undefined} describe  A title, and lines below it.
 */
export function bindTip(element, describe) {
  const tip = () => /** @type {HTMLElement} */ (document.getElementById("tip"));
  const hide = () => void (tip().hidden = true);
  element.addEventListener("pointerleave", hide);
  element.addEventListener("wheel", hide, { passive: true });
  element.addEventListener("pointermove", event => {
    const lines = event.buttons ? undefined : describe(event);
    if (lines) showTip(tip(), event, lines);
    else hide();
  });
}

/** @param {HTMLElement} tip @param {MouseEvent} event @param {string[]} lines */
function showTip(tip, event, [title, ...rest]) {
  const gap = 14;
  fill(tip, el("b", {}, title.slice(0, 300)), rest.filter(Boolean).join("\n"));
  tip.hidden = false;
  const { width, height } = styled(tip, { left: "0" }).getBoundingClientRect();
  const fitsBelow = event.clientY + gap + height < innerHeight;
  styled(tip, {
    left: `${Math.max(Math.min(event.clientX + gap, innerWidth - width - 2 * gap), 0)}px`,
    top: `${fitsBelow ? event.clientY + gap : event.clientY - gap - height}px`,
  });
}

export function tipElement() {
  return el("div", { id: "tip", class: "tip", role: "tooltip", hidden: "" });
}
