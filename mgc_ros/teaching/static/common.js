// What the page's scripts share.

export const NO_ANSWER = "There is no answer. Is mgc teach still running?";
export const $ = (selector, root = document) => root.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// The server's reply as JSON. A refusal, or no reply at all, comes with a `message`.
export async function ask(address, options = {}) {
  try {
    const response = await fetch(address, { ...options, headers: { Accept: "application/json" } });
    return { ok: response.ok, reply: await response.json() };
  } catch {
    return { ok: false, silent: true, reply: { message: NO_ANSWER } };
  }
}
