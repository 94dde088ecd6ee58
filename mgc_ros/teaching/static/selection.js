// Selecting classes or pictures, and the bar of actions on the selection.

import { $, all } from "./common.js";

const ITEM = "[data-cell] input[type=checkbox]";
let anchor = null; // the last item clicked, from which Shift selects a range

export function showSelection() {
  const bar = $(".bar");
  if (!bar) return;
  const count = all(`${ITEM}:checked`).length;
  bar.hidden = count === 0;
  document.body.classList.toggle("selecting", count > 0);
  $("output", bar).textContent = `${count} ${bar.dataset.noun}`;
  for (const button of all(".buttons button", bar)) {
    button.disabled = count < Number(button.dataset.least ?? 1) || count > Number(button.dataset.most ?? Infinity);
  }
  for (const button of all("[data-whole] button")) button.disabled = count > 0;
  for (const box of all("[data-all]")) {
    const states = all(ITEM, box.closest("section")).map(item => item.checked);
    box.checked = states.every(Boolean);
    box.indeterminate = !box.checked && states.some(Boolean);
  }
}

export function clearSelection() {
  for (const item of all(ITEM)) item.checked = false;
  showSelection();
}

document.addEventListener("click", event => {
  const { target } = event;
  if (target.closest("[data-clear]")) return clearSelection();
  const card = target.closest(".selecting li.card > a");
  if (card && event.detail) { // once something is selected, a click on a card selects it too
    event.preventDefault();
    $(ITEM, card.parentElement).dispatchEvent(new MouseEvent("click", event));
  } else if (target.matches("[data-all]")) {
    for (const item of all(ITEM, target.closest("section"))) item.checked = target.checked;
    showSelection();
  } else if (target.matches(ITEM)) {
    const items = all(ITEM), ends = [items.indexOf(anchor), items.indexOf(target)];
    if (event.shiftKey && ends[0] >= 0) {
      for (const item of items.slice(Math.min(...ends), Math.max(...ends) + 1)) item.checked = target.checked;
    }
    anchor = target;
    showSelection();
  }
});
