// Talks to the server, and asks for its token if it has one.

import { card, field, fill, form, h, hint } from "./ui.js";

export function send(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  return fetch(path, { method: body == null ? "GET" : "POST", headers, body });
}

export async function ask(path, question) {
  const response = await send(path, JSON.stringify(question)).catch(() => {
    throw new Error("the server does not answer; is it still running?");
  });
  const text = await response.text();
  if (response.ok) return JSON.parse(text, keepingLongIds);
  const detail = text.startsWith("{") ? JSON.parse(text).detail : text;
  throw Object.assign(new Error(detail.replace(/^row 0 /, "this one ")), { status: response.status });
}

function keepingLongIds(_, value, context) {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? context.source : value;
}

export const complaint = (error) => h("p.error", { role: "alert" }, error.message.replace(/^./, (first) => first.toUpperCase()));

/** Returns a function that shows what some work gives, or its error, unless later work has begun. */
export function showingIn(element) {
  let latest = 0;
  return async (work) => {
    const turn = ++latest;
    element.setAttribute("aria-busy", "true");
    const content = await work().catch(complaint);
    if (turn === latest) fill(element, content).removeAttribute("aria-busy");
  };
}

/** Fills the page with what `build` makes of the answer at `path`. */
export async function start(path, build) {
  const main = document.querySelector("main");
  try {
    fill(main, await build(await ask(path)));
  } catch (error) {
    if (error.status !== 401) return fill(main, complaint(error));
    const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
    const enter = () => (sessionStorage.setItem("token", input.value.trim()), start(path, build));
    const wrong = sessionStorage.getItem("token") && complaint(new Error("that token is wrong."));
    const content = [hint("Whoever started this server has it."), field("Token", input), wrong];
    fill(main, h("div.narrow", card("This model needs a token", form(enter, content, h("div.actions", h("button.main", "Open"))))));
    input.focus();
  }
}
