// The screen of one scene: a model or a mesh, from the server or from within the page.

const view = new SceneView();
const { packet } = document.body.dataset;
frame.main.append(view.node, element("aside.right", view.controls));
const asked = packet ? Promise.resolve(unpackText(packet)) : ask("scene");
view.load(asked, packet ? null : () => ask("face")).then((scene) => {
  if (scene) frame.name(scene.modes ? "Model" : scene.scan ? "Fit" : "Mesh", scene.title);
});
