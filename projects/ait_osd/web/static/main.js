// Puts the page together. Controls change the work, the results follow the work, and the views draw both.

import * as api from "./api.js";
import { $, counted, element, tell, whenChanged } from "./dom.js";
import { enableDownloads, enableUploads } from "./files.js";
import { gallery } from "./gallery.js";
import { names } from "./names.js";
import { Results } from "./results.js";
import { viewer } from "./viewer.js";
import { Work } from "./work.js";

function controls(work, results, usualThreshold) {
  const slider = $("#threshold");
  slider.oninput = () => ($("#threshold-value").value = slider.valueAsNumber.toFixed(2));
  slider.onchange = () => work.set({ threshold: slider.valueAsNumber });
  $("#automatic").onclick = () => work.set({ threshold: null });
  $("#masks").onchange = () => work.set({ masks: $("#masks").checked });
  $("#undo").onclick = () => work.undo();
  $("#redo").onclick = () => work.redo();
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z" || event.target.type === "text") return;
    event.preventDefault();
    work[event.shiftKey ? "redo" : "undo"]();
  });

  const showThreshold = whenChanged((threshold) => {
    slider.value = threshold ?? 0.5;
    $("#threshold-value").value = threshold?.toFixed(2) ?? "auto";
  });
  return () => {
    showThreshold(work.threshold ?? usualThreshold);
    $("#automatic").disabled = work.threshold === null;
    $("#masks").checked = work.masks;
    $("#undo").disabled = !work.past.length;
    $("#redo").disabled = !work.future.length;
    $("#labels").disabled = $("#queries").disabled = !results.search.examples.length;
  };
}

function notices(results, unlisted) {
  const showSkipped = whenChanged((reasons) => {
    $("#skipped").hidden = !reasons.length;
    $("#skipped summary").textContent = `${counted(reasons.length, "file")} left out`;
    $("#skipped ul").replaceChildren(...reasons.map((reason) => element("li", {}, reason)));
  });
  return () => {
    const { running, segmenting, reached, images, answers, search } = results;
    const progress = `${search.examples.length ? "Searching" : "Reading"} ${reached.size} of ${images.size}…`;
    $("#status").textContent = running ? progress : segmenting ? "Making masks…" : counted(images.size, "photo");
    $("#status").ariaBusy = running || segmenting;
    showSkipped([...unlisted, ...[...answers.values()].flatMap(({ error }) => error ?? [])]);
  };
}

async function start() {
  const { folder, images, skipped, threshold, max_upload } = await api.listing();
  const work = new Work(folder);
  const results = new Results(work, images);
  $("#folder").textContent = folder?.name ?? "";
  enableUploads(work, results, max_upload);
  enableDownloads(work, results);

  const views = [viewer, gallery, names].map((view) => view(work, results));
  views.push(controls(work, results, threshold), notices(results, skipped));
  const draw = () => views.forEach((view) => view());
  draw();
  work.addEventListener("change", draw);
  // Answers come by the hundred, and drawing each one would take processor time from the model.
  let timer = null;
  results.addEventListener("change", () => {
    timer ??= setTimeout(() => ((timer = null), draw()), results.running ? 150 : 0);
  });
}

$("#message button").onclick = () => tell("");
start().catch((error) => tell(error.message));
