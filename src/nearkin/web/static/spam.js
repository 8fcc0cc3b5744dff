// Paste a mail, and see the telling words marked.

import { ask, showingIn } from "./client.js";
import { bar, card, field, filePicker, form, h, hint, number, percent, signed, soon, table } from "./ui.js";

const [SPAM, HAM] = ["209 36 47", "21 154 122"];
const VERDICTS = { spam: "Spam", ham: "Not spam", unsure: "Unsure" };
const [MOST_CLUES, FAINTEST] = [12, 0.12];

export function page(model) {
  const results = h("div.stack");
  const show = showingIn(results);
  const text = h("textarea", { rows: 12, spellcheck: "false" }, model.samples[0]);
  const check = (question) => show(async () => cards(await ask("explain", question)));
  const checkText = () => (text.value.trim() ? check({ message: text.value }) : show(async () => null));
  const picker = filePicker("Choose a mail file", ".eml,.txt", (mail) => ((text.value = ""), check({ mail })));
  text.addEventListener("input", soon(checkText));
  checkText();
  const entry = form(checkText, field("Paste a mail, with or without its headers", text), h("div.actions", h("button.main", "Check"), picker));
  return h("div.sides.even", card("Your message", entry), results);
}

function cards(found) {
  const clues = found.clues.slice(0, MOST_CLUES);
  const colour = (weight) => `rgb(${weight > 0 ? SPAM : HAM})`;
  const line = ({ token, kind, weight, spam, ham }) => [
    h("b", token),
    [bar(weight / clues[0].weight, colour(weight)), signed(weight)],
    kind,
    number(spam),
    number(ham),
  ];
  const chance = h("div.chances", h("span", "chance of spam"), bar(found.probability, colour(1)), h("b", percent(found.probability)));
  const key = hint(h("mark.spam", "Underlined red"), " speaks for spam, and ", h("mark.ham", "green"), " against.");
  return [
    card("Verdict", h(`p.verdict.${found.verdict}`, { role: "status" }, VERDICTS[found.verdict]), chance),
    card("The telling words", key, h("p.text", { tabindex: 0 }, marked(found))),
    clues.length > 0 && card("The heaviest clues", hint("In a shape, A and a stand for any letters."), table("Clues", ["clue", "weight", "kind", "in spam", "in good"], clues.map(line))),
  ];
}

function marked({ text, marks }) {
  const characters = [...text]; // marks count code points, and a string's indices do not
  const part = (start, stop) => characters.slice(start, stop).join("");
  const heaviest = marks.reduce((most, { weight }) => Math.max(most, Math.abs(weight)), 0);
  const parts = [];
  let done = 0;
  for (const { start, stop, weight } of marks.filter((mark) => Math.abs(mark.weight) > FAINTEST * heaviest)) {
    const background = `rgb(${weight > 0 ? SPAM : HAM} / ${0.08 + (0.32 * Math.abs(weight)) / heaviest})`;
    parts.push(part(done, start), h(weight > 0 ? "mark.spam" : "mark.ham", { title: signed(weight), style: { background } }, part(start, stop)));
    done = stop;
  }
  return [parts, part(done)];
}
