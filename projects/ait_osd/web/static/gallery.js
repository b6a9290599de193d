// The thumbnails, best first.

import { pictureUrl } from "./api.js";
import { $, arrange, element, place, whenChanged } from "./dom.js";

const PAGE = 120;

export function gallery(work, results) {
  const cards = new Map();
  let shown = PAGE;
  $("#more").onclick = () => {
    shown += PAGE;
    draw();
  };

  function draw() {
    const best = ({ id }) => results.matchesIn(id)[0]?.score ?? 0;
    const ranked = [...results.images.values()].map((image) => [best(image), image]).sort(([a], [b]) => b - a);
    const buttons = ranked.slice(0, shown).map(([, image]) => {
      if (!cards.has(image.id)) cards.set(image.id, card(work, image));
      const { button, show } = cards.get(image.id);
      const matches = results.matchesIn(image.id);
      show(matches.map(({ name, box }) => ({ box, colour: work.named(name).colour })));
      button.ariaCurrent = image === results.open;
      button.classList.toggle("nothing", results.answers.has(image.id) && !matches.length);
      button.classList.toggle("failed", Boolean(results.answers.get(image.id)?.error));
      return button;
    });
    arrange($("#gallery"), buttons);
    $("#more").hidden = ranked.length <= shown;
  }
  return draw;
}

function card(work, image) {
  const [boxes, count] = [element("div"), element("b")];
  const picture = element("img", { loading: "lazy", alt: "", draggable: false, src: pictureUrl(image.id, 320) });
  const frame = element("div", { className: "frame" }, picture, boxes);
  frame.style.setProperty("--aspect", image.width / image.height);
  const caption = element("div", { className: "caption" }, element("span", {}, image.name), count);
  const button = element("button", { title: image.name }, element("div", { className: "cell" }, frame), caption);
  button.onclick = () => {
    work.set({ open: image.id });
    $("#viewer").scrollIntoView({ block: "nearest" });
  };
  const show = whenChanged((matches) => {
    const outline = ({ box, colour }) => place(element("div", { className: "box" }), box, image, colour);
    boxes.replaceChildren(...matches.map(outline));
    count.textContent = matches.length || "";
  });
  return { button, show };
}
