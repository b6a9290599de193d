// How large the open photo is shown, and where. Points on the screen are (clientX, clientY).

import { clamp } from "./boxes.js";
import { $ } from "./dom.js";

const MARGIN = 18; // screen pixels around the photo, which leave room for tags and handles
const MOST = 32;

export class Zoom extends EventTarget {
  factor = 1;
  #size = [1, 1];
  /** The photo's pixel in the middle of the viewport. */
  #centre = [0, 0];

  constructor() {
    super();
    new ResizeObserver(() => this.#apply()).observe($("#viewport"));
  }

  /** Screen pixels for one of the photo's. */
  get scale() {
    return this.factor * Math.min(...this.#room.map((room, axis) => room / this.#size[axis]));
  }

  get #room() {
    return [$("#viewport").clientWidth - 2 * MARGIN, $("#viewport").clientHeight - 2 * MARGIN];
  }

  get middle() {
    const { x, y, width, height } = $("#viewport").getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }

  pixelAt(point) {
    return this.middle.map((middle, axis) => this.#centre[axis] + (point[axis] - middle) / this.scale);
  }

  fit({ width, height }) {
    [this.#size, this.factor] = [[width, height], 1];
    this.#apply();
  }

  /** The pixel under `point` stays there. */
  by(ratio, point = this.middle) {
    const before = this.pixelAt(point);
    this.factor = clamp(this.factor * ratio, 1, MOST);
    this.pan(this.pixelAt(point).map((after, axis) => (after - before[axis]) * this.scale));
  }

  pan(shift) {
    this.#centre = this.#centre.map((centre, axis) => centre - shift[axis] / this.scale);
    this.#apply();
  }

  /** Pan as little as brings the middle of a box well into view. */
  reveal(box) {
    const offsets = this.#centre.map((centre, axis) => ((box[axis] + box[axis + 2]) / 2 - centre) * this.scale);
    this.pan(offsets.map((offset, axis) => clamp(offset, -this.#room[axis] / 3, this.#room[axis] / 3) - offset));
  }

  #apply() {
    const { scale, factor } = this;
    if (!(scale > 0)) return;
    this.#centre = this.#size.map((side, axis) => clamp(this.#centre[axis], side / 2 / factor, side - side / 2 / factor));
    const [left, top] = this.#centre.map((centre) => `calc(50% - ${centre * scale}px)`);
    const [width, height] = this.#size.map((side) => `${side * scale}px`);
    Object.assign($("#stage").style, { left, top, width, height });
    $("#viewport").classList.toggle("zoomed", factor > 1);
    this.dispatchEvent(new Event("change"));
  }
}
