"""Record release 0.1.0: write names.json, contents.json, outputs.json and files.tar.xz.

It runs only on that release. With a checkout of commit aefed51 installed by `pip install -e`
in RELEASE/.venv, run in this project's tests/:  RELEASE/.venv/bin/python -m released.make
"""

import inspect
import json
import re
import shutil
import tarfile
import tempfile
from contextlib import chdir
from dataclasses import fields, is_dataclass
from io import BytesIO
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from PIL import Image

import dsm
import dsm.image
from dsm.building import margin
from dsm.head import CLICKED_LABELS, draw_subject, face_region, scan_head, sculpt
from dsm.io import write_table
from dsm.surface.remesh import remesh
from dsm_pipelines.cli import app
from released import uses
from released.interface import call, commands

HERE = Path(__file__).resolve().parent
RELEASE = Path(dsm.__file__).parents[1]
PAGES = [RELEASE / "README.md", *RELEASE.glob("docs/*.md")]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)

# These keep the files small.
BASE_VERTICES = 150
MARGIN_NODES = 40
SPACING_MM = 5.0
PICTURE_POINTS = [19, 26, 36]  # an eye, the other, and the mouth

VERBS = "pca regress compare growth signature classify asymmetry change measure"
IN_PROSE = [
    *(f"dsm_pipelines.analyse.{verb}:run_{verb}" for verb in VERBS.split()),
    "dsm_pipelines.analyse.request:Request",
    "dsm_pipelines.viewing.study_view:scan_scene",
    "dsm_pipelines.study:Study",
    "dsm.errors:DsmError",
    "dsm.errors:ReadError",
    "dsm.errors:BuildError",
    "dsm.head:TRAITS",
    "dsm.head:CLICKED_LABELS",
]


def documented_names():
    """Each name, as "module:name" or "module:Class.member", in api.md, an example or prose."""
    names = list(IN_PROSE)
    for line in (RELEASE / "docs/api.md").read_text(encoding="utf-8").splitlines():
        if found := re.match(r"## `(.+)`", line):
            module = found[1]
        elif found := re.match(r"- `(\w+)", line):
            names.append(owner := f"{module}:{found[1]}")
        elif found := re.match(r"  - `(\.\w+)", line):
            names.append(owner + found[1])
    for module, imported in re.findall(r"^from (dsm[\w.]*) import (.+)", MANUAL, re.MULTILINE):
        names += [f"{module}:{each.split()[0]}" for each in imported.split(",")]
    return sorted(set(names))


def described(name):
    thing = resolve_name(name)
    if is_dataclass(thing):
        return call(thing) | {"fields": [field.name for field in fields(thing)]}
    return call(thing) if inspect.isfunction(thing) or inspect.ismethod(thing) else {}


def write_scans():
    """Twenty sculpted children: five in scans/, one in new/, and the rest in controls/."""
    rng, rows = np.random.default_rng(1), []
    paths = [f"scans/{name}" for name in ("ann", "ben", "cat", "dan", "eve")] + ["new/fay"]
    for number, path in enumerate(paths + [f"controls/c{n:02d}" for n in range(14)]):
        who = draw_subject(rng, age=rng.uniform(10, 14), sex=("female", "male")[number % 2])
        head = sculpt(who)
        scan = scan_head(head, rng, spacing_mm=SPACING_MM)
        unit_mm = 1000 if path == "scans/dan" else 1
        Path(path).parent.mkdir(exist_ok=True)
        dsm.write_mesh(f"{path}.ply", scan.mesh.with_vertices(scan.mesh.vertices / unit_mm))
        dsm.write_landmarks(
            f"{path}.csv", dsm.Landmarks(scan.landmarks.labels, scan.landmarks.points / unit_mm)
        )
        rows.append((Path(path).name, round(who.age, 1), who.sex))
    write_table("subjects.csv", ("scan", "age", "sex"), rows)
    dsm.write_mesh("base.ply", remesh(head.mesh.select(face_region())[0], BASE_VERTICES))
    dsm.write_landmarks("base.csv", head.landmarks.select(CLICKED_LABELS))


