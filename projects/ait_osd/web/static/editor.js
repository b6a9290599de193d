// The open photo, what is chosen in it, and the corrections that can be made to it.

import * as api from "./api.js";
import { inReadingOrder, isSame, isSuggested } from "./boxes.js";
import { $, mention, tell } from "./dom.js";

const PATIENCE = 900; // milliseconds: if the model learns for longer, the earlier suggestions are there to work on

export class Editor extends EventTarget {
  /** The open photo as it is on show. */
  photo = null;
  /** Whether its suggestions are about to be replaced. Until then they are faded, and no part of any edit. */
  isWaiting = false;
  /** Whether other suggestions than those on show have come. */
  hasNewer = false;
  #project;
  #isPatient = false;
  #timer;
  #selected = null;
  #name = null;

  constructor(project) {
    super();
    this.#project = project;
  }

  /** The name that a new box gets. */
  get name() {
    return this.#project.named(this.#name) ?? this.#project.state.names[0];
  }

  /** The boxes that can be chosen. */
  get boxes() {
    const isReal = (box) => box.kind !== "deleted" && this.#project.named(box.name);
    return this.#stored.filter(isReal);
  }

  get selected() {
    return this.boxes.find((box) => isSame(box, this.#selected));
  }

  get #stored() {
    return (this.photo?.boxes ?? []).filter((box) => !(this.isWaiting && isSuggested(box)));
  }

  /**
   * Take the project's version of a photo. One that has just been opened or edited waits for the search. After that,
   * newer suggestions are kept back while the user points at it or has a box selected.
   */
  show(latest) {
    const [project, shown] = [this.#project, this.photo];
    const isFresh = latest?.id !== shown?.id || latest?.revision !== shown?.revision;
    const isInUse = ($("#viewport").matches(":hover") || this.selected) && !$("dialog[open]");
    const isSettled = !isFresh && !this.isWaiting && shown && ["searched", "outdated"].includes(project.stageOf(shown));
    const isKeptBack = Boolean(isSettled && isInUse);
    const suggestions = ({ boxes }) => JSON.stringify(boxes.filter(isSuggested));
    this.hasNewer = isKeptBack && suggestions(latest) !== suggestions(shown);
    if (isKeptBack) return;
    if (latest?.id !== shown?.id) this.#selected = null;
    if (isFresh) this.#startWaiting();

    const stage = latest && project.stageOf(latest);
    const isOutdated = stage === "outdated" || (stage === "searched" && project.isBehind);
    const isFirstSearch = stage === "unsearched" && (project.state.taught.length > 0 || project.isBehind);
    [this.photo, this.isWaiting] = [latest, isFirstSearch || (isOutdated && this.#isPatient)];
    this.#isPatient &&= this.isWaiting;
  }

  #startWaiting() {
    clearTimeout(this.#timer);
    this.#isPatient = true;
    this.#timer = setTimeout(() => {
      this.#isPatient = false;
      this.dispatchEvent(new Event("change"));
    }, PATIENCE);
  }

  select(box) {
    this.#selected = box;
    this.dispatchEvent(new Event("change"));
  }

  selectNext(step) {
    const boxes = inReadingOrder(this.boxes);
    const index = this.selected ? boxes.indexOf(this.selected) + step : Math.min(step, 0);
    this.select(boxes.at(index % boxes.length));
  }

  chooseName(id) {
    this.#name = id;
    this.dispatchEvent(new Event("change"));
  }

  /** The first box of a name asks for its suggestions here too. Any other leaves the rest as they are. */
  add(corners, name = this.name.id) {
    const box = { name, box: corners, kind: "given" };
    const isFirst = this.photo.status === "open" && !this.#project.state.taught.includes(name);
    this.#selected = null;
    if (isFirst) this.#release([...this.#stored, box]);
    else this.#write([...this.#stored, box]);
    return box;
  }

  async addAt(point) {
    const [{ id }, name] = [this.photo, this.name.id];
    $("#viewport").ariaBusy = true;
    const corners = await api.ask(`/photos/${id}/box`, { name, point }).catch((error) => void mention(error.message));
    $("#viewport").ariaBusy = false;
    if (!corners || this.photo?.id !== id) return;
    const known = this.boxes.find(({ box }) => String(box) === String(corners));
    if (known) this.select(known);
    else this.add(corners, name);
  }

  /** Move, resize or rename a box, which makes it the user's own. */
  change(values, old = this.selected) {
    if (!old || isSame({ ...old, ...values }, old)) return;
    const changed = { ...old, ...(isSuggested(old) && { kind: "given", score: null }), ...values };
    if (old === this.selected) this.#selected = changed;
    this.#write(this.#stored.map((box) => (box === old ? changed : box)));
  }

  remove(old) {
    const marker = old && isSuggested(old) ? { ...old, kind: "deleted" } : [];
    if (old) this.#write(this.#stored.flatMap((box) => (box === old ? marker : box)));
  }

  suggestAgain() {
    if (this.hasNewer) this.photo = null; // so it is opened afresh
    else if (this.photo.status === "open" && this.photo.held) this.#release(this.#stored);
  }

  /** Returns whether it is done now. One that shows nothing definite yet has to wait. */
  finish() {
    const { status, error, held, boxes } = this.photo;
    if (this.isWaiting && (boxes.some(isSuggested) || !boxes.length)) return void mention("Its suggestions are coming.");
    if (error && !held && !boxes.length) return void tell(error);
    if (status !== "done") this.#project.edit(this.photo, { boxes: this.#stored, status: "done", held: true });
    return true;
  }

  reopen() {
    if (this.photo.status !== "open") this.#project.edit(this.photo, { status: "open" });
  }

  removePhoto() {
    const boxes = this.photo.boxes.filter((box) => this.photo.held || !isSuggested(box));
    this.#project.edit(this.photo, { boxes, removed: true });
  }

  #write(boxes) {
    const held = this.photo.held || this.#stored.some(isSuggested);
    this.#project.edit(this.photo, { boxes, held });
  }

  #release(boxes) {
    this.#project.edit(this.photo, { boxes: boxes.filter((box) => !isSuggested(box)), held: false });
  }
}
