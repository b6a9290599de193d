// A square picture of one box and a little around it, cut from a preview that the photo's other crops share.

import { pictureUrl } from "./api.js";
import { element, place } from "./dom.js";

const SIDES = [512, 1024, 2048, 4096];
const CONTEXT = 1.25;

/** `pixels` is about how large it will be shown. */
export function crop(photo, [x0, y0, x1, y1], pixels) {
  const side = Math.max(x1 - x0, y1 - y0) * CONTEXT;
  const [left, top, square] = [(x0 + x1 - side) / 2, (y0 + y1 - side) / 2, { width: side, height: side }];
  const sharp = SIDES.find((each) => (each * side) / Math.max(photo.width, photo.height) >= pixels) ?? SIDES.at(-1);
  const picture = element("img", { loading: "lazy", alt: "", draggable: false, src: pictureUrl(photo, sharp) });
  place(picture, [-left, -top, photo.width - left, photo.height - top], square);
  const outline = place(element("i"), [x0 - left, y0 - top, x1 - left, y1 - top], square);
  return element("div", { className: "crop" }, picture, outline);
}
