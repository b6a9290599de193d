// The list of names, each with its count and its examples.

import { pictureUrl } from "./api.js";
import { $, arrange, coloured, counted, element, shape, tell, whenChanged } from "./dom.js";

export function names(work, results) {
  $("#add-name").onclick = () => {
    work.addName();
    const field = $("#names li:last-child [type=text]");
    field.focus();
    field.select();
  };

  // A row outlives changes to its name and examples, so that a click which ends the typing still lands.
  const rows = [];

  function draw() {
    const items = work.names.map((entry, index) => {
      const { item, show } = (rows[index] ??= row(work, results, index));
      show(entry);
      return item;
    });
    arrange($("#names"), items);
  }
  return draw;
}

function row(work, results, index) {
  const choose = () => work.active === index || work.set({ active: index });
  const radio = element("input", { type: "radio", name: "active", ariaLabel: "Draw boxes for this name" });
  const field = element("input", { type: "text", maxLength: 100, ariaLabel: "Name", spellcheck: false });
  const remove = element("button", { className: "quiet", title: "Remove this name and its examples" }, "×");
  const [count, chips] = [element("div", { className: "count" }), element("div", { className: "chips" })];
  const item = element("li", {}, element("div", { className: "row" }, radio, field, remove), count, chips);

  radio.onchange = field.onfocus = choose;
  remove.onclick = () => work.removeName(index);
  field.addEventListener("keydown", ({ key }) => key === "Enter" && field.blur());
  field.onchange = () => {
    const [before, name] = [work.names[index].name, field.value.replace(/[\s\p{Cc}]+/gu, " ").trim()];
    if (name !== before && work.named(name)) tell(`The name “${name}” is taken.`);
    else if (name && name !== before) work.rename(index, name);
    field.value = work.names[index].name;
  };

  const showName = whenChanged((name) => (field.value = name));
  const showChips = whenChanged((examples) => {
    const removal = (number) => () => work.removeExample(work.names[index].name, number);
    chips.replaceChildren(...examples.map((example, number) => chip(example, removal(number))));
  });

  function show({ name, colour, examples }) {
    coloured(item, colour);
    radio.checked = work.active === index;
    showName(name);
    showChips(examples.map((example) => ({ ...example, image: results.images.get(example.image) })));
    const own = (image) => results.matchesIn(image).filter((match) => match.name === name).length;
    const counts = [...results.answers.keys()].map(own).filter(Boolean);
    const total = counted(counts.reduce((sum, number) => sum + number, 0), "match", "matches");
    const hasExample = examples.some(({ negative }) => !negative);
    count.textContent = hasExample ? `${total} in ${counted(counts.length, "photo")}` : "No example yet";
  }
  return { item, show };
}

function chip({ image, box: [x0, y0, x1, y1], negative }, onclick) {
  if (!image) {
    const title = "This example is not in use, because its photo has changed or is gone. Click to remove it.";
    return element("button", { className: "missing", title, onclick }, "?");
  }
  const title = `Remove this ${negative ? "negative " : ""}example from ${image.name}`;
  const size = { width: image.width, height: image.height, preserveAspectRatio: "none" };
  const picture = shape("image", { href: pictureUrl(image.id, 1024), ...size });
  const crop = shape("svg", { viewBox: [x0, y0, x1 - x0, y1 - y0], preserveAspectRatio: "xMidYMid slice" }, picture);
  return element("button", { className: negative ? "negative" : "", title, onclick }, crop);
}
