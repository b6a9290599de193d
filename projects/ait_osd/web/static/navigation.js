// Which photo is open. The address keeps it over a reload.

import * as api from "./api.js";
import { mention, whenChanged } from "./dom.js";

export class Navigation extends EventTarget {
  /** The photos as the gallery lists them. */
  order = [];
  #project;
  #id = location.hash.slice(1);
  #passed = new Set();

  constructor(project) {
    super();
    this.#project = project;
  }

  get photo() {
    let photo = this.#project.all.get(this.#id);
    if (!photo || photo.removed) photo = this.#mostUseful() ?? this.#project.photos[0];
    if (!photo?.status) return null; // the feed has not come to it yet
    this.#id = photo.id;
    this.#announce(photo.id, Boolean(this.#project.failure));
    return photo;
  }

  open(id) {
    this.#id = id;
    this.dispatchEvent(new Event("change"));
  }

  step(by) {
    const next = this.order[this.order.findIndex(({ id }) => id === this.#id) + by];
    if (next) this.open(next.id);
  }

  /** One that is passed over comes again after all the others. */
  openMostUseful() {
    this.#passed.add(this.#id);
    if (!this.#mostUseful()) this.#passed = new Set([this.#id]);
    const next = this.#mostUseful();
    if (next) this.open(next.id);
    else mention("No other photo is left to do.");
  }

  #mostUseful() {
    const left = this.#project.photos.filter(({ id, status }) => status === "open" && !this.#passed.has(id));
    const worth = ({ error, usefulness }) => (error ? -1 : usefulness);
    return left.reduce((best, photo) => (worth(photo) > worth(best) ? photo : best), left[0]);
  }

  /** The server searches the open photo first. If it does not hear of this, the photo only waits its turn. */
  #announce = whenChanged((id) => {
    history.replaceState(null, "", `#${id}`);
    api.post(`/photos/${id}/first`).catch(() => {});
  });
}
