"""Scans, studies and a running server for the tests of the viewer and the editor."""

import threading
from contextlib import contextmanager

import numpy as np

from dsm.io import write_mesh
from dsm_pipelines.execution.runs import Run
from dsm_pipelines.fit import fit_study
from dsm_viewer.app.server import Server
from specimens import head_scan, sheet

HOSTILE = "a&lt;b '${1}' {{2}}"  # A name that every system allows, and that markup would change.


def scanned(seed):
    return head_scan(seed, age=30, any_pose=False)


def write_scans(folder, *names):
    folder.mkdir(exist_ok=True)
    for seed, name in enumerate(names):
        write_mesh(folder / f"{name}.ply", scanned(seed).mesh)
    return folder


def make_study(folder):
    """Five good scans, and one that cannot be read."""
    scans = write_scans(folder / "scans", "ann", "ben", "cy", "dee", HOSTILE)
    (scans / "torn.ply").write_text("ply\nformat")
    fit_study(Run([scans], folder / "study", jobs=1), "built-in")
    return folder / "study"


def relief(side, step, height):
    """A square grid about the origin, whose z is `height(x, y)`."""
    flat = sheet(side, (side - 1) * step)
    x, y, _ = flat.vertices.T - side // 2 * step
    return flat.with_vertices(np.c_[x, y, height(x, y)])


@contextmanager
def served(app):
    with Server(app) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
