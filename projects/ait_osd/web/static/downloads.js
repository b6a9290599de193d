// The dialog for labels and queries. It says beforehand what a download will hold and lack.

import * as api from "./api.js";
import { isObject } from "./boxes.js";
import { $, counted, element, whenChanged } from "./dom.js";

/** What is said of the photos at each stage. */
const HELD = {
  done: "done",
  accepted: "accepted without a check",
  held: "started, but not done",
  searched: "with unchecked suggestions",
  outdated: "with suggestions that the search is still replacing",
  unsearched: "not searched, with your own boxes only",
  failed: "whose search failed, with your own boxes only",
};
const LACKED = { unsearched: "not searched yet", failed: "that could not be read or searched" };

export function downloads({ project }) {
  const [dialog, report, bar] = [$("#downloads"), $("#report"), $("#preparing")];
  let pending = null;

  /** A second click changes nothing. Only Cancel, or closing the dialog, stops it. */
  const start = (job) => async () => {
    if (pending) return;
    const { signal } = (pending = new AbortController());
    [bar.hidden, report.textContent] = [false, ""];
    bar.querySelector("progress").removeAttribute("value");
    await project.saved();
    report.textContent = await job(signal).catch((error) => (signal.aborted ? "Cancelled." : error.message));
    [pending, bar.hidden] = [null, true];
  };

  async function labels(signal) {
    const body = { format: $("#format").value, only_done: $("#only-done").checked };
    let last = {};
    try {
      for await (last of api.lines(await api.post("/downloads", body, signal))) {
        if (!last.stage) continue;
        Object.assign(bar.querySelector("progress"), { max: last.photos, value: last.reached });
        report.textContent = `${last.stage}: ${last.reached} of ${counted(last.photos, "photo")}`;
      }
    } catch (error) {
      if (!(error instanceof TypeError)) throw error; // that of a cut stream
    }
    if (!last.file) throw new Error(last.error ?? "The download was cut short. Start it again.");
    const name = save(`api/project/downloads/${last.file}`, last.file.split("/")[1]);
    const lacks = last.failures.length ? [`It lacks ${counted(last.failures.length, "photo")}:`, ...last.failures] : [];
    return [`${name} has ${counted(last.boxes, "box", "boxes")} in ${counted(last.photos, "photo")}.`, ...lacks].join("\n");
  }

  async function queries(signal) {
    const url = URL.createObjectURL(await (await api.post("/queries", {}, signal)).blob());
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
    return `Give ${save(url, "queries.safetensors")} to ait-osd detect --query.`;
  }

  [$("#labels").onclick, $("#queries").onclick] = [start(labels), start(queries)];
  $("#cancel").onclick = () => pending?.abort();
  dialog.onclose = () => {
    pending?.abort();
    report.textContent = "";
  };
  $("#only-done").onchange = draw;

  const showContents = whenChanged((held, lacked) => {
    const items = (counts) => Object.entries(counts).map(([what, n]) => element("li", {}, `${counted(n, "photo")} ${what}`));
    $("#held").replaceChildren(...items(held));
    $("#lacked").replaceChildren(...items(lacked));
  });

  function draw() {
    if (!dialog.open) return;
    const [held, lacked] = [{}, {}];
    let boxes = 0;
    for (const photo of project.photos) {
      const [stage, count] = [project.stageOf(photo), photo.boxes.filter(isObject).length];
      const lack = (!count && LACKED[stage]) || ($("#only-done").checked && photo.status === "open" && "not finished");
      const [counts, what] = lack ? [lacked, lack] : [held, HELD[stage]];
      counts[what] = (counts[what] ?? 0) + 1;
      boxes += lack ? 0 : count;
    }
    showContents(held, lacked);
    $("#holds").textContent = `It holds ${counted(boxes, "box", "boxes")}${project.state.masks ? " with masks" : ""}`;
    $("#lacks").hidden = !Object.keys(lacked).length;
    $("#labels").disabled = !Object.keys(held).length;
    $("#queries").disabled = !project.state.taught.length;
  }
  return draw;
}

function save(href, download) {
  element("a", { href, download }).click();
  return download;
}
