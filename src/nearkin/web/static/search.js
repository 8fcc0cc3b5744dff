// Type a point, and see its nearest in an index.

import { ask, showingIn } from "./client.js";
import { bar, card, field, form, h, number, shown, table } from "./ui.js";

export function page(model) {
  const results = h("div.part");
  const show = showingIn(results);
  const point = h("textarea", { rows: 6, spellcheck: "false" }, model.samples[0].join(", "));
  const k = h("input", { type: "number", min: 1, max: Math.min(model.size, 1000), value: Math.min(model.size, 10), required: true });
  const search = () =>
    show(async () => {
      const words = point.value.split(/[\s,;[\]()]+/).filter(Boolean);
      const stray = words.find((word) => !Number.isFinite(Number(word)));
      if (stray) throw new Error(`“${stray}” is not a number.`);
      const { ids: [ids], distances: [distances], names } = await ask("search", { queries: [words.map(Number)], k: k.valueAsNumber });
      const furthest = Math.max(...distances.map(Math.abs)) || 1;
      const lines = ids.map((id, rank) => [rank + 1, h("b", names ? `${id}: ${shown(names[0][rank])}` : id), [bar(distances[rank] / furthest), number(distances[rank] ?? NaN, 6)]]);
      return card("The nearest points", table("Nearest points", ["rank", "id", "distance"], lines));
    });
  search();
  const entry = form(search, field("Numbers, with commas or spaces between", point), field("How many neighbours", k), h("div.actions", h("button.main", "Search")));
  return h("div.sides", card("Your point", entry), results);
}
