// Work that this browser stored before there were projects. The server takes each piece once, and it stays here too.

const PREFIX = "ait-osd/1/";
const MOST_CHARACTERS = 300_000; // which stays within the server's limit on JSON

export async function takeOver({ project, editor, navigation }) {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
    const work = { past: [], future: [], ...stored(key), folder: key.slice(PREFIX.length) };
    if (!work.names) continue;
    while (JSON.stringify(work).length > MOST_CHARACTERS && (work.past.shift() || work.future.shift()));
    if (!(await project.send("/browser-work", work))) continue;
    editor.chooseName(project.state.names.find(({ name }) => name === work.names[work.active]?.name)?.id);
    if (project.all.has(work.open)) navigation.open(work.open);
  }
}

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // a damaged entry must not keep the others out
  }
}
