// Search titles, rate a few, and watch the list and its reasons change.

import { ask, showingIn } from "./client.js";
import { button, card, field, fill, form, h, hint, notes, number, signed, soon, table } from "./ui.js";

const MOST_STEPS = 7;

export function page(model) {
  const rated = new Map(); // by id: {item, title, rating}
  const [found, own, list] = [h("div.found"), h("div.own"), h("div.list")];
  const [showFound, showList] = [showingIn(found), showingIn(list)];
  const search = h("input", { type: "search", autocomplete: "off", maxlength: 200 });
  const steps = model.scale && stepsOf(...model.scale);

  function rate(entry, rating) {
    const id = String(entry.item);
    if (rated.get(id)?.rating === rating) rated.delete(id);
    else rated.set(id, { item: entry.item, title: entry.title, rating });
    for (const one of found.querySelectorAll("[data-item]")) {
      one.ariaPressed = String(rated.get(one.dataset.item)?.rating) === one.dataset.rating;
    }
    const hadFocus = document.activeElement.closest(".own, .list");
    update();
    // The button that was pressed has just been replaced.
    const again = [...own.querySelectorAll("[aria-pressed=true]")].find((one) => one.dataset.item === id);
    if (hadFocus) (again ?? search).focus({ preventScroll: true });
  }

  function rater(entry) {
    const choice = (rating) =>
      button(rating ?? "Like", () => rate(entry, rating), {
        "data-item": entry.item,
        "data-rating": String(rating),
        "aria-pressed": String(rated.get(String(entry.item))?.rating === rating),
      });
    return h("span.rater", { role: "group", "aria-label": `Rate ${nameOf(entry)}` }, (steps ?? [null]).map(choice));
  }

  const lines = (entries) => h("ul.items", entries.map((entry) => h("li", h("span", nameOf(entry)), rater(entry))));

  const find = () =>
    showFound(async () => {
      const [text, known] = [search.value.trim(), [...rated.values()].map(({ item }) => item)];
      const { items } = await (text ? ask("search", { text, n: 8 }) : ask("ask", { rated: known, n: 6 }));
      if (text) return items.length ? lines(items) : hint("No title matches.");
      return [lines(items), h("div.actions", button("Suggest others", () => (find(), search.focus())))];
    });

  function update() {
    const entries = [...rated.values()];
    fill(own, entries.length ? [hint("Press a rating again to take it back."), lines(entries)] : hint("None yet."));
    const ratings = Object.fromEntries(entries.map(({ item, rating }) => [item, rating]));
    showList(async () => {
      const answer = await ask("recommend", { ratings });
      const remark = entries.length ? "Open a reason to see all that adds up to the score." : "What most people like, until you rate something.";
      return [h("p.hint", { role: "status" }, remark), notes(answer), h("ol.items", answer.items.map((entry) => offer(entry, ratings)))];
    });
  }

  function offer(entry, ratings) {
    const terms = h("div");
    const explain = async () => termsTable(await ask("explain", { ratings, item: entry.item }));
    const why = h("details", { toggle: () => why.open && showingIn(terms)(explain) }, h("summary", entry.reason), terms);
    return h("li", h("b", nameOf(entry)), rater(entry), why);
  }

  search.addEventListener("input", soon(find));
  find();
  update();
  const left = h("div.stack", card("Rate a few", form(find, field("Search titles", search)), found), card("Your ratings", own));
  return h("div.sides.even", left, card("For you", list));
}

const nameOf = ({ item, title }) => title ?? String(item);

/** The whole numbers of a short scale, or five steps along any other. */
function stepsOf(low, high) {
  const count = Math.floor(high) - Math.ceil(low) + 1;
  if (count >= 2 && count <= MOST_STEPS) return Array.from({ length: count }, (_, step) => Math.ceil(low) + step);
  const rounded = (value) => (high - low >= 4 ? Math.round(value) : Number(value.toPrecision(2)));
  return [...new Set([0, 1, 2, 3, 4].map((step) => rounded(low + (step * (high - low)) / 4)))];
}

function termsTable({ terms }) {
  const lines = terms.map(({ name, rating, term }) => [name, rating == null ? "" : number(rating), signed(term, 3)]);
  return table("The score's terms", ["because of", "rating", "adds"], lines);
}
