// A grid of one name's suggestions, least certain first, in which many can be rejected at once.

import { isSuggested } from "./boxes.js";
import { crop } from "./crop.js";
import { $, coloured, counted, element, mention } from "./dom.js";

const PAGE = 120;

/** The grid stays as it was when it opened, whatever the search finds meanwhile. */
export function review(project, { id, name, colour }) {
  const grid = coloured($("#crops"), colour);
  const items = project.photos
    .filter(({ status }) => status === "open")
    .flatMap((photo) => photo.boxes.filter((box) => box.name === id && isSuggested(box)).map((box) => ({ photo, ...box })))
    .sort((a, b) => a.score - b.score);
  if (!items.length) return mention(`No suggestion of “${name}” is left to review.`);
  const marked = new Set();
  let anchor = 0;

  /** With Shift, all from the last one that was marked. */
  function mark(index, isRange) {
    const wanted = isRange || !marked.has(index);
    const [first, last] = isRange ? [Math.min(anchor, index), Math.max(anchor, index)] : [index, index];
    for (let each = first; each <= last; each++) {
      marked[wanted ? "add" : "delete"](each);
      grid.children[each].ariaPressed = wanted;
    }
    anchor = index;
    showCount();
  }

  function showCount() {
    $("#reject").textContent = `Reject ${marked.size || ""}`.trim();
    $("#reject").disabled = !marked.size;
  }

  function showMore() {
    const start = grid.children.length;
    const cell = ({ photo, box, score }, index) => {
      const properties = { title: photo.name, ariaPressed: false, tabIndex: start + index ? -1 : 0 };
      const button = element("button", properties, crop(photo, box, 140), element("span", {}, score.toFixed(2)));
      button.onclick = ({ shiftKey }) => mark(start + index, shiftKey);
      return button;
    };
    grid.append(...items.slice(start, start + PAGE).map(cell));
  }

  grid.onscroll = () => grid.scrollTop + 2 * grid.clientHeight > grid.scrollHeight && showMore();
  grid.onkeydown = (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    const index = [...grid.children].indexOf(event.target);
    if (event.key === "Enter") $("#reject").click();
    else if (!step) return;
    event.preventDefault();
    const next = grid.children[index + step];
    next?.focus();
    if (!next || !event.shiftKey) return;
    anchor = index;
    mark(index + step, true);
  };
  $("#reject").onclick = () => {
    const rejection = (index) => ({ image: items[index].photo.id, name: id, box: items[index].box });
    project.send("/reject", [...marked].map(rejection));
    $("#review").close();
  };

  $("#review h2").textContent = `${counted(items.length, "suggestion")} of “${name}”`;
  grid.replaceChildren();
  showMore();
  showCount();
  $("#review").showModal();
  grid.firstChild.focus();
  if (grid.scrollHeight <= grid.clientHeight) showMore();
}
