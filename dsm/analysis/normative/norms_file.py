"""The norms file: sums over many controls, with no name and no one's face."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.analysis.anthropometry.atlas import Atlas, atlas_from, atlas_parts
from dsm.analysis.normative.curves import Curve, Curves
from dsm.analysis.normative.norms import Norms
from dsm.arrays import Ints
from dsm.io.archive import Arrays, Header, read_archive, shape_arrays, shape_from, write_archive
from dsm.version import FIRST_GENERATION

KIND = "face norms"


@dataclass(frozen=True, eq=False)
class SharedNorms:
    """What a norms file holds: `norms` of some (v,) `vertices` of the mesh that `base` identifies.

    `measure_curves` has a value for each of the `measures`. If size was removed, they were taken
    on faces scaled to the centroid `size`. The `atlas` is the controls', and their scans were
    registered with these `models` by this `generation` of dsm's registration, or None by another.
    """

    norms: Norms
    base: str
    vertices: Ints
    measures: tuple[str, ...]
    measure_curves: Curves
    size: float
    atlas: Atlas | None = None
    generation: int | None = None
    models: tuple[str, ...] = ()


def write_norms(path: str | Path, shared: SharedNorms) -> None:
    """Write a .dsm file of norms, which should be those of `dsm.analysis.normative.disclosure`."""
    norms = shared.norms
    arrays: dict[str, NDArray[Any]] = {
        "mean": norms.mean,
        "triangles": norms.triangles,
        "centiles": norms.centiles,
        "vertices": shared.vertices,
        **shape_arrays(norms.variation, "variation/"),
    }
    header = {"base": shared.base, "size_removed": norms.size_removed, "measures": shared.measures}
    header |= {"generation": shared.generation, "models": shared.models}
    if shared.atlas:
        names, places = atlas_parts(shared.atlas)
        header, arrays = {**header, **names}, arrays | places
    sexes = {}
    for part, curves in (("shape", norms.curves), ("measures", shared.measure_curves)):
        sexes[part] = list(curves.by_sex)
        for index, curve in enumerate(curves.by_sex.values()):
            arrays |= {f"{part}/{index}/{name}": np.asarray(a) for name, a in vars(curve).items()}
    write_archive(path, KIND, {**header, "size": shared.size, "sexes": sexes}, arrays)


def read_norms(path: str | Path) -> SharedNorms:
    """Read the norms file that `dsm analyse growth` wrote, or raise ReadError."""
    return read_archive(path, {KIND: _norms_from})


def _norms_from(header: Header, arrays: Arrays) -> SharedNorms:
    def curves(part: str, shape: tuple[int, int]) -> Curves:
        result = {}
        for index, sex in enumerate(header["sexes"][part]):
            own: dict[str, Any] = {
                f.name: arrays[f"{part}/{index}/{f.name}"] for f in fields(Curve)
            }
            own["people"] = int(own["people"].item())
            curve = result[str(sex)] = Curve(**own)
            knots = len(curve.knots)
            expected = (knots, 6, shape[0]), (knots, 3, *shape)
            if knots < 2 or (curve.moments.shape, curve.sums.shape) != expected:
                raise ValueError("its sums do not match its mesh")
        return Curves(result)

    mean, triangles, measures = arrays["mean"], arrays["triangles"], tuple(header["measures"])
    shape = curves("shape", (len(mean), mean.shape[1] + bool(len(triangles))))
    norms = Norms(
        mean, triangles, bool(header["size_removed"]), shape, shape_from(arrays, "variation/"),
        arrays["centiles"],
    )  # fmt: skip
    measured = curves("measures", (len(measures), 1))
    return SharedNorms(
        norms, header["base"], arrays["vertices"], measures, measured, float(header["size"]),
        atlas_from(header, arrays), header.get("generation", FIRST_GENERATION),
        tuple(header.get("models", ())),
    )  # fmt: skip
