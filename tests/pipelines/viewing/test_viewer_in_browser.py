"""The real flows, in headless Chromium. Places are found in screenshots, as a person finds them."""

import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import dsm
from dsm.errors import FitError
from dsm.head import CLICKED_LABELS
from dsm.io import read_landmarks, read_mesh, read_table, write_landmarks, write_mesh, write_table
from dsm.landmarks import Landmarks
from dsm_pipelines.cli.app import app as command_line
from dsm_pipelines.study import Study
from dsm_pipelines.study.review import read_review
from dsm_pipelines.study.summary import Outcome, write_report
from dsm_pipelines.viewing.editor import editor_app
from dsm_pipelines.viewing.opening import app_for
from dsm_viewer.app.scenes import model_scene
from viewing_samples import HOSTILE, make_study, relief, scanned, served, write_scans

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect = playwright.expect
expect.set_options(timeout=60_000)

RED, GREEN, BLUE = np.eye(3, dtype=np.uint8) * 255
STAGE = ".centre .stage"
# The page draws on the frame after a change, so a test must wait before it looks.
TWO_FRAMES = "() => new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def visit(browser):
    """Opens an app or a file. No page may raise an error, or ask for anything from elsewhere."""
    faults = []
    with ExitStack() as stack:

        def open_page(what):
            is_file = hasattr(what, "as_uri")
            url = what.as_uri() if is_file else stack.enter_context(served(what)).url
            own = (url.partition("?")[0], "data:", "blob:")
            page = stack.enter_context(browser.new_page(viewport={"width": 1280, "height": 680}))
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
            page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
            page.goto(url)
            if not is_file:
                settled(page)
            return page

        yield open_page
    assert not faults


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("viewed"))


def settled(page):
    expect(page.locator(".centre")).to_have_attribute("aria-busy", "false")


def picture(page, selector=STAGE):
    page.locator(selector).evaluate(TWO_FRAMES)
    file = BytesIO(page.locator(selector).screenshot())
    return np.asarray(Image.open(file).convert("RGB"), dtype=float)


def changed(before, after):
    """The share of pixels that differ."""
    return (np.abs(before - after).max(axis=2) > 12).mean()


def spot(page, colour):
    """Where on the page the pixels of a pure colour are."""
    pixels, box = picture(page), page.locator(STAGE).bounding_box()
    others = pixels[..., colour == 0].max(axis=2)
    rows, columns = np.nonzero((pixels[..., colour.argmax()] > 2 * others + 60) & (others < 60))
    assert len(rows)
    return np.floor(box["x"]) + columns.mean() + 0.5, np.floor(box["y"]) + rows.mean() + 0.5


def painted(mesh, points, radius):
    colours = np.full(mesh.vertices.shape, 200, dtype=np.uint8)
    for point, colour in zip(points, (RED, GREEN, BLUE), strict=False):
        colours[np.linalg.norm(mesh.vertices - point, axis=1) < radius] = colour
    return replace(mesh, colours=colours)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value


def saved(page):
    expect(page.locator("header")).to_contain_text("Saved in")


def test_a_models_slider_changes_the_picture_and_the_face_that_is_saved(visit, tmp_path):
    page, model = visit(app_for("built-in")), dsm.load_model()
    expect(page.get_by_role("slider")).to_have_count(len(model.shape.modes))
    mean = picture(page)
    page.get_by_label("Mode 1", exact=True).fill("2")
    page.get_by_label("Mode 3", exact=True).fill("-1.5")
    moved = picture(page)
    assert changed(mean, moved) > 0.03
    downloaded(page, "Save this face").save_as(tmp_path / "face.ply")
    face, truth = read_mesh(tmp_path / "face.ply"), model.instance([2, 0, -1.5])
    assert np.abs(face.vertices - truth.vertices).max() < 0.002
    assert np.array_equal(face.triangles, truth.triangles)

    page.get_by_label("Distance from the mean").check()
    assert changed(moved, picture(page)) > 0.05
    page.get_by_label("Plain").check()
    press(page, "Random face")
    assert changed(mean, picture(page)) > 0.01
    press(page, "Reset")
    assert changed(mean, picture(page)) == 0
    press(page, "Play")
    expect(page.get_by_label("Mode 3", exact=True)).not_to_have_value("0")


