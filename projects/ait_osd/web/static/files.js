// Photos in, and labels and queries out.

import * as api from "./api.js";
import { $, counted, tell } from "./dom.js";

export function enableUploads(work, results, maxBytes) {
  async function add(files) {
    const [added, refusals] = [[], []];
    for (const [index, file] of files.entries()) {
      tell(`Adding ${index + 1} of ${files.length}…`);
      try {
        if (file.size > maxBytes) throw new Error(`${file.name} is larger than the limit of ${maxBytes / 1e6} MB.`);
        added.push(await api.upload(file));
      } catch (error) {
        refusals.push(error.message);
      }
    }
    tell(refusals.join("\n"));
    results.add(added);
    if (added.length) work.set({ open: added[0].id });
  }

  for (const [button, input] of [
    [$("#add-photos"), $("#photo-files")],
    [$("#add-folder"), $("#folder-files")],
  ]) {
    button.onclick = () => input.click();
    input.onchange = () => {
      add([...input.files].filter((file) => !/\/\./.test(file.webkitRelativePath)).sort(byName));
      input.value = "";
    };
  }
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", async (event) => {
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : item.getAsFile()));
    add((await Promise.all(found)).flat().sort(byName));
  });
}

/** A dropped file, or those under a dropped folder that are not hidden. */
async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((done, fail) => entry.file(done, fail))];
  const [reader, files] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const inner of batch) if (!inner.name.startsWith(".")) files.push(...(await filesIn(inner)));
  }
  return files;
}

const byName = (a, b) => (a.name > b.name) - (a.name < b.name);

/** While a download is being prepared, its button cancels it. */
export function enableDownloads(work, results) {
  for (const [button, path] of [
    [$("#labels"), () => `labels/${$("#format").value}`],
    [$("#queries"), () => "queries"],
  ]) {
    const text = button.textContent;
    let pending = null;
    button.onclick = async () => {
      if (pending) return pending.abort();
      [pending, button.textContent, button.ariaBusy] = [new AbortController(), "Cancel", true];
      try {
        const skipped = await api.download(path(), { ...results.search, masks: work.masks }, pending.signal);
        if (skipped) tell(`The labels leave out ${counted(skipped, "photo")} that could not be read.`);
      } catch (error) {
        if (!pending.signal.aborted) tell(error.message);
      }
      [pending, button.textContent, button.ariaBusy] = [null, text, false];
    };
  }
}
