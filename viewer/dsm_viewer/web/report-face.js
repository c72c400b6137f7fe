// The report's face. Where it cannot be drawn, and on paper, still pictures stand in for it.

(() => {
  const panel = document.getElementById("face");
  const scene = unpackText(panel.dataset.packet);
  const stage = new Stage(panel.querySelector(".stage"));
  if (!stage.gl) return;
  const surface = new Surface(scene.surface);
  const controls = panel.querySelector(".controls");
  stage.wheelZooms = false;
  stage.setView(scene.view);
  stage.show([{ layers: [{ surface }], dots: [] }]);
  controls.append(viewButtons(stage));
  if (scene.modes) {
    const morph = new Morph(surface, scene.modes, () => stage.redraw());
    controls.append(...morph.sliders.map(({ row }) => row), element("div.group",
      button("Random face", () => morph.randomise()), button("Reset", () => morph.reset())));
  }
  panel.hidden = false;
})();
