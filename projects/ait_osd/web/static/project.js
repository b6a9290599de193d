// The server's project, as its feed tells it, with this tab's changes laid over it until the feed has them too.

import * as api from "./api.js";
import { pause, tell } from "./dom.js";

const RETRY = 1000; // milliseconds

export const newId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");

export class Project extends EventTarget {
  /** All that web/project/feed.py sends besides the photos. */
  state = null;
  /** By id, in the folder's order: each with its labels, and the `round` of the search that last reached it. */
  all = new Map();
  /** Those of them that are not removed, and that the feed has come to. */
  photos = [];
  /** Why the feed is cut, if it is. */
  failure = null;
  #fed = {};
  #fedPhotos = new Map();
  #version = -1;
  #changes = [];
  #sent = Promise.resolve();

  /** Whether the feed has yet to bring a change that was made here. */
  get isBehind() {
    return this.#changes.length > 0;
  }

  get isSaved() {
    return this.#changes.every(({ version }) => version < Infinity);
  }

  named(id) {
    return this.state.names.find((entry) => entry.id === id);
  }

  /** One of "done", "accepted", "held", "failed", "unsearched", "outdated" and "searched". */
  stageOf({ status, held, error, round }) {
    if (status !== "open") return status;
    if (held) return "held";
    if (error) return "failed";
    return round === null ? "unsearched" : round === this.state.round ? "searched" : "outdated";
  }

  /** Follow the feed for good. A hidden tab lets go of it, since a browser has few connections for each server. */
  async follow() {
    let reading;
    document.addEventListener("visibilitychange", () => document.hidden && reading.abort());
    for (;;) {
      reading = new AbortController();
      try {
        const response = await api.get("", reading.signal);
        [this.failure, this.#version] = [null, -1];
        for (const change of this.#changes) if (change.version < Infinity) change.version = 0; // it may have restarted
        for await (const line of api.lines(response)) this.#take(line);
        throw new api.Unreachable();
      } catch (error) {
        if (!reading.signal.aborted) this.failure = error instanceof TypeError ? new api.Unreachable() : error;
      }
      this.#update();
      do await pause(this.failure ? RETRY : 100);
      while (document.hidden);
    }
  }

  /** Replace these of a photo's labels. */
  edit(photo, values) {
    const { boxes, status, held, removed } = { ...photo, ...values };
    const labels = { boxes, status, held, removed, revision: newId() };
    return this.send(`/photos/${photo.id}`, { ...labels, base: photo.revision }, { photo: photo.id, labels });
  }

  /**
   * Changes go out in order, and again until the server answers, unless they may be made only `once`. Meanwhile the
   * `labels` of their `photo`, or their `state`, are on show. Resolves to the result when the feed has caught up.
   */
  send(path, body, { once, ...shown } = {}) {
    return new Promise((resolve) => {
      const change = { ...shown, version: Infinity, resolve };
      this.#changes.push(change);
      this.#sent = this.#sent.then(async () => {
        while (change.version === Infinity) {
          try {
            Object.assign(change, await api.ask(path, body));
          } catch (error) {
            const isFinal = once || !(error instanceof api.Unreachable);
            if (isFinal) tell(error.message);
            if (isFinal) change.version = -1;
            else await pause(RETRY);
          }
        }
        this.#update();
      });
      this.#update();
    });
  }

  /** Resolves when the server has every change made so far. */
  saved() {
    return this.#sent;
  }

  #take({ listing, photos, version, ...state }) {
    const known = this.#fedPhotos;
    if (listing) this.#fedPhotos = new Map(listing.map((photo) => [photo.id, { ...known.get(photo.id), ...photo }]));
    for (const photo of photos) this.#fedPhotos.set(photo.id, { ...this.#fedPhotos.get(photo.id), ...photo });
    Object.assign(this.#fed, state);
    this.#version = version ?? this.#version;
    this.#update();
  }

  #update() {
    const arrived = this.#changes.filter(({ version }) => version <= this.#version);
    this.#changes = this.#changes.filter((change) => !arrived.includes(change));
    if (this.#fed.names) this.state = Object.assign({}, this.#fed, ...this.#changes.map(({ state }) => state));
    this.all = new Map(this.#fedPhotos);
    for (const { photo, labels } of this.#changes) {
      if (this.all.has(photo)) this.all.set(photo, { ...this.all.get(photo), ...labels });
    }
    this.photos = [...this.all.values()].filter(({ status, removed }) => status && !removed);
    this.dispatchEvent(new Event("change"));
    for (const { resolve, result } of arrived) resolve(result);
  }
}
