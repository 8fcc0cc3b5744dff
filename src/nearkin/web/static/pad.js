// A square to draw on, with a pointer or with the keyboard.

import { h } from "./ui.js";

const [SIDE, PEN, STEP] = [280, 22, 14];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `done` gets the drawing as a data: URL after each stroke. */
export function drawingPad(done) {
  const canvas = h("canvas", { width: SIDE, height: SIDE, tabindex: 0, role: "application", "aria-label": "Drawing pad", "aria-describedby": "pad-help" });
  const [context, cursor] = [canvas.getContext("2d"), h("i.cursor")];
  let pen = [SIDE / 2, SIDE / 2];
  let down, blank, showsPicture; // a picture that was dropped or picked goes at the next stroke

  function clear() {
    context.fillStyle = "white";
    context.fillRect(0, 0, SIDE, SIDE);
    [blank, showsPicture, down] = [true, false, false];
    cursor.classList.remove("down");
  }

  function move(to) {
    if (down) {
      Object.assign(context, { lineWidth: PEN, lineCap: "round", strokeStyle: "black" });
      context.beginPath();
      context.moveTo(...pen);
      context.lineTo(to[0] + 0.01, to[1]);
      context.stroke();
      blank = false;
    }
    pen = to;
    Object.assign(cursor.style, { left: `${(100 * pen[0]) / SIDE}%`, top: `${(100 * pen[1]) / SIDE}%` });
  }

  function press(pressed) {
    if (pressed && showsPicture) clear();
    if (down && !pressed && !blank) done(canvas.toDataURL());
    cursor.classList.toggle("down", (down = pressed));
    move(pen);
  }

  function show(url) {
    const image = Object.assign(new Image(), { src: url });
    clear();
    showsPicture = true;
    image.onload = () => {
      const [width, height] = [image.width, image.height].map((side) => (side * SIDE) / Math.max(image.width, image.height));
      if (showsPicture) context.drawImage(image, (SIDE - width) / 2, (SIDE - height) / 2, width, height);
    };
  }

  const under = (event) => [event.offsetX, event.offsetY].map((offset) => (offset * SIDE) / canvas.clientWidth);
  canvas.onpointerdown = (event) => (canvas.setPointerCapture(event.pointerId), move(under(event)), press(true));
  canvas.onpointermove = (event) => event.buttons && move(under(event));
  canvas.onpointerup = canvas.onpointercancel = () => press(false);
  canvas.onkeydown = (event) => {
    if (event.key === " ") press(!down);
    else if (ARROWS[event.key]) move(pen.map((at, axis) => Math.max(0, Math.min(SIDE, at + STEP * ARROWS[event.key][axis]))));
    else return;
    event.preventDefault();
  };
  clear();
  move(pen);
  const help = h("p.hint", { id: "pad-help" }, "By keyboard: the arrows move the pen, and Space lowers and lifts it.");
  return { element: [h("div.pad", canvas, cursor), help], clear, show };
}
