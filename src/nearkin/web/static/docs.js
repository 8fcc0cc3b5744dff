// The OpenAPI document as a page, on which each route can be tried.

import { send, showingIn, start } from "./client.js";
import { card, field, form, h, hint, table } from "./ui.js";

const LONGEST_ANSWER = 20000;

start("openapi.json", (api) => {
  document.title = `${api.info.title} API · nearkin`;
  const routes = Object.entries(api.paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, route]) => routeCard(api, path, method, route)));
  const errors = "A refused request gets a 4xx, whose field “detail” says why. A field marked ? is optional.";
  const token = api.security && " Send the header “Authorization: Bearer TOKEN”.";
  return [h("div.title", h("h1", `${api.info.title} API`), h("p", errors, token, " Programs can read ", h("a", { href: "openapi.json" }, "openapi.json"), ".")), h("div.stack", routes)];
});

function routeCard(api, path, method, route) {
  const [question, answer] = [route.requestBody, route.responses[200]].map((part) => part?.content["application/json"]);
  const body = question && h("textarea.code", { rows: 6, spellcheck: "false" }, JSON.stringify(question.example, null, 1).replace(/\n */g, " "));
  const reply = h("div");
  const show = showingIn(reply);
  const run = async () => {
    const response = await send(path.slice(1), body?.value);
    const text = await response.text();
    const cut = text.length > LONGEST_ANSWER ? `${text.slice(0, LONGEST_ANSWER)} …` : text;
    return [h("h3", { role: "status" }, `${response.status} ${response.statusText}`), h("p.text.code", { tabindex: 0 }, cut)];
  };
  const fields = (title, part) => {
    const lines = part ? linesOf(api, part.schema, "") : [];
    return lines.length > 0 && [h("h3", title), table(`${title} of ${path}`, ["field", "what it holds"], lines)];
  };
  return card(
    [h("span.method", method.toUpperCase()), " ", path],
    hint(route.description),
    h("div.sides.even", h("div.schema", fields("Request", question), fields("Answer", answer)), h("div", form(() => show(run), body && field("Try it", body), h("div.actions", h("button.main", "Send"))), reply)),
  );
}

const resolved = (api, schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema);

/** A line for each field, then for the fields within it. An optional one ends in "?". */
function linesOf(api, reference, prefix) {
  const schema = resolved(api, reference);
  if (schema.anyOf) return schema.anyOf.flatMap((one) => linesOf(api, one, prefix));
  if (schema.items) return linesOf(api, schema.items, `${prefix}[]`);
  return Object.entries(schema.properties ?? {}).flatMap(([name, property]) => {
    const place = prefix ? `${prefix}.${name}` : name;
    const usual = property.default != null && ` Default: ${JSON.stringify(property.default)}.`;
    return [[h("span.code", place, !schema.required?.includes(name) && "?"), [h("i", typeOf(api, property)), " ", property.description, usual]], ...linesOf(api, property, place)];
  });
}

function typeOf(api, reference) {
  const schema = resolved(api, reference);
  if (schema.anyOf) return [...new Set(schema.anyOf.map((one) => typeOf(api, one)))].filter((name) => name !== "null").join(" or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  if (schema.type === "array") return schema.items ? `list of ${typeOf(api, schema.items)}` : "list";
  return [schema.type ?? "any"].flat().join(", ");
}
