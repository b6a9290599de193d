// The open photo: dragging draws an example, and clicking a box offers what to do with it.

import { pictureUrl } from "./api.js";
import { $, coloured, element, place, shape, whenChanged } from "./dom.js";

const SHORTEST_DRAG = 5; // screen pixels
const ZOOMS = [1, 2, 4];

export function viewer(work, results) {
  let zoom = 1;
  $("#zoom").onclick = () => {
    zoom = ZOOMS[(ZOOMS.indexOf(zoom) + 1) % ZOOMS.length];
    draw();
  };
  enableDrawing(work, results);

  const showPhoto = whenChanged((image, zoom) => {
    $("#stage").style.setProperty("--aspect", image.width / image.height);
    $("#stage").style.setProperty("--zoom", zoom);
    $("#zoom").textContent = zoom > 1 ? `Zoom ${zoom}×` : "Zoom";
    $("#caption").textContent = $("#photo").alt = image.name;
    $("#photo").removeAttribute("src"); // or the last photo would stay on show under this one's boxes
    $("#photo").src = pictureUrl(image.id, zoom > 1 ? 4096 : 2048);
    $("#outlines").setAttribute("viewBox", `-0.5 -0.5 ${image.width} ${image.height}`);
  });

  const showBoxes = whenChanged((image, matches, names) => {
    const examples = names.flatMap(({ name, examples }) =>
      examples.map((example, index) => ({ ...example, name, index })).filter((example) => example.image === image.id),
    );
    const replaced = new Set(examples.filter(({ negative }) => !negative).map((example) => matchOf(example, matches)));
    const others = matches.filter((match) => !replaced.has(match));
    const largestFirst = [...others, ...examples].sort((a, b) => area(b.box) - area(a.box));
    $("#boxes").replaceChildren(...largestFirst.map((item) => boxButton(work, image, item)));
  });

  const showOutlines = whenChanged((matches) => {
    const path = ({ name, outline }) =>
      coloured(shape("path", { d: outline.map((ring) => `M${ring}Z`).join("") }), work.named(name).colour);
    $("#outlines").replaceChildren(...matches.map(path));
  });

  function draw() {
    const image = results.open;
    [$("#empty").hidden, $("#stage").hidden] = [Boolean(image), !image];
    if (!image) return;
    showPhoto(image, zoom);
    showBoxes(image, results.matchesIn(image.id), work.names);
    showOutlines(results.segmented ?? []);
    $("#hint").textContent = hint(work, results.answers.get(image.id));
  }
  return draw;
}

function hint(work, answer) {
  const { name, examples } = work.names[work.active];
  if (answer?.error) return answer.error;
  if (!examples.some(({ negative }) => !negative)) return `Drag a box around one example of “${name}”.`;
  if (answer?.truncated.length) return `Only the best 100 of “${answer.truncated.join("”, “")}” are shown.`;
  return `Click a match to say whether it is right, or drag a box around another “${name}”.`;
}

function boxButton(work, image, { name, box, score, negative, index }) {
  const kind = index === undefined ? "match" : negative ? "negative" : "example";
  const mark = { match: score?.toFixed(2), example: "✓", negative: "✗" }[kind];
  const label = element("span", {}, element("i", {}, `${name} `), mark); // a small box shows the mark alone
  const button = element("button", { className: `box ${kind}`, ariaLabel: label.textContent }, label);
  const choices = {
    "✓ Right: use as an example": () => work.addExample(name, image.id, inside(box, image)),
    "✗ Wrong": () => work.addExample(name, image.id, inside(box, image), true),
  };
  const removal = { "Remove this example": () => work.removeExample(name, index) };
  button.onclick = () => offer(button, kind === "match" ? choices : removal);
  return place(button, box, image, work.named(name).colour);
}

function offer(target, choices) {
  const menu = $("#choices");
  const choose = (action) => () => (menu.hidePopover(), action());
  menu.replaceChildren(
    ...Object.entries(choices).map(([text, action]) => element("button", { onclick: choose(action) }, text)),
  );
  menu.togglePopover(true);
  const { x, y, width, height } = target.getBoundingClientRect();
  menu.style.left = `${clamp(x + (width - menu.offsetWidth) / 2, 4, innerWidth - menu.offsetWidth - 4)}px`;
  menu.style.top = `${clamp(y + height / 2 + 12, 4, innerHeight - menu.offsetHeight - 4)}px`;
  menu.firstChild.focus();
}

function enableDrawing(work, results) {
  const stage = $("#stage");
  let start = null;

  /** The pixel of the original image under the pointer, whatever the size at which it is shown. */
  function pixel({ clientX, clientY }) {
    const [frame, { width, height }] = [stage.getBoundingClientRect(), results.open];
    const shares = [(clientX - frame.x) / frame.width, (clientY - frame.y) / frame.height];
    return [width, height].map((side, axis) => Math.round(side * clamp(shares[axis], 0, 1)));
  }

  function boxTo(event) {
    const [[xa, ya], [xb, yb]] = [start.pixel, pixel(event)];
    return [Math.min(xa, xb), Math.min(ya, yb), Math.max(xa, xb), Math.max(ya, yb)];
  }

  const moved = ({ clientX, clientY }) => Math.min(Math.abs(clientX - start.x), Math.abs(clientY - start.y));
  const stop = () => ([start, $("#drawn").hidden] = [null, true]);

  stage.onpointerdown = (event) => {
    stop(); // a second finger pinches
    if (event.isPrimary && event.button === 0) start = { x: event.clientX, y: event.clientY, pixel: pixel(event) };
  };
  addEventListener("pointermove", (event) => {
    if (!start || ($("#drawn").hidden && moved(event) < SHORTEST_DRAG)) return;
    stage.setPointerCapture(event.pointerId); // from here on it is no click on a box
    place($("#drawn"), boxTo(event), results.open, work.names[work.active].colour).hidden = false;
  });
  addEventListener("pointerup", (event) => {
    const box = start && moved(event) >= SHORTEST_DRAG && boxTo(event);
    stop();
    if (box && area(box)) work.addExample(work.names[work.active].name, results.open.id, box);
  });
  addEventListener("pointercancel", stop);
  addEventListener("keydown", ({ key }) => key === "Escape" && stop());
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);

/** A match's box as a valid example: whole pixels, at least one, within the image. */
function inside([x0, y0, x1, y1], { width, height }) {
  const [left, top] = [clamp(Math.round(x0), 0, width - 1), clamp(Math.round(y0), 0, height - 1)];
  return [left, top, clamp(Math.round(x1), left + 1, width), clamp(Math.round(y1), top + 1, height)];
}

/** The match that a positive example stands for: its own box, or the model's until the next answer comes. */
function matchOf(example, matches) {
  const near = matches.filter((match) => match.name === example.name && iou(example, match) > 0.5);
  return near.sort((a, b) => iou(example, b) - iou(example, a))[0];
}

function iou({ box: a }, { box: b }) {
  const common = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return common / (area(a) + area(b) - common);
}
