// Draw or drop a picture, or drop a recording, and see the nearest examples.

import { ask, showingIn } from "./client.js";
import { mapCard } from "./map.js";
import { drawingPad } from "./pad.js";
import { button, card, filePicker, fill, h, hint, percent } from "./ui.js";
import { colourOf, dot, labelOf, verdictCard, votersHint } from "./verdict.js";

export function page(model) {
  const hears = model.features === "sounds";
  const [verdict, gallery, preview] = [h("div.part"), h("div.part.whole"), h("div.preview")];
  const [showVerdict, showGallery] = [showingIn(verdict), showingIn(gallery)];
  const [map, locate] = mapCard(model);
  const pad = model.features === "glyphs" && drawingPad(predict);

  function predict(url) {
    const question = { rows: [url], n: 13 };
    const found = ask("explain", question).then((answer) => answer.explanations[0]);
    showVerdict(async () => verdictCard(model, await found));
    showGallery(() => found.then((one) => galleryCard(model, one), () => null));
    locate(found.then(() => question, () => null));
  }

  function take(url) {
    if (pad) pad.show(url);
    else if (!hears) fill(preview, h("img", { src: url, alt: "Your picture", error: () => fill(preview) }));
    predict(url);
  }

  function reset() {
    if (pad) pad.clear();
    showVerdict(async () => card("Prediction", hint(`It appears once there is a ${hears ? "recording" : "picture"}.`)));
    showGallery(async () => null);
    locate();
  }

  const samples = model.samples.map((url, place) => button(h("img", { src: url, alt: `Example ${place + 1}` }), () => take(url)));
  const picker = hears ? filePicker("Choose a recording", "audio/*", take) : filePicker("Choose a picture", "image/*", take);
  const entry = card(
    hears ? "Your recording" : "Your picture",
    hint(pad ? "Draw here, or drop or paste a picture." : `Drop ${hears ? "a recording" : "or paste a picture"} anywhere on this page.`),
    pad ? pad.element : preview,
    h("div.actions", picker, pad && button("Clear", reset)),
    samples.length > 0 && [h("h3", "Or try an example"), h("div.samples", samples)],
  );
  reset();
  return h("div.sides", entry, h("div.results", verdict, map, gallery));
}

function galleryCard(model, found) {
  const figure = (name, picture, alt, ...caption) => h(name, h("img", { src: picture, alt }), h("figcaption", caption));
  const figures = found.neighbours.map(({ neighbour, picture, target, share, values }) => {
    const [name, label] = [values.file ?? `example ${neighbour}`, labelOf(model, target)];
    return figure("figure", picture, name, h("b", model.classes && dot(colourOf(model, target)), label), `${percent(share)} of the vote`, h("small", { title: name }, name));
  });
  return card("The nearest examples", hint(votersHint(found)), h("div.gallery", figure("figure.own", found.picture, "Yours", h("b", "yours")), figures));
}
