// The thumbnails. Only those in view exist, so a folder of any size scrolls alike.

import { pictureUrl } from "./api.js";
import { isObject } from "./boxes.js";
import { $, arrange, coloured, element, place, whenChanged } from "./dom.js";
import { STAGES } from "./viewer.js";

const [NARROWEST, HEIGHT] = [140, 138]; // a card with its gap, in screen pixels
const SPARE_ROWS = 2;
const SCROLLING = 80; // milliseconds: a card that is in view for less than this fetches no picture

const bestScore = ({ boxes }) => Math.max(0, ...boxes.filter(isObject).map(({ score }) => score ?? 1));
const FILTERS = { left: ({ status }) => status === "open", done: ({ status }) => status !== "open" };

export function gallery({ project, navigation, editor }) {
  const [scroller, choice] = [$("#scroller"), $("#listing")];
  let [cards, ranks, columns] = [new Map(), null, 1];
  scroller.onscroll = showCards;
  new ResizeObserver(showCards).observe(scroller);
  choice.onchange = () => {
    [ranks, scroller.scrollTop] = [null, 0];
    draw();
  };

  /** The ranking changes only between searches, and is then shown from its top. */
  function ranked(photos) {
    const isSearching = photos.some((photo) => ["unsearched", "outdated"].includes(project.stageOf(photo)));
    if (!ranks || !isSearching) {
      const order = photos.map((photo) => [photo.id, bestScore(photo)]).sort((a, b) => b[1] - a[1]);
      if (order.some(([id], rank) => ranks?.get(id) !== rank)) scroller.scrollTop = 0;
      ranks = new Map(order.map(([id], rank) => [id, rank]));
    }
    return photos.sort((a, b) => (ranks.get(a.id) ?? ranks.size) - (ranks.get(b.id) ?? ranks.size));
  }

  const reveal = whenChanged((open) => {
    const top = Math.floor(navigation.order.findIndex(({ id }) => id === open) / columns) * HEIGHT;
    if (top >= 0) scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + HEIGHT - scroller.clientHeight));
  });

  function showCards() {
    const { order } = navigation;
    columns = Math.max(Math.floor(scroller.clientWidth / NARROWEST), 1);
    const first = Math.max(Math.floor(scroller.scrollTop / HEIGHT) - SPARE_ROWS, 0);
    const rows = Math.ceil(scroller.clientHeight / HEIGHT) + 2 * SPARE_ROWS + 1;
    const inView = order.slice(first * columns, (first + rows) * columns);
    Object.assign($("#gallery").style, {
      height: `${Math.ceil(order.length / columns) * HEIGHT}px`,
      paddingTop: `${first * HEIGHT}px`,
      grid: `auto-flow ${HEIGHT}px / repeat(${columns}, minmax(0, 1fr))`,
    });
    const earlier = cards;
    cards = new Map(inView.map((photo) => [photo.id, earlier.get(photo.id) ?? card(photo)]));
    for (const [id, { picture }] of earlier) if (!cards.has(id)) picture.removeAttribute("src"); // which ends its fetch
    for (const photo of inView) cards.get(photo.id).show(photo);
    arrange($("#gallery"), [...cards.values()].map(({ button }) => button));
  }

  function card({ id, name, width, height }) {
    const [picture, boxes, count] = [element("img", { alt: "", draggable: false }), element("div"), element("b")];
    const frame = element("div", { className: "frame" }, picture, boxes);
    frame.style.setProperty("--aspect", width / height);
    const caption = element("div", { className: "caption" }, element("span", {}, name), count);
    const button = element("button", { title: name }, element("div", { className: "cell" }, frame), caption);
    setTimeout(() => button.isConnected && (picture.src = pictureUrl({ id }, 320)), SCROLLING);
    button.onclick = () => {
      navigation.open(id);
      $("#viewport").focus();
    };
    const outline = ({ name, box }) => coloured(place(element("i"), box, { width, height }), project.named(name)?.colour);
    const showBoxes = whenChanged((objects) => boxes.replaceChildren(...objects.map(outline)));

    function show(photo) {
      const [objects, stage] = [photo.boxes.filter(isObject), project.stageOf(photo)];
      showBoxes(objects);
      const isUnknown = ["failed", "unsearched"].includes(stage) && !objects.length;
      count.classList.toggle("unknown", isUnknown);
      count.textContent = isUnknown ? STAGES[stage] : `${photo.status === "open" ? "" : "✓ "}${objects.length}`;
      [button.dataset.stage, button.ariaCurrent] = [stage, id === editor.photo?.id];
    }
    return { button, picture, show };
  }

  function draw() {
    const photos = project.photos.filter(FILTERS[choice.value] ?? Boolean);
    navigation.order = choice.value === "best" ? ranked(photos) : photos;
    showCards();
    reveal(editor.photo?.id);
  }
  return draw;
}
