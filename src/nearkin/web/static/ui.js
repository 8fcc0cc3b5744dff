// Builds elements. Text goes in only as text nodes and attributes, so users' data can never become markup.

export const PALETTE = ["#2563c9", "#e08a1e", "#159a7a", "#9a5bc7", "#56b4e9", "#8c5a3c", "#e377c2", "#a8a421", "#12406b", "#7fd08a"];

/** `h("p.note", {title: "a"}, "text", [children])`. An attribute that is a function listens for that event. */
export function h(name, ...rest) {
  return filled(document.createElement(name.split(".")[0]), name, rest);
}

export function svg(name, ...rest) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name.split(".")[0]), name, rest);
}

function filled(element, name, rest) {
  element.classList.add(...name.split(".").slice(1));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** Replaces an element's children, leaving out null, undefined and false. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

export const card = (title, ...content) => h("section.card", h("h2", title), content);
export const hint = (...text) => h("p.hint", text);
export const button = (text, click, attributes) => h("button", { type: "button", click, ...attributes }, text);
export const field = (name, control, remark) => h("label.field", h("span", name), control, remark && h("small", remark));
export const notes = (answer) => (answer.notes ?? []).map((note) => h("p.note", note));

export function form(submit, ...content) {
  return h("form", { submit: (event) => (event.preventDefault(), submit()) }, content);
}

export function table(name, header, rows) {
  const head = h("thead", h("tr", header.map((title) => h("th", { scope: "col" }, title))));
  const cell = (value) => (value instanceof HTMLTableCellElement ? value : h("td", value));
  const body = h("tbody", rows.map((row) => (row instanceof Node ? row : h("tr", row.map(cell)))));
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": name }, h("table", head, body));
}

export function bar(share, colour = PALETTE[0]) {
  return h("span.bar", h("i", { style: { width: `${100 * Math.min(1, Math.abs(share))}%`, background: colour } }));
}

/** Returns a function that spreads the range of `values` over `from` to `to`. */
export function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (value) => from + (to - from) * (most > least ? (value - least) / (most - least) : 0.5);
}

export function number(value, digits = 4) {
  const whole = Math.abs(value) >= 10 ** (digits - 1);
  const notation = value && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e15) ? "scientific" : "standard";
  const rounding = whole && notation === "standard" ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { notation, ...rounding });
}

export const signed = (value, digits = 2) => (value > 0 ? "+" : "") + value.toFixed(digits);

/** A cell of the user's own. Whole numbers may be years or codes, so they stay as they are. */
export function shown(value) {
  if (value == null) return "–";
  return typeof value === "number" && !Number.isInteger(value) ? number(value, 6) : String(value);
}

/** Never rounds a doubt away to 0% or 100%. */
export function percent(share) {
  if (share > 0.995 && share < 1 - 1e-9) return ">99%";
  return share > 1e-9 && share < 0.005 ? "<1%" : `${Math.round(100 * share) + 0}%`;
}

/** Calls `work` once typing has paused. */
export function soon(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, 200);
  };
}

/** A button that picks a file; a file may also be dropped or pasted anywhere on the page. */
export function filePicker(text, accept, take) {
  const read = (file) => {
    const reader = new FileReader();
    reader.onload = () => take(reader.result);
    reader.readAsDataURL(file);
  };
  const arrive = (event) => {
    const file = (event.dataTransfer ?? event.clipboardData).files[0];
    if (file) event.preventDefault(), read(file);
  };
  const input = h("input", { type: "file", accept, hidden: true, change: () => (read(input.files[0]), (input.value = "")) });
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", arrive);
  document.addEventListener("paste", arrive);
  return [button(text, () => input.click()), input];
}
