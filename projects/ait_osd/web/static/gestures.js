// The mouse and fingers on the open photo.

import { moved, resized, spanned } from "./boxes.js";
import { $, coloured, place } from "./dom.js";

const SHORTEST_DRAG = 5; // screen pixels
const WHEEL_LINE = 30; // screen pixels, where a browser counts lines

const pointOf = ({ clientX, clientY }) => [clientX, clientY];
const minus = (a, b) => a.map((value, axis) => value - b[axis]);

export function enableGestures({ editor, zoom }) {
  const [viewport, pointers] = [$("#viewport"), new Map()];
  let gesture = null;
  let isSpaceDown = false;

  /** A gesture has `move(point, lastPoint)` and `end()` for a drag, and may have `click()`. */
  function begin(event) {
    const { photo, selected } = editor;
    const [start, edges] = [zoom.pixelAt(pointOf(event)), event.target.dataset.edges];
    const shift = (point) => minus(zoom.pixelAt(point), start).map(Math.round);
    const change = (box) => editor.change({ box });
    if (event.button !== 0 || isSpaceDown) return panning();
    if (edges) return dragging((point) => resized(selected.box, edges, shift(point), photo), change);

    const target = event.target.closest(".box")?.item;
    const isOnPhoto = event.target.closest("#stage");
    const click = () => (target || selected ? editor.select(target) : isOnPhoto && editor.addAt(start));
    if (event.target.closest(".selected")) {
      return { click, ...dragging((point) => moved(selected.box, shift(point), photo), change) };
    }
    if (event.pointerType === "touch" && $("#draw").ariaPressed !== "true") return { click, ...panning() };
    const drawn = (point) => spanned([...start, ...zoom.pixelAt(point)].map(Math.round), photo);
    const isWide = ([x0, y0, x1, y1]) => Math.min(x1 - x0, y1 - y0) * zoom.scale >= SHORTEST_DRAG && x1 - x0 > 1 && y1 - y0 > 1;
    return { click, ...dragging(drawn, (box) => isWide(box) && editor.add(box)) };
  }

  const panning = () => ({ move: (point, last) => zoom.pan(minus(point, last)), end() {} });

  function dragging(boxAt, keep) {
    let box;
    return {
      move(point) {
        box = boxAt(point);
        coloured(place($("#draft"), box, editor.photo), editor.name.colour).hidden = false;
      },
      end: () => keep(box),
    };
  }

  function pinch(point, last, other) {
    const distance = (from) => Math.hypot(...minus(from, other)) || 1;
    zoom.by(distance(point) / distance(last), [(last[0] + other[0]) / 2, (last[1] + other[1]) / 2]);
    zoom.pan(minus(point, last).map((value) => value / 2));
  }

  function stop() {
    [gesture, $("#draft").hidden] = [null, true];
  }

  viewport.onpointerdown = (event) => {
    stop();
    if (!editor.photo) return;
    viewport.focus({ preventScroll: true });
    pointers.set(event.pointerId, pointOf(event));
    if (pointers.size === 1) gesture = { ...begin(event), from: pointOf(event), photo: editor.photo.id };
    viewport.setPointerCapture(event.pointerId);
  };
  viewport.onpointermove = (event) => {
    const [point, last] = [pointOf(event), pointers.get(event.pointerId)];
    if (!last || (gesture && !gesture.isDrag && Math.hypot(...minus(point, gesture.from)) < SHORTEST_DRAG)) return;
    pointers.set(event.pointerId, point);
    const other = [...pointers.values()].find((each) => each !== point);
    if (other) pinch(point, last, other);
    else if (gesture) Object.assign(gesture, { isDrag: true }).move(point, last);
  };
  viewport.onpointerup = viewport.onpointercancel = (event) => {
    const ended = event.type === "pointerup" && gesture?.photo === editor.photo?.id && gesture;
    pointers.delete(event.pointerId);
    stop();
    if (ended) (ended.isDrag ? ended.end : ended.click)?.();
  };
  viewport.oncontextmenu = (event) => event.preventDefault();

  const wheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? WHEEL_LINE : 1);
    zoom.by(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), pointOf(event)); // a touchpad's pinch comes with Ctrl
  };
  viewport.addEventListener("wheel", wheel, { passive: false });
  for (const type of ["keydown", "keyup", "blur"]) {
    viewport.addEventListener(type, (event) => {
      if (event.key === "Escape") stop();
      if (event.key === " ") event.preventDefault();
      if (event.key === " " || type === "blur") isSpaceDown = type === "keydown";
    });
  }
}
