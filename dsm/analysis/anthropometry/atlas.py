"""Landmarks and regions drawn on a base mesh, so that they are the same for every scan on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Floats, Mask
from dsm.io.archive import Arrays, Header
from dsm.landmarks import Landmarks
from dsm.surface.mesh import SurfacePoints


@dataclass(frozen=True, eq=False)
class Atlas:
    """The `places` of the landmarks of these `labels`, and a (v,) mask for each of the `regions`.

    The `borrowed` labels are not the mesh's own: the built-in model placed them on a mean face.
    """

    labels: tuple[str, ...]
    places: SurfacePoints
    regions: Mapping[str, Mask]
    borrowed: tuple[str, ...] = ()

    def landmarks(self, vertices: Floats) -> Landmarks:
        """The landmarks of any (v, d) shape on the base mesh."""
        return Landmarks(self.labels, self.places.interpolate(vertices))


def atlas_parts(atlas: Atlas) -> tuple[Header, dict[str, NDArray[Any]]]:
    """An atlas as part of an archive."""
    names = {"labels": atlas.labels, "borrowed": atlas.borrowed, "regions": list(atlas.regions)}
    arrays = {
        "atlas/corners": atlas.places.corners,
        "atlas/weights": atlas.places.weights,
        "atlas/regions": np.array(list(atlas.regions.values()), bool),
    }
    return {"atlas": names}, arrays


def atlas_from(header: Header, arrays: Arrays) -> Atlas | None:
    """The inverse of `atlas_parts`, if the archive has one."""
    if not (names := header.get("atlas")):
        return None
    places = SurfacePoints(arrays["atlas/corners"], arrays["atlas/weights"])
    if not len(names["labels"]) == len(places.corners) == len(places.weights):
        raise ValueError("its landmarks do not match their labels")
    regions = dict(zip(names["regions"], arrays["atlas/regions"], strict=True))
    return Atlas(tuple(names["labels"]), places, regions, tuple(names["borrowed"]))
