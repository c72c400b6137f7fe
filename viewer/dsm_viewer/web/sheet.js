// One scan's points while they are edited: their states, the way back, and their saving.
// A point is { label, state, point }. Its state is one of:
//   empty: not yet dealt with    automatic: from the fit    placed: a person's    missing

class Sheet {
  history = [];
  unsaved = false;
  error = "";
  #saving = null;

  // `version` stands for the file as this page last knew it. `onSave` hears how saving goes.
  constructor(index, opened, onSave) {
    Object.assign(this, opened, { index, onSave, start: opened.version });
    this.refits = opened.canFit && opened.status !== "ok";
    this.chosen = this.#open(-1); // None on a finished scan, so that a stray click moves nothing.
  }

  get current() { return this.points[this.chosen]; }
  get placed() { return this.points.filter(({ state }) => state === "placed"); }
  get isComplete() { return this.points.every(({ state }) => state !== "empty"); }
  get isDoubtful() {
    return this.status === "check" || (this.status === "failed" && this.canFit)
      || Boolean(this.notice && !this.history.length);
  }

  // The next point after `from` that a person has not dealt with, or -1. A failed fit needs
  // points that are far apart, so those come first.
  #open(from) {
    const all = [...this.points.keys()];
    const urgent = this.status === "failed" && this.canFit ? this.first : [];
    const order = [
      ...all.filter((i) => urgent.includes(this.points[i].label)),
      ...all.map((i) => (from + 1 + i) % all.length),
    ];
    return order.find((i) => ["empty", "automatic"].includes(this.points[i].state)) ?? -1;
  }

  advance() {
    this.chosen = this.#open(this.chosen);
  }

  // Change points, as one step to undo. `edit` gives a point's new fields, or nothing.
  change(edit, undoable = true) {
    const { points, chosen, status, reason } = this;
    if (undoable) this.history.push({ points, chosen, status, reason });
    this.points = points.map((each, i) => ({ ...each, ...edit(each, i) }));
    this.save();
  }

  set(index, state, point = null) {
    this.change((_, i) => i === index && { state, point });
  }

  // Back at the start, the file is put back as it was.
  undo() {
    if (!this.history.length) return;
    Object.assign(this, this.history.pop());
    this.save();
  }

  // Fit again from the placed points. The result replaces only what no person has dealt with.
  async refit() {
    const points = (this.fitting = this.placed);
    const asked = ask("refit", { index: this.index, points });
    const fit = await asked.catch((error) => ({ status: "failed", reason: error.message }));
    if (this.fitting === points) this.fitting = null;
    if (JSON.stringify(points) !== JSON.stringify(this.placed)) return null;
    const found = new Map(fit.points?.map(({ label, point }) => [label, point]));
    const isUndoable = !this.history.length;
    this.change(({ label, state }) => ["empty", "automatic"].includes(state)
      && { state: found.has(label) ? "automatic" : "empty", point: found.get(label) ?? null }, isUndoable);
    Object.assign(this, { status: fit.status, reason: fit.reason, view: fit.view ?? this.view });
    return fit;
  }

  // One request is under way at a time, and the last one carries the latest points.
  save() {
    this.unsaved = this.wanted = true;
    this.#saving ??= this.#send().finally(() => {
      this.#saving = null;
      this.onSave(this);
    });
  }

  async #send() {
    try {
      while (this.wanted) {
        this.wanted = false;
        const points = this.points.filter(({ state }) => state !== "empty");
        const { index, version, start } = this;
        const route = this.history.length ? "save" : "restore";
        Object.assign(this, await ask(route, { index, version, start, points }));
      }
      Object.assign(this, { unsaved: false, error: "" });
    } catch (error) {
      this.error = error.message;
    }
  }
}
