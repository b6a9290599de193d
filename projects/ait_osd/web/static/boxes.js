// Small things about boxes. Each is { name, box: [x0, y0, x1, y1], kind, score }, as web/project/records.py has it.

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);

export const isObject = ({ kind }) => kind === "given" || kind === "suggested";

export const isSuggested = ({ kind }) => kind === "suggested";

export const isSame = (a, b) => a.name === b?.name && a.kind === b.kind && String(a.box) === String(b.box);

/** Between two corners in any order: within the photo, at least a pixel wide and high, and without needless digits. */
export function spanned([xa, ya, xb, yb], { width, height }) {
  const span = (a, b, side) => {
    const [start, stop] = [Math.min(a, b), Math.max(a, b)].map((value) => clamp(Math.round(value * 100) / 100, 0, side));
    const whole = Math.min(Math.floor(start), side - 1);
    return stop - start >= 1 ? [start, stop] : [whole, whole + 1];
  };
  const [[x0, x1], [y0, y1]] = [span(xa, xb, width), span(ya, yb, height)];
  return [x0, y0, x1, y1];
}

/** As far as the photo's edges allow. */
export function moved([x0, y0, x1, y1], [dx, dy], photo) {
  [dx, dy] = [clamp(dx, -x0, photo.width - x1), clamp(dy, -y0, photo.height - y1)];
  return spanned([x0 + dx, y0 + dy, x1 + dx, y1 + dy], photo);
}

/** `edges` names those that move, by the compass: "nw" is the top left corner. */
export function resized(box, edges, [dx, dy], photo) {
  const shifted = [..."wnes"].map((edge, index) => box[index] + (edges.includes(edge) ? [dx, dy][index % 2] : 0));
  return spanned(shifted, photo);
}

/** Row by row, as one reads. */
export function inReadingOrder(boxes) {
  const heights = boxes.map(({ box }) => box[3] - box[1]).sort((a, b) => a - b);
  const row = ({ box }) => Math.floor((box[1] + box[3]) / 2 / heights[heights.length >> 1]);
  return boxes.toSorted((a, b) => row(a) - row(b) || a.box[0] - b.box[0]);
}
