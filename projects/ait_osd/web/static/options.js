// The threshold and the switch for masks.

import { $, whenChanged } from "./dom.js";

export function options({ project, editor }) {
  const slider = $("#threshold");
  const set = (state) => project.send("/options", state, { state });
  const setThreshold = (threshold) => {
    set({ threshold });
    if (editor.photo?.held) editor.suggestAgain();
  };
  slider.oninput = () => ($("#threshold-value").value = slider.valueAsNumber.toFixed(2));
  slider.onchange = () => setThreshold(slider.valueAsNumber);
  $("#automatic").onclick = () => setThreshold(null);
  $("#masks").onchange = () => set({ masks: $("#masks").checked });

  const showThreshold = whenChanged((threshold) => {
    slider.value = threshold ?? 0.5;
    $("#threshold-value").value = threshold?.toFixed(2) ?? "auto";
    $("#automatic").disabled = threshold === null;
  });
  return () => {
    showThreshold(project.state.threshold);
    $("#masks").checked = project.state.masks;
  };
}
