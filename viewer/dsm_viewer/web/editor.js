// The screen of the landmark editor.

const STATE_WORDS = { empty: "To do", automatic: "Automatic", placed: "Placed", missing: "Missing" };
const STATE_COLOURS = { automatic: [232, 140, 0], placed: PALETTE.landmark };
const GRAB_PIXELS = 8;
const FIT_WAIT_MS = 400; // A fit this quick arrives with its scan, which then opens upright.

class Editor {
  sheets = new Map(); // Those that were edited, by index.
  doubted = new Set(); // The indices of those that opened with a warning.
  sheet = null;
  dragged = null;
  guide = new Guide();
  itemOf = remembering("item");

  constructor(contents) {
    Object.assign(this, contents);
    this.noun = this.images ? "image" : "scan";
    this.fewest = this.images ? 2 : 3; // Landmarks that a fit needs.
    this.list = new List({
      noun: this.images ? "an image" : "a scan",
      badges: (index) => this.#badge(index),
      onChoose: (index) => this.#open(index),
    });
    this.#layOut();
    const { stage } = this;
    stage.onTap = (x, y) => this.#tap(x, y);
    stage.onGrab = (x, y) => this.#grab(x, y);
    stage.onHover = (x, y) => stage.host.classList.toggle("grabbing", this.#dotAt(x, y) >= 0);
    stage.decorate = (pen) => this.#decorate(pen);
    const stepPoint = (by) => () =>
      this.sheet && this.#choose(clamp(this.sheet.chosen + by, 0, this.sheet.points.length - 1));
    onKeys({
      arrowleft: () => this.list.step(-1), arrowright: () => this.list.step(1),
      arrowup: stepPoint(-1), arrowdown: stepPoint(1), escape: () => this.sheet && this.#choose(-1),
      enter: () => this.#keep(), m: () => this.#markMissing(), n: () => this.#finish(),
      "ctrl+z": () => this.#undo(),
    });
    addEventListener("beforeunload", (event) => {
      if ([...this.sheets.values()].some(({ unsaved }) => unsaved)) event.preventDefault();
    });
    frame.name("Landmarks", this.title);
    this.list.fill(this.names);
    this.#start();
  }

  // Open the first that can be read, preferring one that has no landmark file.
  async #start() {
    const order = [...this.names.keys()].sort((a, b) => this.saved[a] - this.saved[b]);
    for (const index of order) {
      const item = await this.itemOf(index).catch(() => null);
      if (this.ticket) return; // The user has chosen meanwhile.
      if (item) return this.list.choose(index);
    }
    this.list.choose(order[0]);
  }

