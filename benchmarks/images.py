"""Measure dsm.image beside menpofit and scikit-image, and print Markdown tables.

    python benchmarks/images.py [faces hands portraits expressions curves outlines]
        [--shared ../shared] [--menpofit PYTHON]

PYTHON is an interpreter that can import menpofit. Without it those rows are left out.
Times are CPU time on one thread, with pictures already read and grey.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# The peer's interpreter runs this file too, for `peer_errors`, and has no dsm.
IS_PEER = sys.argv[1:2] == ["--as-peer"]
if not IS_PEER:
    from measuring import ONE_THREAD
    from PIL import Image
    from scipy.spatial import cKDTree
    from threadpoolctl import threadpool_limits

    from dsm import image as im
    from dsm.image.frame import laid_on, radius, rotation
    from dsm.image.outline import guess_neighbours
    from dsm.image.pixels import as_grey
    from dsm.shape import generalised_procrustes
    from dsm.shape.quality import quality

GOOD = 0.08
LEVELS = {"near": (0.05, 0.05, 5), "far": (0.2, 0.1, 10)}  # shift, scale and degrees


def row(*cells):
    print(
        "| " + " | ".join(f"{c:.4f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(job, repeats=1):
    began = time.process_time()
    for _ in range(repeats):
        result = job()
    return result, (time.process_time() - began) * 1000 / repeats


def imm_faces(shared):
    folder = shared / "data/images/imm-faces"
    split, marks, starts = (
        json.loads((folder / f"{n}.json").read_text()) for n in ("split", "landmarks", "starts")
    )
    shapes = {name: np.array(points) for name, points in marks["shapes"].items()}
    left, right = split["outer_eye_corners"]
    return {
        "files": {name: folder / f"{name}.jpg" for name in shapes},
        "shapes": shapes,
        "sizes": {name: np.linalg.norm(p[left] - p[right]) for name, p in shapes.items()},
        "train": split["train"],
        "starts": starts["starts"],
    }


def imm_hands(shared):
    folder = shared / "data/images/imm-hands"
    files = {path.stem: path for path in sorted((folder / "images").glob("*.jpg"))}
    points = (
        (600 * np.loadtxt(folder / "shapes.txt")).T.reshape(len(files), 2, -1).transpose(0, 2, 1)
    )
    shapes = dict(zip(files, points, strict=True))
    sizes = {name: 2 * radius(p) for name, p in shapes.items()}
    return with_starts(
        {"files": files, "shapes": shapes, "sizes": sizes, "train": list(files)[:30]}, 2
    )


def with_starts(data, repeats):
    """Starts for the pictures not trained on, made as those of the faces were."""
    rng, starts = np.random.default_rng(0), []
    mean = im.learn_shape_model(np.array([data["shapes"][n] for n in data["train"]])).mean
    for name in sorted(data["files"].keys() - set(data["train"])):
        laid = laid_on(mean, data["shapes"][name])
        for level, (shift, scale, degrees) in [*LEVELS.items()] * repeats:
            x, y, size, turn = rng.uniform(-1, 1, 4)
            matrix, centre = (
                (1 + scale * size) * rotation(np.radians(degrees * turn)),
                laid.mean(axis=0),
            )
            points = (
                (laid - centre) @ matrix.T + centre + shift * data["sizes"][name] * np.array([x, y])
            )
            starts.append({"image": name, "level": level, "points": points.tolist()})
    return {**data, "starts": starts}


def trained(data, names, kind="cascade"):
    pictures = (im.read_image(data["files"][name]) for name in names)
    return im.train(pictures, [data["shapes"][name] for name in names], kind=kind)


def error(data, name, points):
    return np.linalg.norm(points - data["shapes"][name], axis=1).mean() / data["sizes"][name]


def by_level(data, errors):
    levels = np.array([start["level"] for start in data["starts"]])
    figures = {level: np.mean(errors, where=levels == level) for level in LEVELS}
    return figures | {
        f"{v}_under_0.08": np.mean(np.less(errors, GOOD), where=levels == v) for v in LEVELS
    }


def fit_row(title, figures):
    under = " / ".join(f"{figures[f'{level}_under_0.08']:.1%}" for level in LEVELS)
    row(title, figures["near"], figures["far"], under, f"{figures['cpu_ms_per_fit']:.1f}")


def compare(title, data, kinds):
    heading(title, "Near", "Far", "Under 0.08", "ms a fit")
    tested = dict.fromkeys(start["image"] for start in data["starts"])
    pictures = {name: as_grey(im.read_image(data["files"][name])) for name in tested}
    for kind in kinds:
        model, training_ms = timed(lambda kind=kind: trained(data, data["train"], kind))

        def from_starts(model=model):
            return [im.fit(model, pictures[s["image"]], s["points"]) for s in data["starts"]]

        fits, ms = timed(from_starts)
        errors = [
            error(data, s["image"], f.points) for s, f in zip(data["starts"], fits, strict=True)
        ]
        figures = by_level(data, errors) | {"cpu_ms_per_fit": ms / len(fits)}
        fit_row(f"dsm {kind}, trained in {training_ms / 1000:.0f} s", figures)
        if kind == "cascade":
            fits, ms = timed(lambda model=model: {n: im.fit(model, p) for n, p in pictures.items()})
            errors = np.array([error(data, name, fit.points) for name, fit in fits.items()])
            share, each = f"{np.mean(errors < GOOD):.1%}", f"{ms / len(fits):.0f}"
            row("dsm cascade, no start", errors.mean(), "", share, each)
            print("Over 0.08:", *np.array(list(fits))[errors >= GOOD], file=sys.stderr)


def peer_output(options, *arguments):
    command = [options.menpofit, "-W", "ignore", *map(str, arguments)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD)
    return json.loads(done.stdout.splitlines()[-1])


def peer_row(options, data):
    if options.menpofit:
        with tempfile.TemporaryDirectory() as folder:
            task = Path(folder, "task.json")
            task.write_text(
                json.dumps(data, default=lambda v: str(v) if isinstance(v, Path) else v.tolist())
            )
            fit_row(
                "menpofit patch AAM",
                peer_output(options, __file__, "--as-peer", options.shared, task),
            )


def peer_errors(shared, task):
    """The peer's own training and fitting, on other pictures."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(shared, "facebench")))
    import peer_menpofit as peer

    data = json.loads(Path(task).read_text())
    peer.DATA = Path(next(iter(data["files"].values()))).parent
    fitter, errors, total = peer.train("patch", data["train"], data["shapes"]), [], 0
    for start in data["starts"]:
        picture, points = peer.grey(start["image"]), np.array(start["points"])[:, ::-1]
        found, ms = timed(lambda picture=picture, points=points: peer.fit(fitter, picture, points))
        errors.append(error(data, start["image"], found[:, ::-1]))
        total += ms
    print(json.dumps(by_level(data, errors) | {"cpu_ms_per_fit": total / len(errors)}))


