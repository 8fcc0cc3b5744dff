// A prediction and how sure it is, for tables, pictures and sounds.

import { PALETTE, bar, card, h, hint, number, percent, svg } from "./ui.js";

export const labelOf = (model, target) => (model.classes ? String(target) : number(target));

export function colourOf(model, label) {
  return PALETTE[model.classes ? model.classes.indexOf(label) % PALETTE.length : 0];
}

export const dot = (colour) => h("i.dot", { style: { background: colour } });

export function verdictCard(model, found, more) {
  const label = labelOf(model, found.prediction);
  return card(
    model.target ? `Predicted ${model.target}` : "Prediction",
    h(label.length > 12 ? "p.verdict.long" : "p.verdict", { role: "status" }, label),
    found.probabilities && chances(model, found.probabilities),
    found.interval && interval(found),
    found.unusual && h("p.note", `Take care: ${found.unusual}.`),
    more,
  );
}

function chances(model, probabilities) {
  const likely = probabilities.filter(({ probability }, place) => (place < 3 && probability > 0) || (place < 6 && probability >= 0.01));
  const line = ({ label, probability }) => [h("span", String(label)), bar(probability, colourOf(model, label)), h("b", percent(probability))];
  return h("div.chances", likely.map(line));
}

/** The interval as a band, over a dot for each neighbour's own value. */
function interval({ prediction, interval: { low, high, coverage }, neighbours }) {
  const values = neighbours.map(({ target }) => target);
  const [least, most] = [Math.min(low, ...values), Math.max(high, ...values)];
  const x = (value) => 3 + (94 * (value - least)) / (most - least || 1);
  const picture = svg(
    "svg.interval",
    { "aria-hidden": "true" },
    svg("rect", { x: `${x(low)}%`, width: `${x(high) - x(low)}%`, y: 8, height: 24, rx: 5 }),
    values.map((value) => svg("circle", { cx: `${x(value)}%`, cy: 20, r: 4 })),
    svg("line", { x1: `${x(prediction)}%`, x2: `${x(prediction)}%`, y1: 2, y2: 38 }),
  );
  const range = h("p.range", `${percent(coverage)} interval: `, h("b", `${number(low)} to ${number(high)}`));
  return [range, picture, hint("The band is the interval, and each dot is a neighbour's own value.")];
}

export function votersHint({ neighbours, neighbour_count: count }) {
  const some = neighbours.length < count ? `The ${neighbours.length} that count most, of ${number(count)} that voted` : "All that voted";
  return `${some}, nearest first.`;
}