  #layOut() {
    const host = element("div.stage.aiming");
    const stage = (this.stage = this.images ? new Photo(host) : new Stage(host));
    this.cover = element("p.cover", "Loading…");
    host.append(this.cover);
    this.actions = {
      keep: button("Looks right", () => this.#keep(), { key: "↵" }),
      missing: button("Missing", () => this.#markMissing(),
        { key: "M", title: `This ${this.noun} does not show the point` }),
      undo: button("Undo", () => this.#undo(), { title: "Ctrl+Z" }),
      refit: button("Refit", () => this.#refit(),
        { title: "Find the automatic points again, from those that you placed" }),
      rotate: button("Rotate", () => stage.spin(2, -Math.PI / 2), { title: "A quarter turn" }),
      finish: button("", () => this.#finish(), { kind: "primary" }),
    };
    this.texture = checkbox("Texture", true, () => this.#update());
    const { keep, missing, undo, refit, rotate, finish } = this.actions;
    const views = this.images ? button("Whole image", () => stage.look()) : viewButtons(stage);
    const hint = this.images ? "Drag to move · Scroll to zoom" : DRAG_HINT;
    [this.heading, this.meaning] = [element("h2.point"), element("p.meaning")];
    [this.message, this.rows] = [element("p.message", { role: "status" }), element("div.scroll")];
    this.centre = element("div.centre",
      element("div.toolbar", views, element("div.buttons", this.texture, rotate, refit, undo)),
      this.message, host,
      element("p.footer", `Click to place · Drag a dot to correct it · ${hint}`));
    frame.main.append(
      element("aside.left.narrow", this.list.search, this.list.node), this.centre,
      element("aside.right", element("section.prompt", this.heading, this.meaning, this.guide.node,
        element("div.buttons.even", keep, missing)), element("section.grows", this.rows), finish));
    this.#update();
  }

  #badge(index) {
    const sheet = this.sheets.get(index);
    if (sheet?.error) return badge("failed", "Not saved");
    if (sheet?.history.length && !sheet.isComplete) return badge("check", "Begun");
    if (!this.saved[index]) return false;
    if (sheet ? sheet.isDoubtful : this.doubted.has(index)) return badge("check", "Check");
    return sheet?.history.length ? badge("accepted", "Saved") : badge("none", "Has file");
  }

  // The points of a scan: as edited here, or from its file and its fit.
  async #sheetOf(index) {
    return this.sheets.get(index)
      ?? new Sheet(index, await ask("points", { index }), (sheet) => this.#saved(sheet));
  }

  async #open(index) {
    const ticket = (this.ticket = {});
    const { stage } = this;
    if (this.images && this.sheet) this.guide.remember(stage.picture, this.sheet.points);
    [this.sheet, this.centre.ariaBusy] = [null, "true"];
    this.#update();
    try {
      const item = await this.itemOf(index);
      if (ticket !== this.ticket) return;
      // The first fit has much to load, so the first picture does not wait for it.
      const coming = this.guiding && this.#sheetOf(index);
      const pause = new Promise((resume) => setTimeout(resume, FIT_WAIT_MS));
      const early = await Promise.race([coming?.catch(() => {}), pause]);
      const picture = this.images && await decoded(item);
      if (ticket !== this.ticket) return;
      if (picture) stage.setPicture(picture);
      else {
        this.surface = new Surface(item.surface);
        stage.setView(early?.view ?? item.view);
        stage.look();
      }
      [stage.touched, this.cover.hidden, this.centre.ariaBusy] = [false, true, "false"];
      this.#update();
      await new Promise((resume) => requestAnimationFrame(resume));
      const sheet = await (coming ?? this.#sheetOf(index));
      if (ticket !== this.ticket) return;
      if (sheet.view) stage.setView(sheet.view, stage.touched);
      this.sheet = sheet;
      if (sheet.isDoubtful) this.doubted.add(index);
      this.guide.learn(sheet.places);
      this.#update();
      await this.#prepare(this.list.beside(1));
    } catch (error) {
      if (ticket !== this.ticket) return;
      Object.assign(this.cover, { hidden: false, textContent: error.message });
      this.centre.ariaBusy = "false";
      this.#update();
    }
  }

  // Get the guide, and have the next scan read and fitted, while the user works on this one.
  async #prepare(next) {
    this.guiding ??= ask("guide").then(async (guide) => {
      if (guide.surface) this.guide.fill(guide);
      if (guide.example) this.guide.remember(await decoded(guide.example), guide.example.points);
      this.#update();
    }).catch((error) => frame.warn(`There is no guide. ${error.message}`));
    await this.guiding;
    if (next !== undefined) await Promise.allSettled([this.itemOf(next), this.#sheetOf(next)]);
  }

  #saved(sheet) {
    if (!sheet.error) this.saved[sheet.index] = sheet.exists;
    this.guide.learn(sheet.places);
    const failed = [...this.sheets.values()].filter(({ error }) => error);
    frame.warn(failed[0] && `${this.names[failed[0].index]} is not saved. ${failed[0].error}`,
      button("Try again", () => failed.forEach((each) => each.save())));
    this.#update();
  }

  #edit(act) {
    if (!this.sheet) return;
    this.sheets.set(this.sheet.index, this.sheet);
    act(this.sheet);
    this.#update();
  }

  #choose(index) {
    this.sheet.chosen = index;
    this.#update();
  }

