// Puts the page together. Commands and gestures change the project, and the views draw it.

import { enableCommands } from "./commands.js";
import { $ } from "./dom.js";
import { downloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { gallery } from "./gallery.js";
import { enableGestures } from "./gestures.js";
import { masks } from "./masks.js";
import { names } from "./names.js";
import { Navigation } from "./navigation.js";
import { options } from "./options.js";
import { progress, rescan } from "./progress.js";
import { Project } from "./project.js";
import { takeOver } from "./takeover.js";
import { enableUploads } from "./uploads.js";
import { viewer } from "./viewer.js";
import { Zoom } from "./zoom.js";

const project = new Project();
const page = { project, navigation: new Navigation(project), editor: new Editor(project), zoom: new Zoom() };
const views = [viewer, masks, gallery, names, progress, options, downloads].map((view) => view(page));
let hasStarted = false;

function draw() {
  const { failure, isSaved, state } = project;
  $("#offline").hidden = !failure;
  $("#offline").textContent = `${failure?.message} ${isSaved ? "Trying again…" : "Your last changes are not saved yet: keep this tab open."}`;
  if (!state) return;
  if (!hasStarted) start();
  page.editor.show(page.navigation.photo);
  for (const view of views) view();
  $("#folder").textContent = state.folder;
  $("#undo").disabled = !state.can_undo && !project.isBehind;
  $("#redo").disabled = !state.can_redo;
}

function start() {
  hasStarted = true;
  enableCommands(page, draw);
  enableGestures(page);
  enableUploads(page);
  $("#viewport").focus({ preventScroll: true });
  rescan().then(() => takeOver(page));
}

for (const source of [project, page.navigation, page.editor]) source.addEventListener("change", draw);
$("#viewport").onpointerleave = draw;
addEventListener("beforeunload", (event) => project.isSaved || event.preventDefault());
project.follow();
