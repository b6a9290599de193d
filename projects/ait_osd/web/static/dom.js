// Building elements. Text goes in as text: nothing on this page is ever parsed as HTML.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** Lay `node` over a box in a picture of this size. Percentages keep it right at any zoom. */
export function place(node, [x0, y0, x1, y1], { width, height }) {
  const [across, down] = [width, height].map((side) => (pixels) => `${(100 * pixels) / side}%`);
  Object.assign(node.style, { left: across(x0), top: down(y0), width: across(x1 - x0), height: down(y1 - y0) });
  return node;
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
    const isNew = now !== last;
    last = now;
    if (isNew) draw(...values);
  };
}

export const figure = new Intl.NumberFormat("en").format;

export const counted = (number, noun, plural = `${noun}s`) => `${figure(number)} ${number === 1 ? noun : plural}`;

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Show a message until it is closed. No later one replaces it. */
export function tell(text) {
  if ([...$("#messages").children].some((message) => message.firstChild.textContent === text)) return;
  const close = element("button", { onclick: () => message.remove() }, "Close");
  const message = element("div", { role: "alert" }, element("p", {}, text), close);
  $("#messages").append(message);
  return message;
}

/** Show a message that goes away by itself. */
export function mention(text) {
  const message = tell(text);
  setTimeout(() => message?.remove(), 4000);
}

/** Resolves to whether the user chose `action`. */
export function confirmed(question, action) {
  const dialog = $("#confirm");
  [$("#confirm p").textContent, $("#confirm .primary").textContent, dialog.returnValue] = [question, action, ""];
  dialog.showModal();
  return new Promise((done) => (dialog.onclose = () => done(dialog.returnValue === "yes")));
}
