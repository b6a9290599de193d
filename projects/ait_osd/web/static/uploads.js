// Photos that are chosen or dropped. Each goes as { path, file }, and keeps the subfolders in its path.

import * as api from "./api.js";
import { $, counted, mention, tell } from "./dom.js";

export function enableUploads({ project, navigation }) {
  async function add(found) {
    const { suffixes, max_bytes } = project.state.uploads;
    const isPhoto = ({ path }) => suffixes.some((suffix) => path.toLowerCase().endsWith(suffix));
    const visible = found.filter(({ path }) => !/\/\./.test(path));
    const files = visible.filter((each) => isPhoto(each) || !each.path.includes("/")).sort(byPath);
    const added = [];
    const refusals = [];
    for (const [index, { path, file }] of files.entries()) {
      $("#adding").textContent = `Adding ${index + 1} of ${files.length}…`;
      try {
        if (file.size > max_bytes) throw new Error(`${path} is larger than the limit of ${max_bytes / 1e6} MB.`);
        added.push(await api.upload(path, file));
      } catch (error) {
        refusals.push(error.message);
      }
    }
    $("#adding").textContent = "";
    if (refusals.length) tell([...new Set(refusals)].join("\n"));
    mention(summary(added, visible.length - files.length));
    if (!added.length) return;
    await project.send("/sync");
    navigation.open((added.find(({ is_new }) => is_new) ?? added[0]).id);
  }

  for (const input of [$("#photo-files"), $("#folder-files")]) {
    input.previousElementSibling.onclick = () => input.click();
    input.onchange = () => {
      add([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
      input.value = "";
    };
  }
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", async (event) => {
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const plain = (file) => ({ path: file.name, file });
    const found = items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : plain(item.getAsFile())));
    if (items.length) add((await Promise.all(found)).flat());
  });
}

function summary(added, others) {
  const known = added.filter(({ is_new }) => !is_new).length;
  const parts = [
    `Added ${counted(added.length - known, "photo")}.`,
    known && `${known} ${known === 1 ? "was" : "were"} here already.`,
    others && `Passed over ${counted(others, "other file")}.`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** A dropped file, or those under a dropped folder that are not hidden. */
async function filesIn(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const [reader, files] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const inner of batch) if (!inner.name.startsWith(".")) files.push(...(await filesIn(inner)));
  }
  return files;
}

const byPath = (a, b) => (a.path > b.path) - (a.path < b.path);
