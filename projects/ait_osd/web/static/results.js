// The photos, and the server's answers for them. It searches again whenever the work calls for it.

import * as api from "./api.js";
import { tell, whenChanged } from "./dom.js";

const MASKS_WAIT = 2000; // milliseconds: masks are slow, so a quick search goes first

export class Results extends EventTarget {
  images = new Map();
  /** By image: { matches, truncated } or { error }. An answer stays on show until the next one replaces it. */
  answers = new Map();
  /** The images that the current search has reached. */
  reached = new Set();
  /** The open photo's matches with their outlines, once they have come. */
  segmented = null;
  running = false;
  segmenting = false;
  #work;
  #searched = Promise.resolve();
  #controllers = {};

  constructor(work, images) {
    super();
    this.#work = work;
    work.addEventListener("change", () => this.#follow());
    this.add(images);
  }

  add(images) {
    for (const image of images) this.images.set(image.id, image);
    this.#follow();
  }

  get search() {
    return this.#work.search(this.images);
  }

  get open() {
    return this.images.get(this.#work.open) ?? this.images.values().next().value;
  }

  matchesIn(image) {
    return (this.answers.get(image)?.matches ?? []).filter(({ name }) => this.#work.named(name));
  }

  #follow() {
    this.#searchFor(this.search, this.images.size);
    this.#segment(this.search, this.#work.masks && this.open?.id);
    this.#announce();
  }

  #searchFor = whenChanged((search) => {
    const asked = search.examples.length > 0;
    [this.reached, this.running] = [new Set(), true];
    if (!asked) this.answers.clear();
    this.#searched = this.#replace("search", async (signal) => {
      try {
        const body = { ...search, first: this.open?.id };
        for await (const answer of api.lines(asked ? "search" : "prepare", body, signal)) {
          this.reached.add(answer.image);
          if (asked) this.answers.set(answer.image, answer);
          this.#announce();
        }
      } finally {
        if (!signal.aborted) {
          this.running = false;
          for (const image of this.answers.keys()) if (!this.reached.has(image)) this.answers.delete(image);
        }
      }
    });
  });

  #segment = whenChanged((search, image) => {
    [this.segmented, this.segmenting] = [null, Boolean(image) && search.examples.length > 0];
    this.#replace("masks", async (signal) => {
      if (!this.segmenting) return;
      try {
        await Promise.race([this.#searched, new Promise((done) => setTimeout(done, MASKS_WAIT))]);
        const body = { ...search, images: [image], masks: true };
        for await (const answer of api.lines("search", body, signal)) this.segmented = answer.matches;
      } finally {
        if (!signal.aborted) this.segmenting = false;
      }
    });
  });

  /** Run `job`, and drop the one of its kind that is under way. */
  async #replace(kind, job) {
    this.#controllers[kind]?.abort();
    const { signal } = (this.#controllers[kind] = new AbortController());
    await job(signal).catch((error) => signal.aborted || tell(error.message));
    this.#announce();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}
