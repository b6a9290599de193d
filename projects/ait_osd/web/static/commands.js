// All that a key or a button can do. A button takes part through its `data-command`, and the help lists the keys.

import { isSame, moved, resized, spanned } from "./boxes.js";
import { $, element } from "./dom.js";
import { addName, typeName } from "./names.js";
import { acceptRest } from "./progress.js";
import { review } from "./review.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NOT_REPEATED = ["finish", "removePhoto", "remove", "addName", "add"]; // by a double click, or by a key that is held down
const [NUDGE, PAN, NEW_BOX] = [3, 80, 40]; // screen pixels

/** Each is written as [keys, what the help says, action]. */
function table(page) {
  const { project, navigation, editor, zoom } = page;

  async function travel(redo) {
    const photos = await project.send("/undo", { redo }, { once: true });
    if (photos?.length === 1) navigation.open(photos[0]);
  }

  function selectNext(step) {
    editor.selectNext(step);
    if (editor.selected) zoom.reveal(editor.selected.box);
  }

  function addInView() {
    const corners = [-NEW_BOX, NEW_BOX].flatMap((reach) => zoom.pixelAt(zoom.middle.map((value) => value + reach)));
    editor.select(editor.add(spanned(corners.map(Math.round), editor.photo)));
  }

  function number({ key }) {
    const id = project.state.names[key - 1]?.id;
    if (id && editor.selected) editor.change({ name: id });
    else if (id) editor.chooseName(id);
  }

  function arrow({ key, shiftKey }) {
    const [{ selected, photo }, direction] = [editor, ARROWS[key]];
    const shift = direction.map((value) => value * Math.max(Math.round(NUDGE / zoom.scale), 1));
    if (selected) editor.change({ box: shiftKey ? resized(selected.box, "se", shift, photo) : moved(selected.box, shift, photo) });
    else if (shiftKey) zoom.pan(direction.map((value) => -value * PAN));
    else navigation.step(direction[0] + direction[1]);
  }

  const aimedAt = () => editor.selected ?? editor.boxes.find((box) => isSame(box, $("#boxes .box:hover")?.item));
  const toggle = (button) => (button.ariaPressed = button.ariaPressed !== "true");
  const arrows = Object.keys(ARROWS);
  const onPhoto = {
    finish: [["Enter"], "Mark the photo done, and open the most useful one", () => editor.finish() && navigation.openMostUseful()],
    skip: [["N"], "Leave it for later, and open the most useful one", () => navigation.openMostUseful()],
    arrow: [arrows, "Move the selected box, or go through the photos", arrow],
    shiftArrow: [arrows.map((key) => `Shift+${key}`), "Resize the selected box, or pan", arrow],
    nextBox: [["J"], "Select the next box", () => selectNext(1)],
    lastBox: [["K"], "Select the box before", () => selectNext(-1)],
    deselect: [["Escape"], "Select none", () => editor.select(null)],
    remove: [["Delete", "Backspace"], "Delete the selected box, or the one under the pointer", () => editor.remove(aimedAt())],
    refuse: [["X"], "Make it a negative example", () => editor.change({ kind: "negative", score: null }, aimedAt())],
    number: [[..."123456789"], "Rename the selected box, or choose the name for new ones", number],
    add: [["B"], "Add a box in the middle of the view", addInView],
    again: [["R"], "Show the newest suggestions in this photo", () => editor.suggestAgain()],
    reopen: [["U"], "Mark the photo as not done", () => editor.reopen()],
    removePhoto: [["Shift+Delete"], "Remove the photo from the project", () => editor.removePhoto()],
    zoomIn: [["+", "="], "Zoom in", () => zoom.by(1.5)],
    zoomOut: [["-"], "Zoom out", () => zoom.by(1 / 1.5)],
    fit: [["0"], "Show the whole photo", () => zoom.fit(editor.photo)],
    tags: [["T"], "Show the tags of small boxes too", () => $("#boxes").classList.toggle("tagged")],
    draw: [[], "", () => toggle($("#draw"))],
  };
  const anywhere = {
    undo: [["Ctrl+Z"], "Undo", () => travel(false)],
    redo: [["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", () => travel(true)],
    addName: [["C"], "Add a name", () => addName(page)],
    typeName: [["F2"], "Change the chosen name", typeName],
    review: [["G"], "Review the chosen name's suggestions in a grid", () => review(project, editor.name)],
    accept: [["A"], "Accept the rest", () => acceptRest(project)],
    download: [["D"], "Download", () => $("#downloads").showModal()],
    help: [["?"], "Show these keys", () => $("#help").showModal()],
  };
  const commands = (entries, needsPhoto) =>
    Object.entries(entries).map(([id, [keys, text, action]]) => ({ id, keys, text, action, needsPhoto }));
  return [...commands(onPhoto, true), ...commands(anywhere, false)];
}

export function enableCommands(page, draw) {
  const commands = table(page);
  const run = (command, event) => {
    if (page.editor.photo || !command.needsPhoto) command.action(event);
    draw();
  };

  for (const button of document.querySelectorAll("[data-command]")) {
    const command = commands.find(({ id }) => id === button.dataset.command);
    if (command.text) button.title = `${command.text} (${command.keys[0]})`;
    button.onclick = (event) => {
      if (event.detail) $("#viewport").focus({ preventScroll: true }); // after a click, Enter still means "done"
      if (event.detail < 2 || !NOT_REPEATED.includes(command.id)) run(command, event);
    };
  }
  addEventListener("keydown", (event) => {
    const command = commands.find(({ keys }) => keys.includes(chord(event)));
    if (!command || isTaken(event)) return;
    event.preventDefault();
    if (!event.repeat || !NOT_REPEATED.includes(command.id)) run(command, event);
  });

  const help = ({ keys, text }) => [element("dt", {}, element("kbd", {}, spelt(keys))), element("dd", {}, text)];
  $("#help dl").append(...commands.filter(({ text }) => text).flatMap(help));
}

/** Such as "Ctrl+Shift+Z". Shift is no part of a digit or a sign, which some keyboards type with it. */
function chord({ key = "", ctrlKey, metaKey, altKey, shiftKey }) {
  const modifiers = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && /^[a-z]/i.test(key) && "Shift"];
  return [...modifiers.filter(Boolean), key.length === 1 ? key.toUpperCase() : key].join("+");
}

/** Whether a dialog, or the control that has the focus, has its own use for the key. */
function isTaken({ target, key }) {
  if ($("dialog[open]") || target.matches("[type=text]")) return true;
  return key === "Enter" ? target.matches("button, summary") : key in ARROWS && target.matches("select, input");
}

function spelt(keys) {
  return keys.length > 4 ? `${keys[0]} to ${keys.at(-1)}` : keys.length > 2 ? keys[0].replace("Left", "s") : keys.join(" or ");
}
