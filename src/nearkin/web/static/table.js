// A form built from a table's columns, then the prediction and what led to it.

import { ask, showingIn } from "./client.js";
import { mapCard } from "./map.js";
import { PALETTE, bar, button, card, field, form, h, hint, number, percent, shown, signed, soon, table } from "./ui.js";
import { colourOf, dot, labelOf, verdictCard, votersHint } from "./verdict.js";

const LONGEST_MENU = 40;
const MOST_FIELDS_IN_SIGHT = 20;
const MOST_COLUMNS_SHOWN = 30;
const NEIGHBOURS = 8;
const GREY = "#98a2b3";

export function page(model) {
  const ranked = model.columns.toSorted((a, b) => b.importance - a.importance);
  const controls = new Map(model.columns.map((column) => [column, controlFor(column)]));
  const [verdict, reasons] = [h("div.part"), h("div.part.whole")];
  const [showVerdict, showReasons] = [showingIn(verdict), showingIn(reasons)];
  const [map, locate] = model.has_neighbours ? mapCard(model) : [];

  function predict() {
    const row = Object.fromEntries([...controls].map(([{ name }, { value }]) => [name, value.trim() || null]));
    const question = { rows: [row], n: NEIGHBOURS };
    const found = ask("explain", question).then((answer) => answer.explanations[0]);
    const why = (one) => (one.evidence ? evidenceCard(one) : neighboursCard(model, ranked, row, one));
    showVerdict(async () => verdictCard(model, await found, importances(ranked)));
    showReasons(() => found.then(why, () => null));
    locate?.(found.then(() => question, () => null));
  }

  function take(row) {
    for (const [{ name }, control] of controls) control.value = row[name] ?? "";
    predict();
  }

  let next = 0;
  const takeSample = () => take(model.samples[next++ % model.samples.length]);

  const minor = new Set(ranked.slice(MOST_FIELDS_IN_SIGHT));
  const fields = (wanted) => h("div.fields", model.columns.filter(wanted).map((column) => fieldFor(column, controls.get(column))));
  const entry = form(
    () => (predict(), verdict.scrollIntoView({ block: "nearest" })), // on a phone, it lies below the form
    hint("Change a value and watch. An empty one counts as unknown."),
    fields((column) => !minor.has(column)),
    minor.size > 0 && h("details", h("summary", `${number(minor.size)} columns that matter less`), fields((column) => minor.has(column))),
    h("div.actions", h("button.main", "Predict"), model.samples.length > 1 && button("Fill in an example", takeSample)),
  );
  entry.addEventListener("input", soon(predict));
  take(typical(model));
  return h("div.sides", card("Your row", entry), h("div.results", verdict, map, reasons));
}

/** The middle value of each column. A real example would be its own nearest neighbour, and show little. */
function typical({ columns, samples }) {
  const middle = (values) => values.sort((a, b) => (a > b) - (a < b))[values.length >> 1];
  return Object.fromEntries(columns.map(({ name }) => [name, middle(samples.map((row) => row[name]).filter((value) => value != null))]));
}

function importances(ranked) {
  const line = ({ name, importance }) => [h("span", name), bar(importance / ranked[0].importance, GREY), h("b", percent(importance))];
  return ranked[0].importance > ranked.at(-1).importance && [h("h3", "The columns that matter most"), h("div.chances.small", ranked.slice(0, 4).map(line))];
}

function controlFor({ kind, levels }) {
  const choices = kind === "boolean" ? ["true", "false"] : levels;
  if (choices?.length <= LONGEST_MENU) return h("select", ["", ...choices].map((value) => h("option", { value }, value)));
  return kind === "text" ? h("textarea", { rows: 3 }) : h("input", { autocomplete: "off", spellcheck: "false" });
}

let lists = 0;

function fieldFor({ name, kind, levels, low, high }, control) {
  const element = field(name, control, low != null && kind !== "boolean" && `${shown(low)} to ${shown(high)}`);
  control.name = `column ${name}`; // a bare name such as "append" would hide the form's own method
  element.classList.toggle("whole", kind === "text");
  if (levels?.length > LONGEST_MENU) {
    control.setAttribute("list", `levels-${++lists}`);
    element.append(h("datalist", { id: `levels-${lists}` }, levels.map((value) => h("option", { value }))));
  }
  return element;
}

function neighboursCard(model, ranked, row, found) {
  const used = ranked.slice(0, MOST_COLUMNS_SHOWN).map(({ name }) => name);
  const known = new Set(ranked.map(({ name }) => name));
  const aside = Object.keys(found.neighbours[0].values).filter((name) => !known.has(name));
  const names = [...used, ...aside.slice(0, MOST_COLUMNS_SHOWN)];
  const largest = Math.max(...found.neighbours.map(({ share }) => Math.abs(share)));
  const cell = (value, difference = 0) => h("td", { title: value, style: { background: `rgb(224 138 30 / ${0.5 * difference})` } }, shown(value));
  const lines = found.neighbours.map(({ neighbour, target, share, distance, values, differences }) => [
    `row ${neighbour}`,
    h("b", model.classes && dot(colourOf(model, target)), labelOf(model, target)),
    [bar(share / largest, share < 0 ? GREY : colourOf(model, target)), percent(share)],
    number(distance, 3),
    ...names.map((name) => cell(values[name], differences[name])),
  ]);
  const own = h("tr.own", ["yours", "", "", ""].map((text) => h("td", text)), names.map((name) => h("td", known.has(name) ? shown(row[name]) : "")));
  return card(
    "Its neighbours",
    hint(votersHint(found), " Shading shows where each differs from your row."),
    table("Neighbours", ["example", model.target ?? "target", "vote", "distance", ...names], [own, ...lines]),
  );
}

function evidenceCard({ prediction, evidence }) {
  const largest = Math.max(...evidence.map((line) => Math.abs(line.evidence))) || 1;
  const lines = evidence.map(({ column, value, evidence: weight }) => [
    column,
    shown(value),
    [bar(weight / largest, PALETTE[weight < 0 ? 1 : 0]), signed(weight)],
  ]);
  const remark = `Above 0, a value speaks for ${prediction}; below, for ${evidence[0].rival}, the next likeliest.`;
  return card("The evidence", hint(remark), table("Evidence", ["column", "value", "evidence"], lines));
}
