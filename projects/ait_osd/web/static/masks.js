// The masks of the open photo's boxes.

import * as api from "./api.js";
import { isObject } from "./boxes.js";
import { $, coloured, pause, shape, tell, whenChanged } from "./dom.js";

const QUIET = 400; // milliseconds without an edit: masks are slow, and would hold up the suggestions

export function masks({ project, editor }) {
  let asking = new AbortController();

  const show = whenChanged(async (image, boxes) => {
    asking.abort();
    const { signal } = (asking = new AbortController());
    $("#outlines").replaceChildren();
    if (!boxes.length) return;
    $("#outlines").setAttribute("viewBox", `-0.5 -0.5 ${editor.photo.width} ${editor.photo.height}`);
    try {
      await pause(QUIET);
      const outlines = await api.ask(`/photos/${image}/outlines`, boxes, signal);
      const path = (rings) => shape("path", { d: rings.map((ring) => `M${ring}Z`).join("") });
      const colours = boxes.map(({ name }) => project.named(name).colour);
      $("#outlines").replaceChildren(...outlines.map((rings, index) => coloured(path(rings), colours[index])));
    } catch (error) {
      if (!signal.aborted) tell(error.message);
    }
  });

  return () => {
    const boxes = project.state.masks && !editor.isWaiting ? editor.boxes.filter(isObject) : [];
    show(editor.photo?.id, boxes.map(({ name, box }) => ({ name, box })));
  };
}
