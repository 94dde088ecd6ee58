// Sends each form without leaving the page, and then shows the page as the server now draws it.
// The server makes all markup from templates. Here, names are only ever set as text.

import { $, all, ask, NO_ANSWER } from "./common.js";
import "./keys.js";
import { showSelection } from "./selection.js";

const POLL_MS = 2000, SEARCH_DELAY_MS = 150, TOAST_MS = 8000;
const dialog = $("#dialog"), toast = $("#toast");
let queue = Promise.resolve(), waiting = 0, swapping = false, toastTimer, searchTimer;

// Jobs run one after another, so that replies never cross.
function enqueue(job) {
  waiting++;
  document.body.ariaBusy = "true";
  queue = queue.then(job).catch(error => say({ message: error.message }, true)).finally(() => {
    if (--waiting === 0) document.body.ariaBusy = "false";
  });
}

function say({ message, undo, opens }, failed = false) {
  toast.hidden = false;
  toast.classList.toggle("failed", failed);
  $("span", toast).textContent = $("#status").textContent = message;
  Object.assign($("button", toast), { hidden: !undo, value: undo });
  Object.assign($("a", toast), { hidden: !opens, href: `/class/${opens}` });
  clearTimeout(toastTimer);
  if (!failed) toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
}

const parsed = html => new DOMParser().parseFromString(html, "text/html");

// What a person is in the middle of, such as a name half typed, stays as it is. So does its stamp of the class.
async function refresh({ address = location.href, keepSelection = false, onlyNews = false } = {}) {
  const response = await fetch(address).catch(() => Promise.reject(new Error(NO_ANSWER)));
  const fresh = parsed(await response.text());
  if (onlyNews && ["#top", "#results"].every(part => $(part)?.isEqualNode($(part, fresh)))) return;
  const focused = document.activeElement;
  const typing = all("main form.name [name=name]").filter(field => field.value !== field.defaultValue);
  const kept = [...typing, ...all("main [data-keep]")];
  const selected = keepSelection ? all("main .tick :checked, main .pictures :checked") : [];
  // A phone would hide its keyboard if the search field were replaced.
  const searching = focused.closest("main [role=search]") && $("#results", fresh);
  swapping = true;
  for (const part of searching ? ["#top", "#filters", "#results"] : ["#top", "#main"]) $(part).replaceWith($(part, fresh));
  for (const old of kept) {
    const twin = document.getElementById(old.id);
    (twin?.form ?? twin)?.replaceWith(old.form ?? old);
  }
  swapping = false;
  for (const old of selected) {
    const twin = document.getElementById(old.id);
    if (twin?.value === old.value) twin.checked = true;
  }
  history.replaceState(null, "", response.url);
  showSelection();
  if (document.activeElement === document.body && focused !== document.body) {
    (document.getElementById(focused.id) ?? $("#main")).focus({ preventScroll: true });
  }
}

function showDialog(html, onlyChoices) {
  const content = parsed(html).body;
  if (onlyChoices) return $("#choices")?.replaceWith($("#choices", content));
  dialog.close();
  dialog.replaceChildren(...content.childNodes);
  dialog.showModal();
  // A phone's keyboard would cover the choices.
  if (matchMedia("(pointer: coarse)").matches) $("[type=search]", dialog)?.blur();
}

async function send(address, body, form) {
  const { ok, silent, reply } = await ask(address, { method: "POST", body, keepalive: form.matches(".name") });
  if (reply.dialog) return showDialog(reply.dialog, form.matches("[role=search]"));
  dialog.close();
  if (silent) {
    restoreNames();
    return say(reply, true);
  }
  if (reply.forgot?.includes(Number($("[data-class]")?.dataset.class))) history.replaceState(null, "", "/");
  await refresh({ keepSelection: ok && form.matches(".name") });
  say(reply, !ok);
}

document.addEventListener("submit", event => {
  event.preventDefault();
  const form = event.target, button = event.submitter;
  if (form.matches("[role=search]")) clearTimeout(searchTimer);
  const body = new URLSearchParams(new FormData(form, button));
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.method === "get") return enqueue(() => refresh({ address: `${address}?${body}` }));
  if (form.matches(".name")) {
    const field = $("[name=name]", form);
    if (field.value === field.defaultValue) return;
    field.dataset.saved ??= field.defaultValue;
    field.defaultValue = field.value;
  } else if (waiting && !form.matches("[role=search]") && address.startsWith("/edit/")) {
    return; // it was aimed at a page that is about to be replaced
  }
  enqueue(() => send(address, body, form));
});

// A name that was not saved goes back to what is stored.
function restoreNames() {
  for (const field of all("[data-saved]")) field.value = field.defaultValue = field.dataset.saved;
}
dialog.addEventListener("close", () => waiting || dialog.open || restoreNames());

document.addEventListener("change", ({ target }) => {
  if (target.matches("[role=search] select")) target.form.requestSubmit();
});

// Going on to something else in the page saves a name, as Enter does.
document.addEventListener("focusout", ({ target }) => {
  if (target.matches("form.name input") && !swapping && document.hasFocus()) target.form.requestSubmit();
});

document.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => target.isConnected && target.form.requestSubmit(), SEARCH_DELAY_MS);
});

document.addEventListener("click", event => {
  const { target } = event;
  // The second half of a double click would answer the next question unseen.
  if (event.detail > 1 && target.closest("button")) return event.preventDefault();
  if (target.closest("[data-close]")) dialog.close();
  if (target.closest("[data-refresh]")) enqueue(refresh);
  if (target.closest("#toast span")) toast.hidden = true;
});

// Nothing moves under a person's hand: news is offered, unless there is nothing to disturb, as on the map.
async function poll() {
  if (!document.hidden && !waiting) {
    const shown = $("#top").dataset.version;
    const { ok, reply } = await ask("/version");
    if (ok && shown && !waiting && !dialog.open && shown === $("#top").dataset.version) {
      const news = reply.version !== shown && !$("#live");
      if ($("[data-follow]:not(:hover)") || (news && $("main .empty:not([hidden])"))) {
        enqueue(() => refresh({ onlyNews: true }));
      } else if (news) {
        $("#refresh").hidden = false;
      }
    }
  }
  setTimeout(poll, POLL_MS);
}

// Going back must not show a page from before an edit.
addEventListener("pageshow", event => event.persisted && enqueue(refresh));
setTimeout(poll, POLL_MS);
document.body.ariaBusy = "false";
showSelection();
