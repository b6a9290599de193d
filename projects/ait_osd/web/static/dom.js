// Building elements. Text goes in as text: nothing on this page is ever parsed as HTML.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Lay `box` over a picture of `image`. Percentages keep it right at any size. */
export function place(box, [x0, y0, x1, y1], { width, height }, colour) {
  const [across, down] = [width, height].map((side) => (pixels) => `${(100 * pixels) / side}%`);
  Object.assign(box.style, { left: across(x0), top: down(y0), width: across(x1 - x0), height: down(y1 - y0) });
  return coloured(box, colour);
}

export function coloured(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

/** Give `parent` these children. Those that are in place are left alone, and so keep focus and clicks. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** A function that calls `draw` only if its arguments differ from those of the last call. */
export function whenChanged(draw) {
  let last;
  return (...values) => {
    const now = JSON.stringify(values);
    if (now !== last) draw(...values);
    last = now;
  };
}

export const counted = (number, noun, plural = `${noun}s`) => `${number} ${number === 1 ? noun : plural}`;

export function tell(message) {
  $("#message p").textContent = message;
  $("#message").hidden = !message;
}
