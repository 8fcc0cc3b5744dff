// The coming days after the recent ones, and the similar days behind each.

import { ask, showingIn } from "./client.js";
import { button, card, field, fill, form, h, hint, notes, number, percent, scale, shown, svg, table } from "./ui.js";

const [HEIGHT, LEFT, EDGE] = [260, 56, 22];

export function page(model) {
  const results = h("div.stack");
  const show = showingIn(results);
  const steps = h("input", { type: "number", min: 1, max: 1000, value: 7, required: true });
  const choice = h("select", { change: () => forecast() });
  const history = ask("history").then(({ series }) => {
    fill(choice, series.map(({ name }) => h("option", Object.values(name).join(", "))));
    return series;
  });
  const forecast = () =>
    show(async () => {
      const [question, past] = [{ steps: steps.valueAsNumber }, (await history)[choice.selectedIndex]];
      const [answer, similar] = await Promise.all([ask("predict", question), ask("explain", question)]);
      const own = ({ rows }) => rows.filter((row) => model.by.every((key) => row[key] === past.name[key]));
      return [own(answer).length > 0 && cards(model, past, own(answer), own(similar), results.clientWidth - 42), notes(answer)];
    });
  forecast();
  return h("div.stack", form(forecast, h("div.actions", model.by.length > 0 && field("Series", choice), field("Steps ahead", steps), h("button.main", "Forecast"))), results);
}

function cards(model, past, coming, similar, width) {
  const reasons = h("div.part");
  const isDirection = "probability" in coming[0];
  const amount = (value) => (typeof value === "number" ? number(value) : shown(value));
  const choices = coming.map(({ date }, place) => button(day(date), () => explain(place)));

  function explain(place) {
    const { date } = coming[place];
    choices.forEach((one, other) => (one.ariaPressed = other === place));
    const days = similar.filter((row) => row.date === date);
    const known = model.columns.filter((name) => name in (days[0] ?? {}));
    const lines = days.map((row) => [day(row.similar_date), amount(row.actual), amount(row.implied), percent(row.weight), ...known.map((name) => shown(row[name]))]);
    const remark = hint("What happened on each, and what that implies at today's level.");
    fill(reasons, card(`The days most like ${day(date)}`, remark, table("Similar days", ["date", model.target, "implies", "weight", ...known], lines)));
  }

  explain(0);
  const lines = coming.map((row, place) => [choices[place], h("b", amount(row.prediction)), isDirection ? percent(row.probability) : `${number(row.low)} to ${number(row.high)}`]);
  const header = ["date", model.target, isDirection ? "chance of a rise" : "90% interval"];
  return [
    card(model.target, chart(past, isDirection ? [] : coming, width)),
    h("div.sides.even", card("Forecast", hint("Press a date to see its similar days."), table("Forecast", header, lines)), reasons),
  ];
}

/** Dates have no time zone, so they are read and shown as UTC. */
function day(text) {
  const [date, time = ""] = text.split("T");
  const weekday = new Date(date).toLocaleDateString("en", { weekday: "short", timeZone: "UTC" });
  return `${weekday} ${date} ${time.slice(0, 5).replace("00:00", "")}`.trim();
}

function roundLevels(least, most) {
  const unit = 10 ** Math.floor(Math.log10((most - least) / 5 || 1));
  const step = unit * [1, 2, 5, 10].find((factor) => (most - least) / (unit * factor) <= 5);
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, place) => (first + place) * step);
}

function chart({ dates, values }, coming, width) {
  const all = [...values, ...coming.flatMap(({ low, high }) => [low, high])];
  const last = values.length - 1;
  const [x, y] = [scale([0, last + coming.length], LEFT, width - 4), scale(all, HEIGHT - EDGE, EDGE / 2)];
  const points = (series, first) => series.map((value, step) => `${x(first + step)},${y(value)}`);
  const ahead = (name) => points([values[last], ...coming.map((row) => row[name])], last);
  const level = (value) => [svg("line", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }), svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, number(value))];
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "The recent values and the forecast" },
    roundLevels(Math.min(...all), Math.max(...all)).map(level),
    svg("polygon", { points: [...ahead("high"), ...ahead("low").reverse()].join(" ") }),
    svg("polyline", { points: points(values, 0).join(" ") }),
    svg("polyline.ahead", { points: ahead("prediction").join(" ") }),
    svg("text", { x: LEFT, y: HEIGHT - 3 }, day(dates[0])),
    svg("text", { x: width, y: HEIGHT - 3, "text-anchor": "end" }, day(coming.at(-1)?.date ?? dates[last])),
  );
}
