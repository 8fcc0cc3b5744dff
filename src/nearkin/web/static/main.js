// Each kind of model has a module of its own name, which builds its page.

import { start } from "./client.js";
import { fill, h } from "./ui.js";

start("model", async (model) => {
  document.title = `${model.name} · nearkin`;
  const links = model.models.map(({ name, address }) => h("a", { href: address, "aria-current": name === model.name && "page" }, name));
  fill(document.querySelector("nav"), links.length > 1 && links);
  const { page } = await import(`./${model.kind}.js`);
  return [h("div.title", h("h1", model.name), h("p", model.description)), page(model)];
});
