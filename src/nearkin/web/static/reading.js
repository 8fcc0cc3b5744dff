// Drop a page, and see its text and the words that were found.

import { ask, showingIn } from "./client.js";
import { button, card, filePicker, h, hint } from "./ui.js";

export function page(model) {
  const results = h("div.sides.even");
  const show = showingIn(results);
  const read = (image) => show(async () => cards(await ask("read", { image, pictures: true })));
  const actions = h("div.actions", filePicker("Choose a picture or PDF", "image/*,.pdf", read), button("Try an example", () => read(model.samples[0])));
  return h("div.stack", card("Your page", hint("Drop or paste a picture or a PDF anywhere on this page."), actions), results);
}

function cards({ text, pages }) {
  const pictures = pages.map(({ picture, number }) => h("img.sheet", { src: picture, alt: `Page ${number}` }));
  return [
    card("The text", text ? h("p.text", { role: "status" }, text) : hint("No text was found.")),
    card("What was found", hint("A red box marks a doubtful word."), pictures),
  ];
}