def faces(options):
    compare("Faces", imm_faces(options.shared), ("cascade", "aam", "asm"))
    for kind in ("patch", "holistic") if options.menpofit else ():
        fit_row(
            f"menpofit {kind} AAM",
            peer_output(options, options.shared / "facebench/peer_menpofit.py", kind),
        )


def hands(options):
    data = imm_hands(options.shared)
    compare("Hands", data, ["cascade"])
    peer_row(options, data)


def portraits(options):
    """Half of the faces, 1,500 pixels wide, with 200 points spread along their outlines."""
    data, scale = imm_faces(options.shared), 1500 / 640
    names = [name for name in data["files"] if (int(name[:2]) + int(name[3])) % 2]
    count = len(data["shapes"][names[0]])
    mean = im.learn_shape_model(np.array([data["shapes"][name] for name in data["train"]])).mean
    links = np.flatnonzero(guess_neighbours(mean)[1] > np.arange(count))
    place = np.linspace(0, len(links), 200, endpoint=False)
    first, share = links[place.astype(int)], place[:, None] % 1
    with tempfile.TemporaryDirectory() as folder:
        large = {
            "files": {},
            "shapes": {},
            "sizes": {},
            "train": [n for n in names if n in data["train"]],
        }
        for name in names:
            large["files"][name], points = Path(folder, f"{name}.jpg"), data["shapes"][name]
            Image.open(data["files"][name]).resize((1500, 1125)).save(
                large["files"][name], quality=92
            )
            large["shapes"][name] = (
                (1 - share) * points[first] + share * points[first + 1] + 0.5
            ) * scale - 0.5
            large["sizes"][name] = data["sizes"][name] * scale
        large = with_starts(large, 1)
        compare("Portraits", large, ["cascade"])
        peer_row(options, large)


def expressions(options):
    """Each picture is fitted, with no start, by a model that has not seen its person."""
    data, fitted = imm_faces(options.shared), {}
    for fold in range(4):
        model = trained(data, [name for name in data["files"] if int(name[:2]) % 4 != fold])
        for name in (n for n in data["files"] if int(n[:2]) % 4 == fold and n[3] in "12"):
            fitted[name] = im.fit(model, im.read_image(data["files"][name])).points
    labels, people = [name[3] for name in fitted], [name[:2] for name in fitted]
    heading("Happy against neutral", "Right, leaving one person out")
    for title, shapes in (("Fitted points", fitted), ("Manual points", data["shapes"])):
        parameters = im.shape_parameters([shapes[name] for name in fitted])
        row(
            title,
            f"{np.mean(np.array(im.leave_people_out(parameters, labels, people)) == labels):.1%}",
        )


