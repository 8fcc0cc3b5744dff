// The examples laid flat, with the row that was asked about and its neighbours.

import { ask, showingIn } from "./client.js";
import { card, h, hint, number, scale, svg } from "./ui.js";
import { colourOf, dot } from "./verdict.js";

const [WIDTH, HEIGHT, MARGIN] = [440, 260, 14];
const [LOW, MIDDLE, HIGH] = ["#f2d16b", "#2a9d8f", "#1b2f6b"];
const MOST_IN_A_LEGEND = 10;

/** Returns the card, and a function that puts a row on it, given a promise of the question or of nothing. */
export function mapCard(model) {
  const content = h("div.map", hint("Laying out the examples…"));
  const show = showingIn(content);
  let examples;
  const locate = (coming) =>
    show(async () => {
      const question = await coming;
      examples ??= await ask("map");
      return drawn(model, examples, question && (await ask("locate", question)).locations[0]);
    });
  return [card("Where it falls", content), locate];
}

function drawn(model, { places, targets, total }, location) {
  const all = location ? [...places, location.place] : places;
  const [x, y] = [scale(all.map(([first]) => first), MARGIN, WIDTH - MARGIN), scale(all.map(([, second]) => second), HEIGHT - MARGIN, MARGIN)];
  const at = ([first, second]) => ({ cx: x(first), cy: y(second) });
  const { colour, legend } = model.classes ? byClass(model) : byValue(targets);
  const dots = places.map((place, i) => svg("circle.example", { ...at(place), r: places.length > 400 ? 2.3 : 3.5, style: { fill: colour(targets[i]) } }));
  const here = location && at(location.place);
  const marks = location && [
    location.neighbours.map(at).map(({ cx, cy }) => svg("line", { x1: here.cx, y1: here.cy, x2: cx, y2: cy })),
    location.neighbours.map((place) => svg("circle.neighbour", { ...at(place), r: 4.5 })),
    svg("circle.here", { ...here, r: 7 }),
  ];
  const some = places.length < total ? `${number(places.length)} of the ${number(total)} examples` : `The ${number(total)} examples`;
  const caption = `${some}; similar ones lie close.${location ? " The black dot is yours, and its neighbours are ringed." : ""}`;
  return [svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Map of the examples" }, dots, marks), legend, hint(caption)];
}

function byClass(model) {
  const colour = (label) => colourOf(model, label);
  const keys = model.classes.length <= MOST_IN_A_LEGEND && model.classes.map((label) => h("span", dot(colour(label)), String(label)));
  return { colour, legend: h("div.legend", keys) };
}

function byValue(targets) {
  const sorted = targets.toSorted((a, b) => a - b);
  const [low, high] = [0.02, 0.98].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  const place = scale([low, high], -1, 1);
  const colour = (value) => `color-mix(in srgb, ${place(value) < 0 ? LOW : HIGH} ${100 * Math.min(1, Math.abs(place(value)))}%, ${MIDDLE})`;
  const ramp = h("i.ramp", { style: { background: `linear-gradient(to right, ${LOW}, ${MIDDLE}, ${HIGH})` } });
  return { colour, legend: h("div.legend", h("span", number(low), ramp, number(high))) };
}
