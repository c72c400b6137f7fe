"""The sculptor's tools: soft steps, smooth curves, and solids that blend into each other.

A solid is a function of (n, 3) points that is negative inside and near the surface is about the
distance to it, in millimetres.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.spatial.transform import Rotation

from dsm.arrays import Floats, lengths

Triple = tuple[float, float, float]


def ramp(values: Floats, start: float, end: float) -> Floats:
    """0 at `start` and before, 1 at `end` and beyond, smooth between. Either may be greater."""
    t = np.clip((values - start) / (end - start), 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def bell(values: Floats, width: float | Floats) -> Floats:
    """1 at zero, and 1/e at `width` to either side."""
    return np.asarray(np.exp(-np.minimum((values / width) ** 2, 40)))


def blob(points: Floats, centre: Triple, radii: Triple) -> Floats:
    """1 at `centre`, and 1/e on the ellipsoid of the given radii."""
    return bell(lengths((points - centre) / radii), 1)


def curve(values: Floats, knots: dict[float, float]) -> Floats:
    """The curve through `knots` that never overshoots them, level beyond the first and last."""
    at = sorted(knots)
    spline = PchipInterpolator(at, [knots[knot] for knot in at])
    return np.asarray(spline(np.clip(values, at[0], at[-1])))


def loop(corners: Sequence[Sequence[float]], count: int) -> Floats:
    """`count` points on a closed smooth curve through `corners`, as many between each pair."""
    spline = CubicSpline(np.arange(len(corners) + 1), [*corners, corners[0]], bc_type="periodic")
    return np.asarray(spline(np.linspace(0, len(corners), count, endpoint=False)))


def distance_to_line(points: Floats, line: Floats) -> Floats:
    """The distance from each point to the path through the rows of `line`."""
    steps = np.diff(line, axis=0)
    offsets = points[:, None] - line[:-1]
    along = np.clip(np.einsum("psd,sd->ps", offsets, steps) / lengths(steps) ** 2, 0, 1)
    return np.asarray(lengths(offsets - along[..., None] * steps).min(axis=1))


def unite(first: Floats, second: Floats, fillet: float | Floats) -> Floats:
    """The union of two solids, with the crease between them filled over about `fillet`."""
    overlap = np.maximum(1 - np.abs(first - second) / fillet, 0)
    return np.asarray(np.minimum(first, second) - overlap * overlap * overlap * fillet / 6)


def intersect(first: Floats, second: Floats, fillet: float | Floats) -> Floats:
    """What two solids share, with the edge rounded over about `fillet`."""
    return -unite(-first, -second, fillet)


def ellipsoid(points: Floats, centre: Triple, radii: Triple, turn: Triple = (0, 0, 0)) -> Floats:
    """The solid ellipsoid, turned about x, then y, then z by `turn` degrees."""
    axes = Rotation.from_euler("xyz", turn, degrees=True).as_matrix()
    scaled = (points - centre) @ (axes / radii)
    reach = lengths(scaled)
    return np.asarray(reach * (reach - 1) / np.maximum(lengths(scaled / radii), 1e-9))
