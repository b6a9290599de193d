// How far the work is, how good the suggestions are, and what has gone wrong.

import * as api from "./api.js";
import { $, confirmed, counted, element, figure, mention, tell, whenChanged } from "./dom.js";
import { STAGES } from "./viewer.js";

/** How many photos are at each stage. */
export function census(project) {
  const counts = Object.fromEntries(Object.keys(STAGES).map((stage) => [stage, 0]));
  for (const photo of project.photos) counts[project.stageOf(photo)]++;
  return counts;
}

export async function acceptRest(project) {
  const [{ held, searched, failed, unsearched, outdated }, { round, quality }] = [census(project), project.state];
  const others = failed + unsearched + outdated;
  if (!held && !searched) return mention("No photo has suggestions to accept now.");
  const question = [
    `Accept ${counted(held + searched, "photo")} with the boxes that you see?`,
    qualityText(quality),
    others ? `${counted(others, "photo")} that the search has not answered for will be left to do.` : "",
  ];
  if (await confirmed(question.join("\n").trim(), "Accept")) project.send("/accept", { round }, { once: true });
}

export const rescan = () => api.post("/scan").catch((error) => tell(error.message));

export function progress({ project }) {
  $("#retry").onclick = rescan;
  $("#restore").onclick = () => project.send("/restore");
  const listed = (list) => whenChanged((texts) => list.replaceChildren(...texts.map((text) => element("li", {}, text))));
  const [showNotices, showDoubts] = [$("#notices ul"), $("#doubts")].map(listed);

  return () => {
    const [{ photos, all, state }, counts] = [project, census(project)];
    const finished = counts.done + counts.accepted;
    const waiting = state.taught.length ? counts.unsearched + counts.outdated : 0;
    const searchable = waiting + counts.searched + counts.failed;
    const failures = counts.failed ? ` · ${counts.failed} failed` : "";
    const searching = `Searching, ${figure(searchable - waiting)} of ${figure(searchable)}…`;
    $("#status").textContent = (waiting ? searching : counted(photos.length, "photo")) + failures;
    $("#status").ariaBusy = waiting > 0 || project.isBehind;
    $("#retry").hidden = !counts.failed;

    Object.assign($("#finished"), { max: photos.length || 1, value: finished });
    const accepted = counts.accepted ? `, ${figure(counts.accepted)} accepted` : "";
    $("#left").textContent = `${figure(counts.done)} done${accepted}, ${figure(photos.length - finished)} left`;
    const isOver = finished > 0 && finished === photos.length;
    $("#quality").textContent = isOver ? "Every photo is finished. Download the labels." : qualityText(state.quality);
    $("#download").classList.toggle("primary", isOver);
    $("#accept").disabled = !counts.held && !counts.searched;

    const removed = [...all.values()].filter((photo) => photo.removed).length;
    Object.assign($("#restore"), { hidden: !removed, textContent: `Restore ${counted(removed, "removed photo")}` });
    const errors = photos.filter((photo) => project.stageOf(photo) === "failed").map(({ error }) => error);
    const notices = [...new Set([...state.notices, ...errors])];
    $("#notices").hidden = !notices.length;
    $("#notices summary").textContent = counted(notices.length, "problem");
    showNotices(notices);
    showDoubts(state.doubts);
  };
}

function qualityText({ photos, objects, missed, wrong }) {
  if (!photos) return "Finish a photo that came with suggestions to see how good they are.";
  const where = photos === 1 ? "your last done photo" : `your last ${photos} done photos`;
  return `In ${where}, the suggestions found ${objects - missed} of ${counted(objects, "object")}, with ${counted(wrong, "wrong box", "wrong boxes")}.`;
}
