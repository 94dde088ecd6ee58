// The Live tab: draws the latest frame, with an outline and a button for each object.

import { $, ask } from "./common.js";

const FRAME_MS = 150, RETRY_MS = 1000, CAPTION_PIXELS = 14;
const live = $("#live"), picture = $(".stage img", live), overlay = $(".stage svg", live);
const parts = $("template", live).content;
const drawn = new Map(); // by track. Elements last from frame to frame, so that a click or the focus is not lost
let pressed = false;

function add(track) {
  const shape = $("g", parts).cloneNode(true), button = $("button", parts).cloneNode(true);
  shape.addEventListener("click", () => button.click());
  overlay.append(shape);
  $(".list", live).append(button);
  drawn.set(track, { shape, button });
}

function draw({ picture: address, width, height, objects }) {
  picture.src = address;
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const size = (CAPTION_PIXELS * width) / (overlay.clientWidth || width);
  overlay.setAttribute("font-size", size);
  for (const [track, { shape, button }] of drawn) {
    if (objects.some(object => object.track === track)) continue;
    shape.remove();
    button.remove();
    drawn.delete(track);
  }
  for (const object of objects) {
    if (!drawn.has(object.track)) add(object.track);
    const { shape, button } = drawn.get(object.track), text = $("text", shape);
    $("path", shape).setAttribute("d", object.outline);
    text.setAttribute("x", object.x);
    text.setAttribute("y", Math.max(object.y - size / 2, size));
    text.textContent = $("bdi", button).textContent = object.caption;
    shape.style.color = $("i", button).style.color = object.colour;
    shape.classList.toggle("unknown", object.id < 0);
    Object.assign(button, { value: object.id, hidden: object.id < 0 });
  }
}

async function follow() {
  let delay = FRAME_MS;
  if (!document.hidden && !$("#dialog").open) {
    const { reply } = await ask(live.dataset.frames);
    $(".empty", live).hidden = !reply.message;
    $(".beside", live).hidden = Boolean(reply.message);
    if (reply.message) {
      const status = $(".empty p", live);
      if (status.textContent !== reply.message) status.textContent = reply.message;
      delay = RETRY_MS;
    } else if (!pressed) {
      draw(reply);
    }
  }
  setTimeout(follow, delay);
}

// The picture holds still under a finger, so that the click lands on what was aimed at.
live.addEventListener("pointerdown", () => (pressed = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, () => (pressed = false));
follow();
