"""What a user does with the stored files. make.py does it with the release, the tests with today's.

Paths are from the folder that files.tar.xz unpacks to.
"""

import csv
import shlex
from dataclasses import is_dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

import dsm
import dsm.image
from dsm.analysis import read_norms
from dsm.io import read_vertex_values
from dsm_pipelines.study import Study
from dsm_pipelines.viewing.study_view import scan_scene

KINDS = ("cascade", "aam", "asm")
FIT = "fit scans -m built/model.dsm -o fitted --jobs 1"
BUILD = "build scans --base base.ply -o built --jobs 1"
STUDY = "fitted --table subjects.csv"
QUICK = "--permutations 19 --jobs 1"

# Each is given `-o NAME`.
WRITERS = {
    "fit": "fit new -m built/model.dsm --jobs 1",
    "fit-classic": "fit new -m classic.dsm --method classic --no-report --jobs 1",
    "export": "export built --obj --vtp --glb --slicer --tps --morphologika --npy",
    "pca": "analyse pca built --modes 1",
    "regress": f"analyse regress {STUDY} --formula 'age + age^2' {QUICK}",
    "compare": f"analyse compare {STUDY} --group sex {QUICK}",
    "growth": f"analyse growth {STUDY}",
    "signature": f"analyse signature {STUDY} --controls norms.dsm --scan ann",
    "classify": f"analyse classify {STUDY} --group sex --folds 3 --region nose",
    "asymmetry": f"analyse asymmetry {STUDY} --scan ann",
    "change": "analyse change fitted --before ann --after ben",
    "measure": f"analyse measure {STUDY} --controls norms.dsm",
    "evaluate": "model evaluate built/model.dsm",
    "image-fit": "image fit pictures -m cascade.dsm --starts pictures --jobs 1",
    "image-track": "image track pictures -m asm.dsm --start pictures/face.csv",
    "image-segment": "image segment pictures --method circle --box 30 20 100 110 --jobs 1",
    "image-modes": "image modes aam.dsm --count 1",
}


def run(app, line):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def written(folder):
    """Each result file in a folder, with its columns or the names of its values."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.*"))}
    return {name: _columns(path) for name, path in files.items() if not name.startswith(".")}


def _columns(path):
    if path.suffix == ".csv":
        return next(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    return list(read_vertex_values(path)) if path.suffix == ".ply" else []


def opened(name):
    """A stored model, norms, or "STUDY:SCAN", as Python gives it."""
    if name == "norms.dsm":
        return read_norms(name)
    if name.removesuffix(".dsm") in KINDS:
        return dsm.image.load_model(name)
    if name.endswith(".dsm"):
        return dsm.load_model(name)
    study, scan = name.split(":")
    return scan_scene(Study(Path(study)), scan)


def digests(value):
    """A hash of every array and plain value within, whatever the fields on the way are called."""
    if is_dataclass(value):
        value = tuple(getattr(value, name) for name in value.__dataclass_fields__)
    if isinstance(value, dict):
        value = tuple(value.items())
    if isinstance(value, tuple | list):
        return [digest for part in value for digest in digests(part)]
    if value is None or isinstance(value, str):
        return [repr(value)]
    array = np.asarray(value, dtype="<f8")
    return [f"{array.shape} {sha256(array.tobytes()).hexdigest()[:12]}"]
