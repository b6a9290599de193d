// What the user has done: names, examples and settings. The browser stores it, for each folder.

const FORMAT_VERSION = 1;
const UNDO_STEPS = 50;
const COLOURS = ["#00c7be", "#ffcc00", "#ff7ad9", "#5e9eff", "#ff9500", "#34e059", "#bf8cff", "#c6f000", "#ff6b61"];

export class Work extends EventTarget {
  /** Each is { name, colour, examples: [{ image, box, negative }] }. */
  names = [{ name: "object", colour: COLOURS[0], examples: [] }];
  past = [];
  future = [];
  threshold = null;
  masks = false;
  /** The index of the name that a new box belongs to, and the id of the photo on show. */
  active = 0;
  open = null;
  #key;

  constructor(folder) {
    super();
    this.#key = `ait-osd/${FORMAT_VERSION}/${folder?.id ?? ""}`;
    Object.assign(this, JSON.parse(localStorage.getItem(this.#key)));
    // Tabs on one folder follow each other, so that none overwrites what another has added.
    addEventListener("storage", ({ key, newValue }) => {
      if (key === this.#key && newValue) this.#take({ ...JSON.parse(newValue), open: this.open });
    });
  }

  set(values) {
    this.#take(values);
    const { names, past, future, threshold, masks, active, open } = this;
    const store = (history) =>
      localStorage.setItem(this.#key, JSON.stringify({ names, threshold, masks, active, open, ...history }));
    try {
      store({ past, future });
    } catch {
      store({}); // storage is nearly full, and the examples matter more than their history
    }
  }

  undo() {
    const { past, future, names } = this;
    if (past.length) this.set({ names: past.at(-1), past: past.slice(0, -1), future: [...future, names] });
  }

  redo() {
    const { past, future, names } = this;
    if (future.length) this.set({ names: future.at(-1), past: [...past, names], future: future.slice(0, -1) });
  }

  addName() {
    let number = this.names.length + 1;
    while (this.named(`object ${number}`)) number++;
    const unused = COLOURS.find((colour) => this.names.every((entry) => entry.colour !== colour));
    const colour = unused ?? `hsl(${(number * 137) % 360} 90% 68%)`;
    this.#edit((names) => names.push({ name: `object ${number}`, colour, examples: [] }));
    this.set({ active: this.names.length - 1 });
  }

  rename(index, name) {
    this.#edit((names) => (names[index].name = name));
  }

  removeName(index) {
    this.#edit((names) => (names.length > 1 ? names.splice(index, 1) : (names[0].examples = [])));
  }

  addExample(name, image, box, negative = false) {
    this.#edit((names) => names.find((entry) => entry.name === name).examples.push({ image, box, negative }));
  }

  removeExample(name, index) {
    this.#edit((names) => names.find((entry) => entry.name === name).examples.splice(index, 1));
  }

  named(name) {
    return this.names.find((entry) => entry.name === name);
  }

  /** The body of a search. It leaves out examples whose photo is gone, and names that have no positive one. */
  search(images) {
    const examples = this.names.flatMap(({ name, examples }) => {
      const usable = examples.filter(({ image }) => images.has(image));
      return usable.some(({ negative }) => !negative) ? usable.map((example) => ({ name, ...example })) : [];
    });
    return { examples, threshold: this.threshold };
  }

  #edit(change) {
    const names = structuredClone(this.names);
    change(names);
    this.set({ names, past: [...this.past, this.names].slice(-UNDO_STEPS), future: [] });
  }

  #take(values) {
    Object.assign(this, values);
    this.active = Math.min(this.active, this.names.length - 1);
    this.dispatchEvent(new Event("change"));
  }
}