  #place(index, point) {
    this.#edit((sheet) => {
      sheet.set(index, "placed", this.images ? point.slice(0, 2) : point);
      sheet.chosen = index;
      sheet.advance();
      if (sheet.refits && sheet.placed.length >= this.fewest) this.#refit();
    });
  }

  #keep() {
    if (!this.sheet?.current?.point) return;
    this.#edit((sheet) => {
      if (sheet.current.state !== "placed") sheet.set(sheet.chosen, "placed", sheet.current.point);
      sheet.advance();
    });
  }

  #markMissing() {
    if (!this.sheet?.current) return;
    this.#edit((sheet) => {
      sheet.set(sheet.chosen, "missing");
      sheet.advance();
    });
  }

  #undo() { this.#edit((sheet) => sheet.undo()); }

  // Accept the automatic points as they are, and go on.
  #finish() {
    this.#edit((sheet) => {
      if (!sheet.points.some(({ state }) => state === "automatic")) return;
      sheet.change(({ state }) => state === "automatic" && { state: "placed" });
      sheet.chosen = -1;
    });
    if (this.sheet || !this.cover.hidden) this.list.step(1);
  }

  async #refit() {
    const { sheet } = this;
    this.sheets.set(sheet.index, sheet);
    const fitting = sheet.refit();
    this.#update();
    const fit = await fitting;
    if (fit?.view && sheet === this.sheet) this.stage.setView(fit.view, true);
    if (fit && !sheet.current) sheet.advance();
    this.#update();
  }

  #dots() {
    return (this.sheet?.points ?? []).flatMap(({ label, state, point }, index) => {
      const at = this.dragged?.index === index ? this.dragged.point : point;
      if (!at) return [];
      return { index, label, point: [at[0], at[1], at[2] ?? 0], colour: STATE_COLOURS[state], size: 12 };
    });
  }

  #dotAt(x, y) {
    const gap = ({ point }) => Math.hypot(...minus([x, y], this.stage.project(point)));
    const near = this.#dots().filter((dot) => gap(dot) < GRAB_PIXELS && this.stage.sees(dot.point));
    return near.sort((a, b) => gap(a) - gap(b))[0]?.index ?? -1;
  }

  // A click on another dot chooses it, unless the chosen point is still waiting for a place.
  #tap(x, y) {
    const { sheet } = this;
    if (!sheet) return;
    const [dot, hit] = [this.#dotAt(x, y), this.stage.pick(x, y)];
    if (dot >= 0 && dot !== sheet.chosen && sheet.current?.state !== "empty") this.#choose(dot);
    else if (hit && sheet.current) this.#place(sheet.chosen, hit.point);
  }

  #grab(x, y) {
    const [index, { sheet }] = [this.#dotAt(x, y), this];
    if (index < 0) return null;
    return {
      move: (...to) => {
        const hit = sheet === this.sheet && this.stage.pick(...to);
        if (!hit) return;
        this.dragged = { index, point: hit.point };
        this.#choose(index);
      },
      end: () => {
        const { dragged } = this;
        this.dragged = null;
        if (dragged && sheet === this.sheet) this.#place(index, dragged.point);
      },
    };
  }

  #decorate(pen) {
    const dot = this.#dots().find(({ index }) => index === this.sheet.chosen);
    if (!dot) return;
    const [x, y] = this.stage.project(dot.point);
    circle(pen, x, y, 11, null, `rgb(${CHOSEN_COLOUR})`, 2);
  }

  // What to do now, and its tone.
  #advice() {
    const { sheet, noun } = this;
    if (!sheet) return [this.cover.hidden ? "Looking for the points…" : "", "none"];
    if (sheet.fitting) return ["Fitting again from your points…", "none"];
    const has = (wanted) => sheet.points.some(({ state }) => state === wanted);
    const due = this.fewest - sheet.placed.length;
    const notice = (text) => [sheet.notice, text].filter(Boolean).join(" ");
    if (sheet.status === "failed" && sheet.canFit && has("empty")) {
      return [notice(due > 0
        ? `The automatic fit failed. Place ${due} more ${due > 1 ? "points" : "point"}, and it will try again.`
        : "The fit still fails. Check your points, left and right too, or place more."), "failed"];
    }
    if (sheet.status === "failed" && sheet.canFit) {
      return [notice("The fit fails with these points. Check every dot, left and right too."), "failed"];
    }
    if (sheet.status === "check") return [notice(`Check every dot: ${sheet.reason}.`), "check"];
    const text = has("automatic") ? "Orange dots are from the automatic fit. Drag any that are wrong."
      : has("empty") ? `Click each point on the ${noun}, as it is named on the right.`
        : "Every point is dealt with. Drag a dot to correct it.";
    return [notice(text), sheet.notice ? "check" : "none"];
  }

  #update() {
    const { sheet, actions, stage } = this;
    const current = sheet?.current;
    this.texture.hidden = !this.surface?.texture;
    this.surface?.setColours(this.texture.control.checked ? this.surface.texture : null);
    const layers = this.surface ? [{ surface: this.surface }] : [];
    const isLeaving = this.centre.ariaBusy === "true";
    if (!isLeaving) stage.show([{ layers, dots: this.#dots() }]);
    const isOpen = sheet?.points.some(({ state }) => ["empty", "automatic"].includes(state));
    const [advice, tone] = this.#advice();
    Object.assign(this.message, { textContent: advice, className: `message ${tone}` });
    this.heading.textContent = current?.label.replace(/^\d+$/, "Point $&")
      ?? (!sheet ? "…" : isOpen ? "No point chosen"
        : sheet.isDoubtful ? "Check the points" : "All points done");
    this.meaning.textContent = current ? sheet.meanings[sheet.chosen]
      : sheet ? "To change one, drag its dot or choose it below." : "";
    this.guide.show(current?.label);
    actions.keep.disabled = !current?.point;
    actions.missing.disabled = !current;
    actions.undo.disabled = !sheet?.history.length;
    actions.refit.hidden = !sheet?.canFit;
    actions.refit.disabled = !sheet || sheet.placed.length < this.fewest;
    actions.rotate.hidden = stage.view.upright;
    const accepts = sheet?.points.some(({ state }) => state === "automatic");
    const isLast = this.list.beside(1) === undefined;
    const words = accepts ? ["Accept the points, go on", "Accept the points"] : [`Next ${this.noun}`, `Last ${this.noun}`];
    actions.finish.replaceChildren(words[Number(isLast)], element("kbd", { ariaHidden: "true" }, "N"));
    actions.finish.disabled = isLast && !accepts;
    this.rows.replaceChildren(...(sheet?.points ?? []).map(({ label, state }, index) => {
      const row = element(`div.row.${state}`, { role: "option", onpointerdown: () => this.#choose(index) },
        element("i.dot"), element("span.name", label), element("small", STATE_WORDS[state]));
      row.ariaSelected = String(index === sheet.chosen);
      return row;
    }));
    this.rows.children[sheet?.chosen]?.scrollIntoView({ block: "nearest" });
    frame.aside.textContent = !sheet ? "" : sheet.error ? "Not saved" : sheet.unsaved ? "Saving…"
      : !sheet.history.length ? `Changes are saved at once, in ${sheet.file}`
        : `Saved in ${sheet.file}${sheet.kept ? ` · The earlier file is kept as ${sheet.kept}` : ""}`;
    this.list.draw();
  }
}

ask("contents").then((contents) => new Editor(contents));