def curves(options):
    from skimage import data, filters, measure, segmentation

    ring = im.circle(np.linspace(0, 1, 400), np.array([220.0, 100, 100]))
    line = np.linspace([5, 136], [424, 50], 100)
    astronaut, text, camera = (
        as_grey(data.astronaut()).astype(float),
        data.text(),
        data.camera() / 255,
    )

    def their_snake(picture, start, sigma, **settings):
        smooth = filters.gaussian(picture, sigma)
        return segmentation.active_contour(smooth, start[:, ::-1], **settings)[:, ::-1]

    def their_region(picture, mu=0.25):
        return segmentation.chan_vese(
            picture, mu, tol=1e-3, max_num_iter=200, extended_output=True
        )[1]

    closed = {"alpha": 0.015, "beta": 10, "gamma": 0.001}
    fixed = {
        "boundary_condition": "fixed",
        "alpha": 0.1,
        "beta": 1.0,
        "w_line": -5,
        "w_edge": 0,
        "gamma": 0.1,
    }
    gallery = {
        "Closed snake, astronaut": (
            lambda: im.snake(im.edge_map(astronaut, 3), ring),
            lambda: their_snake(astronaut, ring, 3, **closed),
            1,
        ),
        "Open snake, text": (
            lambda: im.snake(im.line_map(text, 1, dark=True), line, closed=False),
            lambda: their_snake(text, line, 1, **fixed),
            10,
        ),
        "Region level set, camera": (
            lambda: im.region_level_set(camera),
            lambda: their_region(camera),
            1,
        ),
    }
    heading("Gallery example", "dsm, ms", "scikit-image, ms", "Ratio")
    for title, (ours, theirs, repeats) in gallery.items():
        ours()  # loads the compiled code
        own, other = timed(ours, 10)[1], timed(theirs, repeats)[1]
        row(title, f"{own:.1f}", f"{other:.0f}", f"{other / own:.0f}")

    def distance(found, true):
        found = im.resample_outline(found, len(true))
        return (cKDTree(true).query(found)[0].mean() + cKDTree(found).query(true)[0].mean()) / 2

    heading("Pixels from a known outline", "dsm snake", "active_contour", "dsm region", "chan_vese")
    rng, turn = np.random.default_rng(1), np.linspace(0, 2 * np.pi, 4000)
    start, offset = (
        im.circle(np.linspace(0, 1, 200), np.array([100.0, 100, 88])),
        np.indices((200, 200)) - 100,
    )
    for lobes, depth, noise in ((2, 15, 0.05), (3, 10, 0.1), (6, 7, 0.2)):
        true = (
            100 + (60 + depth * np.sin(lobes * turn))[:, None] * np.c_[np.cos(turn), np.sin(turn)]
        )
        inside = 60.5 + depth * np.sin(lobes * np.arctan2(*offset)) - np.hypot(*offset)
        picture = inside.clip(0, 1) + rng.normal(0, noise, inside.shape)
        # scikit-image gets the best of several settings for each picture, and dsm its defaults.
        tries = [
            (3, closed),
            (2, closed),
            (2, closed | {"beta": 0.1}),
            (2, {"alpha": 0.1, "beta": 1}),
        ]
        snakes = [their_snake(picture, start, sigma, **settings) for sigma, settings in tries]
        regions = [
            max(measure.find_contours(their_region(picture, mu), 0), key=len) for mu in (0.05, 0.25)
        ]
        row(
            f"{lobes} lobes, noise {noise}",
            distance(im.snake(im.edge_map(picture), start).points, true),
            min(distance(each, true) for each in snakes),
            distance(im.region_level_set(picture).outlines[0], true),
            min(distance(each[:, ::-1], true) for each in regions),
        )


def outlines(options):
    """Variance and distances in pixels, of models of five modes."""
    manual = list(imm_hands(options.shared)["shapes"].values())
    count = len(manual[0])
    heading("Hand outlines", "Total variance", "Compactness", "Generalisation", "Specificity")
    for title, shapes in {
        "Manual points": manual,
        "Arc length": im.by_arc_length(manual, count, closed=False),
        "Description length": im.by_description_length(manual, count, closed=False).shapes,
    }.items():
        aligned = generalised_procrustes(shapes, scale=True).shapes
        found = quality(aligned)
        distances = (f"{curve[4]:.2f}" for curve in (found.generalisation, found.specificity))
        row(
            title,
            f"{aligned.var(axis=0, ddof=1).sum():.0f}",
            f"{found.compactness[4]:.1%}",
            *distances,
        )


def main():
    parts = {
        part.__name__: part for part in (faces, hands, portraits, expressions, curves, outlines)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument(
        "--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared"
    )
    parser.add_argument("--menpofit", metavar="PYTHON")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part {min(unknown)}")
    with threadpool_limits(1):
        for name in options.parts or parts:
            parts[name](options)


if __name__ == "__main__":
    peer_errors(*sys.argv[2:]) if IS_PEER else main()