def test_a_scan_excluded_with_one_key_is_dropped_by_an_analysis(visit, study, tmp_path):
    page = visit(app_for(study))
    expect(page.locator(".list .name").first).to_have_text("torn")
    rows = page.locator(".list .name").all_inner_texts()
    assert HOSTILE in rows
    expect(page.locator(".cover")).to_contain_text("cut off")
    expect(page.locator(".details .hint")).to_contain_text("replace the file")
    for row, key in ((1, "ArrowDown"), (2, "x"), (3, "a")):
        page.keyboard.press(key)
        expect(page.locator(".details h2 span").first).to_have_text(rows[row])
        expect(page.locator(".details dd").first).to_have_text(re.compile(r"\d"))
    page.evaluate("saving")
    assert read_review(Study(study)) == {rows[1]: "excluded", rows[2]: "accepted"}

    result = CliRunner().invoke(command_line, ["analyse", "pca", str(study), "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert set(read_table(tmp_path / "scores.csv").column("scan")) == set(rows[2:])

    analysis = visit(app_for(tmp_path))
    first = picture(analysis)
    analysis.get_by_role("slider").press("End")
    assert changed(first, picture(analysis)) > 0.03


def test_a_study_is_searched_and_its_scatter_leads_to_a_face(visit, study):
    page = visit(app_for(study))
    page.get_by_role("searchbox").fill("DEE")
    expect(page.locator(".list .name")).to_have_text(["dee"])
    page.get_by_label("PCA scatter").check()
    expect(page.locator(".scatter")).to_contain_text("Click one")
    pixels, box = picture(page, ".plot canvas"), page.locator(".plot canvas").bounding_box()
    is_dot = (np.ptp(pixels, axis=2) > 60) | (np.abs(pixels - (164, 174, 185)).max(axis=2) < 2)
    row, column = np.median(np.nonzero(is_dot), axis=1)
    page.mouse.click(box["x"] + column, box["y"] + row)
    expect(page.locator(".details h2 span").first).to_have_text("dee")
    settled(page)

    before = picture(page)
    page.mouse.move(850, 300)
    page.mouse.down()
    page.mouse.move(920, 300)
    page.mouse.up()
    halves = zip(*(np.array_split(p, 2, axis=1) for p in (before, picture(page))), strict=True)
    assert all(changed(*pair) > 0.1 for pair in halves)
    for choice in ("Uncertainty (mm)", "Overlaid", "Plain"):
        before = picture(page)
        page.get_by_label(choice).check()
        assert changed(before, picture(page)) > 0.02


def test_two_clicks_give_a_distance_and_the_picture_is_saved_with_its_colour_bar(visit, tmp_path):
    ends = np.array([[-30.0, 0, -9], [20.0, 24, -4]])
    mesh = painted(relief(101, 1.0, lambda x, y: -(x**2) / 100), ends, 2.5)
    write_mesh(tmp_path / "effect.ply", mesh, {"effect_mm": mesh.vertices[:, 0]})
    (tmp_path / "analysis.json").write_text("{}")
    page = visit(app_for(tmp_path / "effect.ply"))
    with Image.open(downloaded(page, "Save picture").path()) as image:
        assert image.width == 2400
        corner = np.asarray(image.convert("RGB"), dtype=int)[-140:, -700:].reshape(-1, 3)
    assert np.abs(corner - (33, 86, 166)).max(axis=1).min() < 10
    assert np.abs(corner - (184, 48, 20)).max(axis=1).min() < 10

    page.get_by_label("Plain").check()
    places = [spot(page, colour) for colour in (RED, GREEN)]
    press(page, "Measure")
    for place in places:
        page.mouse.click(*place)
    expect(page.locator(".footer")).to_contain_text("in a straight line")
    shown = re.match(r"([\d.]+) mm", page.locator(".footer").inner_text())[1]
    assert float(shown) == pytest.approx(np.linalg.norm(ends[1] - ends[0]), abs=0.3)


@pytest.fixture
def no_automatic_fit(monkeypatch):
    """As for a scan on which no face is found without clicks."""
    register = dsm.Fitter.register

    def only_from_clicks(self, surface, scan):
        if scan.landmarks is None:
            raise FitError("no face was found")
        return register(self, surface, scan)

    monkeypatch.setattr(dsm.Fitter, "register", only_from_clicks)


def test_a_click_lands_within_half_a_millimetre_in_any_pose_zoom_and_unit(
    visit, tmp_path, no_automatic_fit
):
    def height(x, y):
        return -(x**2 + y**2) / 400

    targets = np.array([[x, y, height(x, y)] for x, y in ((-40.0, 25.0), (10.0, -15.0))])
    mesh, turn = painted(relief(161, 1.25, height), targets, 3), Rotation.from_rotvec([1, 2, 0.5])

    def in_metres(points):
        return turn.apply(points) / 1000 + [300, -200, 50]

    write_mesh(tmp_path / "dome.ply", replace(mesh, vertices=in_metres(mesh.vertices)))
    (tmp_path / "points.txt").write_text("red, The red spot\ngreen\nabsent\n")
    page = visit(editor_app([tmp_path], tmp_path / "points.txt"))
    expect(page.locator(".prompt")).to_contain_text("The red spot")
    page.mouse.click(*spot(page, RED))
    page.mouse.click(700, 420)
    page.keyboard.press("Control+z")
    page.mouse.move(300, 200)
    page.mouse.down()
    page.mouse.move(350, 230)
    page.mouse.up()
    page.mouse.move(*spot(page, GREEN))
    page.mouse.wheel(0, -300)
    page.mouse.click(*spot(page, GREEN))
    page.keyboard.press("m")
    saved(page)
    found = read_landmarks(tmp_path / "dome.csv")
    assert found.labels == ("red", "green", "absent")
    assert found.placed.tolist() == [True, True, False]
    assert 1000 * np.linalg.norm(found.points[:2] - in_metres(targets), axis=1).max() < 0.5


def test_three_clicks_on_a_failed_scan_bring_the_other_points(visit, tmp_path, no_automatic_fit):
    truth = scanned(0).truth.landmarks
    asked = ("exocanthion_r", "exocanthion_l", "subnasale")
    write_mesh(tmp_path / "hard.ply", painted(scanned(0).mesh, truth.select(asked).points, 3.5))
    page = visit(editor_app([tmp_path]))
    expect(page.locator(".message")).to_contain_text("The automatic fit failed")
    for label, place in zip(asked, [spot(page, c) for c in (RED, GREEN, BLUE)], strict=True):
        expect(page.locator("h2.point")).to_have_text(label)
        page.mouse.click(*place)
    expect(page.locator(".row.automatic")).to_have_count(7)
    expect(page.locator(".guide")).to_be_visible()
    saved(page)
    found = read_landmarks(tmp_path / "hard.csv")
    assert found.labels == CLICKED_LABELS
    assert np.linalg.norm(found.points - truth.select(found.labels).points, axis=1).max() < 5


def test_points_are_accepted_or_dragged_and_undoing_restores_the_old_file(visit, tmp_path):
    write_scans(tmp_path, "new", "old")
    write_landmarks(tmp_path / "old.csv", scanned(1).landmarks)
    original = (tmp_path / "old.csv").read_bytes() + b"\r\n"
    (tmp_path / "old.csv").write_bytes(original)
    page = visit(editor_app([tmp_path]))
    expect(page.locator(".row.automatic")).to_have_count(10)
    assert not (tmp_path / "new.csv").exists()
    page.keyboard.press("n")
    expect(page.locator(".list .row").first).to_contain_text("Saved")
    truth = scanned(0).truth.landmarks.select(CLICKED_LABELS)
    assert np.abs(read_landmarks(tmp_path / "new.csv").points - truth.points).max() < 4

    expect(page.locator("header")).to_contain_text("old.csv")
    page.locator(STAGE).click()  # With no point chosen, this moves none.
    page.get_by_role("option", name="pronasale").click()
    pixels, box = picture(page), page.locator(STAGE).bounding_box()
    y, x = np.mean(np.nonzero(np.abs(pixels - (214, 24, 96)).max(axis=2) < 30), axis=1)
    page.mouse.move(box["x"] + x, box["y"] + y)
    page.mouse.down()
    page.mouse.move(box["x"] + x, box["y"] + y - 20, steps=2)
    page.mouse.up()
    saved(page)
    moved = read_landmarks(tmp_path / "old.csv").points != scanned(1).landmarks.points
    assert moved.any(axis=1).tolist() == [label == "pronasale" for label in CLICKED_LABELS]
    assert (tmp_path / "replaced-landmarks/old.1.csv").read_bytes() == original
    with page.expect_response("**/restore?*"):
        press(page, "Undo")
    assert (tmp_path / "old.csv").read_bytes() == original


def test_the_editor_opens_on_a_readable_scan_and_does_not_vouch_for_bad_points(visit, tmp_path):
    write_scans(tmp_path, "swapped")
    (tmp_path / "empty.ply").touch()
    (tmp_path / "unread.ply").write_bytes((tmp_path / "swapped.ply").read_bytes())
    (tmp_path / "unread.csv").write_bytes(b"label,x,y,z\n\xff,1")
    marks, other = scanned(0).landmarks, {"_l": "_r", "_r": "_l"}
    labels = tuple(label[:-2] + other.get(label[-2:], label[-2:]) for label in marks.labels)
    write_landmarks(tmp_path / "swapped.csv", Landmarks(labels, marks.points))
    page = visit(editor_app([tmp_path]))
    expect(page.locator("h2.point")).to_have_text("Check the points")
    expect(page.locator(".list .badge")).to_have_text(["Check", "Has file"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".list .badge")).to_have_text(["Check", "Check"])


def test_a_point_on_a_photograph_is_in_its_pixels_after_rotation(visit, tmp_path):
    upright = np.full((120, 80, 3), 180, dtype=np.uint8)
    upright[29:32, 59:62] = RED
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "photo.png", exif=exif)
    write_landmarks(tmp_path / "photo.csv", Landmarks(("tip", "base"), [[np.nan] * 2, [5, 100]]))
    page = visit(editor_app([tmp_path]))
    page.get_by_role("option", name="tip").click()
    page.mouse.click(*spot(page, RED))
    saved(page)
    found = read_landmarks(tmp_path / "photo.csv")
    assert found.points == pytest.approx(np.array([[60, 30], [5, 100]]), abs=0.2)


def test_a_save_that_fails_is_announced_and_can_be_tried_again(visit, tmp_path):
    Image.new("RGB", (50, 50), "grey").save(tmp_path / "a.png")
    write_table(tmp_path / "a.csv", ("label", "x", "y"), [("tip", 1, 2), ("base", 3, 4)])
    (tmp_path / "replaced-landmarks").write_text("a file, where the folder of copies would go")
    page = visit(editor_app([tmp_path]))
    page.get_by_role("option", name="tip").click()
    page.keyboard.press("m")
    expect(page.get_by_role("alert")).to_contain_text("a is not saved")
    assert read_landmarks(tmp_path / "a.csv").placed.all()
    (tmp_path / "replaced-landmarks").unlink()
    press(page, "Try again")
    saved(page)
    assert read_landmarks(tmp_path / "a.csv").placed.tolist() == [False, True]


def test_the_report_opens_offline_with_a_face_that_turns_and_a_table_that_sorts(
    visit, study, tmp_path
):
    outcome = Outcome(list(Study(study).records().values()), [])
    write_report(tmp_path / "report.html", "Title", Study(study), outcome, {}, dsm.load_model())
    page = visit(tmp_path / "report.html")
    front = picture(page, "#face .stage")
    press(page, "Left profile")
    side = picture(page, "#face .stage")
    page.get_by_label("Mode 1", exact=True).fill("3")
    assert min(changed(front, side), changed(side, picture(page, "#face .stage"))) > 0.03
    assert page.locator(".quality polyline").count() == 3
    press(page, "Scan")
    names = page.locator("tbody td:first-child")
    expect(names).to_have_text([HOSTILE, "ann", "ben", "cy", "dee", "torn"])
    page.get_by_role("searchbox").fill("cut off")
    expect(names).to_have_text(["torn"], use_inner_text=True)
    expect(page.locator(".gallery figure:visible")).to_have_count(1)


def test_a_scene_works_in_a_notebooks_cell_with_no_server(visit, tmp_path):
    cell = model_scene(dsm.load_model(), "</script><i>", modes=3)._repr_html_()
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cell}', encoding="utf-8")
    page = visit(tmp_path / "notebook.html")
    inner = page.frame_locator("iframe")
    expect(inner.locator("h1")).to_have_text("</script><i>")
    mean = picture(inner)
    inner.get_by_label("Mode 1", exact=True).fill("3")
    assert changed(mean, picture(inner)) > 0.03
