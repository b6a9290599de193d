// The list of names, each with its count and some of the boxes that the user gave it.

import { isObject } from "./boxes.js";
import { crop } from "./crop.js";
import { $, arrange, coloured, confirmed, counted, element, tell, whenChanged } from "./dom.js";
import { newId } from "./project.js";
import { review } from "./review.js";

const EXAMPLES_SHOWN = 5;

export function addName({ project, editor }) {
  const { names } = project.state;
  let number = names.length + 1;
  while (names.some(({ name }) => name === `object ${number}`)) number++;
  const entry = { id: newId(), name: `object ${number}` };
  project.send("/names", entry, { state: { names: [...names, { ...entry, colour: "gray" }] } });
  editor.chooseName(entry.id);
  typeName();
}

export function typeName() {
  const field = $("#names li:has(:checked) [type=text]");
  field.focus();
  field.select();
}

export function names(page) {
  // A row outlives changes to its name, so that a click which ends the typing still lands.
  let rows = new Map();
  return () => {
    const [{ names }, tallies] = [page.project.state, tally(page.project)];
    rows = new Map(names.map(({ id }) => [id, rows.get(id) ?? row(page, id)]));
    names.forEach((entry, index) => rows.get(entry.id).show(entry, index, tallies.get(entry.id)));
    arrange($("#names"), [...rows.values()].map(({ item }) => item));
  };
}

/** For each name: how many boxes it has, in how many photos, and its first examples. */
function tally({ state, photos }) {
  const tallies = new Map(state.names.map(({ id }) => [id, { boxes: 0, photos: 0, examples: [] }]));
  for (const { id, name, width, height, boxes } of photos) {
    for (const box of boxes) {
      const own = isObject(box) && tallies.get(box.name);
      if (!own) continue;
      [own.boxes, own.photos, own.last] = [own.boxes + 1, own.photos + (own.last !== id), id];
      const isWanted = box.kind === "given" && own.examples.length < EXAMPLES_SHOWN;
      if (isWanted) own.examples.push({ photo: { id, name, width, height }, box });
    }
  }
  return tallies;
}

function row({ project, editor, navigation }, id) {
  const radio = element("input", { type: "radio", name: "chosen", ariaLabel: "Draw boxes for this name" });
  const field = element("input", { type: "text", maxLength: 100, ariaLabel: "Name", spellcheck: false });
  const [key, count, chips] = [element("kbd"), element("span", { className: "count" }), element("div", { className: "chips" })];
  const remove = element("button", { className: "quiet", title: "Remove this name and its boxes" }, "×");
  const grid = element("button", { className: "quiet", title: "Reject many of its suggestions at once (G)" }, "Review");
  const line = (...children) => element("div", { className: "row" }, ...children);
  const item = element("li", {}, line(radio, field, key, remove), line(count, grid), chips);

  radio.onchange = field.onfocus = () => editor.chooseName(id);
  grid.onclick = () => review(project, project.named(id));
  remove.onclick = async () => {
    const question = `Remove “${project.named(id).name}” and all its boxes, in done photos too? Undo brings them back.`;
    if (await confirmed(question, "Remove")) project.send(`/names/${id}/remove`, {}, { once: true });
  };
  field.onkeydown = (event) => {
    if (event.key === "Escape") field.value = project.named(id).name;
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) $("#viewport").focus();
  };
  field.onblur = () => {
    const [{ names }, name] = [project.state, field.value.replace(/[\s\p{Cc}]+/gu, " ").trim()];
    const [own, holder] = [project.named(id), names.find((entry) => entry.name === name)];
    if (!own) return;
    if (holder && holder !== own) tell(`The name “${name}” is taken.`);
    if (holder || !name) return void (field.value = own.name);
    project.send("/names", { id, name }, { state: { names: names.with(names.indexOf(own), { ...own, name }) } });
  };

  function chip({ photo, box }) {
    const button = element("button", { title: `Show it in ${photo.name}` }, crop(photo, box.box, 40));
    button.onclick = () => {
      navigation.open(photo.id);
      editor.select(box);
      $("#viewport").focus();
    };
    return button;
  }

  const showName = whenChanged((name) => (field.value = name));
  const showChips = whenChanged((examples) => chips.replaceChildren(...examples.map(chip)));

  function show({ name, colour }, index, { boxes, photos, examples }) {
    coloured(item, colour);
    radio.checked = editor.name.id === id;
    showName(name);
    showChips(examples);
    [key.textContent, key.hidden, grid.hidden] = [index + 1, index > 8, !boxes];
    count.textContent = boxes ? `${counted(boxes, "box", "boxes")} in ${counted(photos, "photo")}` : "No box yet";
  }
  return { item, show };
}