def write_studies():
    margin.MOST_NODES = MARGIN_NODES
    review = ("scan", "decision"), [("ben", "accepted"), ("eve", "excluded")]
    uses.run(app, uses.BUILD)
    write_table("built/review.csv", *review)
    uses.run(app, uses.BUILD)  # the model now leaves out the excluded scan
    uses.run(app, uses.FIT.replace("scans", "scans controls"))
    write_table("fitted/review.csv", *review)
    uses.run(app, "build scans --base base.ply --method classic -o work/classic")
    uses.run(app, f"analyse growth {uses.STUDY} -o work/growth")
    shutil.copy("work/classic/model.dsm", "classic.dsm")
    shutil.copy("work/growth/norms.dsm", "norms.dsm")
    shutil.rmtree("work")
    shutil.rmtree("controls")  # their results stay in the study


def write_picture_models():
    faces = [dsm.image.draw_face(n, smile=n % 3 / 2, size=(128, 128)) for n in range(13)]
    unseen = faces.pop()
    for kind in uses.KINDS:
        shapes = [face.points[PICTURE_POINTS] for face in faces]
        pictures = (face.image for face in faces)
        model = dsm.image.train(pictures, shapes, kind=kind, mirror=False)
        dsm.image.save_model(f"{kind}.dsm", model)
    Path("pictures").mkdir()
    Image.fromarray(unseen.image).save("pictures/face.png")
    points = dsm.Landmarks(model.labels, unseen.points[PICTURE_POINTS])
    dsm.write_landmarks("pictures/face.csv", points)


def contents(value, documented, path=""):
    """Digests by attribute path, which goes only as deep as the manual names the fields."""
    if type(value) not in documented:
        return {path: uses.digests(value)}
    inner = [(f"{path}.{f.name}".lstrip("."), getattr(value, f.name)) for f in fields(value)]
    return {k: v for at, part in inner for k, v in contents(part, documented, at).items()}


def all_contents(documented):
    files = ["built/model.dsm", "classic.dsm", "norms.dsm", *(f"{k}.dsm" for k in uses.KINDS)]
    result = {name: contents(uses.opened(name), documented) for name in files}
    for name in ("built/model.dsm", "classic.dsm"):
        kept = uses.opened(name).template.base_vertices
        result[name]["template.base_vertices"] = uses.digests(kept)
    for name in ("built:ann", "built:eve", "fitted:dan", "fitted:c00"):
        scene = contents(uses.opened(name), documented)
        stored = ("mesh", "landmarks", "scan", "mm")  # the rest is how it is shown
        result[name] = {path: v for path, v in scene.items() if path.split(".")[0] in stored}
    return result


def documented_outputs(folder):
    """The files and columns that the manual names, but for files that are named by a result."""
    words = set(re.findall(r"\w+(?:\.\w+)*", " ".join(re.findall(r"`([^`\n]+)`", MANUAL))))
    result = {}
    for file, columns in uses.written(folder).items():
        named = [column for column in columns if column in words]
        kind = re.sub(r"\b(ann|fay|face)\b|(?<=_)ann", "NAME", Path(file).name)
        if (named or kind in words) and not re.search(r"\d", file):
            result[file] = named
    return result


def write_archive():
    """Every file but the reports, with no owner or time."""
    with tarfile.open(HERE / "files.tar.xz", "w:xz", preset=9) as archive:
        for path in sorted(filter(Path.is_file, Path().rglob("*"))):
            if path.name != "report.html":
                entry = tarfile.TarInfo(path.as_posix())
                entry.size = path.stat().st_size
                archive.addfile(entry, BytesIO(path.read_bytes()))


def write_json(name, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main():
    names = documented_names()
    write_json("names.json", commands(app) | {name: described(name) for name in names})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_scans()
        write_studies()
        write_picture_models()
        write_archive()
        classes = [kind for kind in map(resolve_name, names) if is_dataclass(kind)]
        write_json("contents.json", all_contents(classes))
        for name, line in uses.WRITERS.items():
            uses.run(app, f"{line} -o {name}")
        write_json("outputs.json", {n: documented_outputs(Path(n)) for n in uses.WRITERS})


if __name__ == "__main__":
    main()
