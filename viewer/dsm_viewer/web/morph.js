// A surface that a model's modes move, and the sliders that move it.

const REACH_SD = 3;

class Morph {
  constructor(surface, modes, onChange) {
    Object.assign(this, { surface, modes, onChange, mean: surface.vertices });
    this.b = modes.steps.map(() => 0);
    this.sum = Float64Array.from(this.mean);
    this.sliders = modes.shares.map((share, mode) => this.#slider(mode, share));
  }

  moves(mode) {
    const size = this.mean.length;
    return this.modes.moves.subarray(mode * size, (mode + 1) * size);
  }

  // Only the modes that changed are worked on, so one slider is as quick in any model.
  set(b) {
    const { sum } = this;
    b.forEach((value, mode) => {
      const step = (value - this.b[mode]) * this.modes.steps[mode];
      if (!step) return;
      const moves = this.moves(mode);
      for (let i = 0; i < sum.length; i++) sum[i] += step * moves[i];
      this.sliders[mode].show(value);
    });
    this.b = b;
    if (!b.some(Boolean)) sum.set(this.mean);
    this.surface.setVertices(new Float32Array(sum));
    this.onChange();
  }

  setOne(mode, value) { this.set(this.b.map((old, i) => (i === mode ? value : old))); }

  reset() { this.set(this.b.map(() => 0)); }

  randomise() {
    const normal = () =>
      Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
    this.set(this.b.map(() => Math.round(100 * clamp(normal(), -REACH_SD, REACH_SD)) / 100));
  }

  #slider(mode, share) {
    const name = `Mode ${mode + 1}`;
    const input = element("input", { type: "range", min: -REACH_SD, max: REACH_SD, step: 0.1 });
    const readout = element("span.readout");
    Object.assign(input, { ariaLabel: name, oninput: () => this.setOne(mode, input.valueAsNumber) });
    const show = (value) => {
      input.value = value;
      readout.textContent = `${signed(value, 1)} SD`;
    };
    show(0);
    const percent = share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
    const label = element("span", name, element("small", { title: "Of all variance" }, percent));
    return { input, show, row: element("div.slider", label, readout, input) };
  }
}
