// The keyboard: a key for each element with `aria-keyshortcuts`, and the arrows within a grid.

import { $, all } from "./common.js";
import { clearSelection } from "./selection.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function neighbour(cell, [across, down]) {
  const cells = all("[data-cell]", cell.closest("[data-grid]")), here = cell.getBoundingClientRect();
  if (across) return cells[cells.indexOf(cell) + across];
  const offsets = cells.map(other => {
    const there = other.getBoundingClientRect();
    return { other, ahead: Math.round((there.top - here.top) * down), aside: Math.abs(there.left - here.left) };
  });
  return offsets.filter(one => one.ahead > 0).sort((a, b) => a.ahead - b.ahead || a.aside - b.aside)[0]?.other;
}

document.addEventListener("keydown", event => {
  const { target } = event, key = event.key?.toLowerCase();
  if (target.matches("input:not([type=checkbox]), select")) {
    if (key === "escape" && target.matches("form.name input")) {
      target.value = target.defaultValue;
      target.blur();
    }
    return;
  }
  const cell = target.closest("[data-cell]"), control = event.ctrlKey || event.metaKey;
  if (cell && event.key in ARROWS && !event.altKey) {
    event.preventDefault();
    const next = neighbour(cell, ARROWS[event.key]);
    return next && ($(target.localName, next) ?? next).focus();
  }
  // A key that is held down must not answer question after question.
  if (event.repeat && target.matches("button")) return key === "enter" && event.preventDefault();
  if (event.repeat || event.altKey || $("#dialog").open) return;
  if (key === "escape") return clearSelection();
  // Enter on a checkbox would press the form's first button.
  if (key === "enter" && target.type === "checkbox") return event.preventDefault();
  const wanted = control ? key === "z" && !event.shiftKey && "u" : key;
  const element = all("[aria-keyshortcuts]").find(one => one.getAttribute("aria-keyshortcuts") === wanted);
  if (element && !element.closest("[hidden]")) {
    event.preventDefault();
    element.matches("input") ? element.select() : element.click();
  }
});
