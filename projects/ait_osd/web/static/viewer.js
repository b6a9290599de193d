// Draws the open photo, its boxes, and the bars above and below it.

import { pictureUrl } from "./api.js";
import { area, isObject, isSame, isSuggested } from "./boxes.js";
import { $, coloured, counted, element, place, whenChanged } from "./dom.js";

const HANDLES = ["n", "e", "s", "w", "nw", "ne", "se", "sw"];
const SIDES = [2048, 8192]; // pixels: the second is fetched once the zoom calls for it

export const STAGES = {
  done: "Done",
  accepted: "Accepted",
  held: "Started",
  failed: "Failed",
  unsearched: "Not searched",
  outdated: "Updating",
  searched: "To do",
};

export function viewer({ project, editor, zoom }) {
  $("#rename").onchange = () => {
    editor.change({ name: $("#rename").value });
    $("#viewport").focus();
  };
  zoom.addEventListener("change", () => {
    $("#zoom").textContent = zoom.factor > 1 ? `${zoom.factor.toFixed(1)}×` : "Fit";
    const url = editor.photo && pictureUrl(editor.photo, SIDES[1]);
    const isBlurred = zoom.factor > 1 && Math.max($("#stage").offsetWidth, $("#stage").offsetHeight) > SIDES[0];
    if (url && isBlurred && $("#photo").getAttribute("src") !== url) $("#photo").src = url;
  });

  const showPhoto = whenChanged(() => {
    $("#photo").removeAttribute("src"); // or the last photo would stay on show under this one's boxes
    $("#photo").src = pictureUrl(editor.photo, SIDES[0]);
    zoom.fit(editor.photo);
  });
  const showAgain = whenChanged(() => {
    if ($("#photo").complete && !$("#photo").naturalWidth) $("#photo").src = pictureUrl(editor.photo, SIDES[0]);
  });

  const showBoxes = whenChanged((_, boxes, selected) => {
    const visible = boxes.filter((item) => item.kind !== "deleted" && project.named(item.name));
    const largestFirst = visible.sort((a, b) => area(b.box) - area(a.box));
    $("#boxes").replaceChildren(...largestFirst.map((item) => boxElement(item, isSame(item, selected))));
  });

  function boxElement(item, isSelected) {
    const { name, colour } = project.named(item.name);
    const isOpen = editor.photo.status === "open";
    const mark = !isOpen ? "" : isSuggested(item) ? item.score.toFixed(2) : item.kind === "given" ? "✓" : "";
    const text = `${item.kind === "negative" ? "not " : ""}${name} ${mark}`.trim();
    const box = element("div", { className: `box ${item.kind}`, item }, element("span", {}, text));
    if (isSelected) {
      box.classList.add("selected");
      for (const edges of HANDLES) box.appendChild(element("i")).dataset.edges = edges;
    }
    return coloured(place(box, item.box, editor.photo), colour);
  }

  const showChoices = whenChanged((names) => {
    $("#rename").replaceChildren(...names.map(({ id, name }) => new Option(name, id)));
  });

  return () => {
    const { photo, selected, isWaiting, hasNewer } = editor;
    [$("#empty").hidden, $("#stage").hidden] = [project.photos.length > 0, !photo];
    $("#viewer").classList.toggle("empty", !photo);
    if (!photo) return;
    const stage = project.stageOf(project.all.get(photo.id));
    showPhoto(photo.id);
    showAgain(Boolean(project.failure));
    showBoxes(photo.id, photo.boxes, selected, photo.status, project.state.names);
    showChoices(project.state.names);
    Object.assign($("#viewer").dataset, { stage, waiting: isWaiting });
    $("#caption").textContent = $("#photo").alt = photo.name;
    $("#badge").textContent = isWaiting ? "Searching…" : STAGES[stage];
    $("#hint").textContent = hint(project, editor, stage);
    [$("#hint").hidden, $("#selection").hidden] = [Boolean(selected), !selected];
    $("#rename").value = selected?.name;
    $("#again").hidden = stage !== "held" && !hasNewer;
    $("#again").textContent = hasNewer ? "Show newer" : "Suggest again";
    $("#reopen").hidden = photo.status === "open";
    $("#finish span").textContent = stage === "done" ? "Next" : "Done";
  };
}

function hint(project, { photo, name }, stage) {
  const drag = matchMedia("(pointer: coarse)").matches ? "Turn on Draw, and drag" : "Drag";
  const boxes = counted(photo.boxes.filter(isObject).length, "box", "boxes");
  if (stage === "failed") return photo.error;
  if (stage === "done") return `${boxes}. They change only if you change them.`;
  if (stage === "accepted") return `${boxes}, accepted without a check.`;
  if (!project.state.taught.includes(name.id)) return `${drag} a box around one “${name.name}”.`;
  return `${boxes}. Pick one to fix it, or click a missed “${name.name}” to add it.`;
}
