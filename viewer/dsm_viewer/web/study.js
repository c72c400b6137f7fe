// The screen of a study: its scans, worst first, and a decision on each.

const FILTERS = {
  "All scans": () => true,
  "Not yet reviewed": (i) => !scans.decisions[i],
  "Failed or doubtful": (i) => scans.statuses[i] !== "ok",
  Accepted: (i) => scans.decisions[i] === "accepted",
  Excluded: (i) => scans.decisions[i] === "excluded",
};
const DECISION_WORDS = { accepted: "Accepted", excluded: "Excluded" };

let scans = { names: [], statuses: [], reasons: [], decisions: [] };
let onShow = -1; // The scan in the picture. Only that one can be judged.
let isUnreadable = false; // Whether that scan's file could not be shown.
let saving = Promise.resolve();
const view = new SceneView();
const sceneOf = remembering("scene");
const details = element("section.details");
const list = new List({
  noun: "a scan",
  words: (i) => scans.reasons[i],
  badges: (i) => [
    scans.statuses[i] !== "ok" && badge(scans.statuses[i]),
    scans.decisions[i] && badge(scans.decisions[i], DECISION_WORDS[scans.decisions[i]]),
  ].filter(Boolean),
  onChoose: showScan,
});
const scatter = new Scatter(list, (i) =>
  (scans.decisions[i] === "excluded" ? "excluded" : scans.statuses[i]));

const filter = element("select", { ariaLabel: "Which scans" },
  Object.keys(FILTERS).map((name) => element("option", name)));
filter.onchange = () => {
  list.keeps = FILTERS[filter.value];
  list.filter();
  filter.blur();
  scatter.draw();
  if (!list.shown.includes(list.current)) list.step(0);
};
list.search.addEventListener("input", () => scatter.draw());
const tabs = chooser("segments", "Scans as", ["Worst first", "PCA scatter"], "Worst first", (tab) => {
  left.classList.toggle("wide", tab !== "Worst first");
  if (!scatter.scores) ask("scores").then((scores) => scatter.fill(scores));
});
const left = element("aside.left", tabs, element("div.finder", list.search, filter), list.node,
  scatter.node, element("p.hint", "Arrow keys step through."));
frame.main.append(left, view.node, element("aside.right", details, view.controls));

async function showScan(index) {
  onShow = -1;
  describe(index);
  scatter.draw();
  const asked = sceneOf(index);
  const scene = await view.load(asked, () => ask("face", { index }));
  if (view.awaited !== asked) return;
  [onShow, isUnreadable] = [index, !scene];
  describe(index, scene?.figures);
  if (list.beside(1) !== undefined) sceneOf(list.beside(1));
}

function describe(index, figures = details.figures ?? []) {
  const [status, reason, decision] = [scans.statuses, scans.reasons, scans.decisions].map((a) => a[index]);
  const choice = (text, value, key) => {
    const made = button(decision === value ? DECISION_WORDS[value] : text, () => decide(value),
      { key, kind: value, title: decision === value ? "Press again to take this back" : "" });
    made.ariaPressed = String(decision === value);
    made.disabled = !isAllowed(index, value);
    return made;
  };
  const isShown = index === onShow;
  const facts = figures.flatMap(([name, value, title]) =>
    [element("dt", { title }, name), element("dd", isShown ? value : "…")]);
  details.figures = figures;
  details.replaceChildren(...[
    element("h2.name", element("span", scans.names[index]), badge(status)),
    element("div.buttons.even", choice("Accept", "accepted", "A"), choice("Exclude", "excluded", "X")),
    reason && element("p.reason", reason),
    status === "failed" && isShown && element("p.hint", "Analyses leave a failed scan out. To repair it, "
      + (isUnreadable ? "replace the file with a readable copy" : "click three points with “dsm landmark”")
      + ", and run the fit again."),
    element("dl", facts),
  ].filter(Boolean));
}

// A failed scan has no fit to accept.
const isAllowed = (index, value) =>
  value === "excluded" || scans.statuses[index] !== "failed" || scans.decisions[index] === value;

// The same decision a second time takes it back. A new one moves on to the next scan.
function decide(value) {
  const index = onShow;
  if (index !== list.current || !isAllowed(index, value)) return;
  const before = scans.decisions[index];
  const decision = before === value ? null : value;
  const set = (now) => {
    scans.decisions[index] = now;
    describe(list.current);
    list.draw();
    scatter.draw();
    tally();
  };
  set(decision);
  saving = saving.then(() => ask("decide", { index, decision })).then(() => frame.warn(), (error) => {
    set(before);
    frame.warn(`The decision on ${scans.names[index]} was not saved. ${error.message}`);
  });
  if (decision && !left.matches(".wide")) list.step(1);
}

function tally() {
  const count = (values, wanted) => counted(values.filter((value) => value === wanted).length);
  const { names, statuses, decisions } = scans;
  frame.aside.textContent = `${counted(names.length)} scans: ${count(statuses, "failed")} failed, `
    + `${count(statuses, "check")} to check  ·  ${count(decisions, "accepted")} accepted, `
    + `${count(decisions, "excluded")} excluded from analyses`;
}

onKeys({ ...list.arrowKeys, a: () => decide("accepted"), x: () => decide("excluded") });

ask("contents").then((contents) => {
  scans = contents;
  frame.name("Study", contents.title);
  tally();
  list.fill(scans.names);
  list.choose(0);
});
