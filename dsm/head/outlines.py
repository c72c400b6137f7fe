"""The lines of a head's lids, brows and lips, and the detector's points on them."""

from functools import cache

import numpy as np

from dsm.arrays import Floats
from dsm.features.labels import FEATURE_LABELS
from dsm.head.anatomy import landmark_vertices
from dsm.head.eyes import LOWER_LID_MM, UPPER_LID_MM
from dsm.head.mouth import LIP_LINE_MM, LOWER_HEIGHT_MM, UPPER_HEIGHT_MM
from dsm.head.neutral import neutral_head
from dsm.head.sculpture import Head
from dsm.head.shaping import curve, ramp
from dsm.landmarks import Landmarks
from dsm.surface.mesh import SurfacePoints
from dsm.surface.raster import nearest_triangles

# Each line has this many points on each side of the face, running outward from the midline.
STEPS = 17
MIDDLE = STEPS // 2
CREST = 3
# By x, on the neutral head.
BROW_TOP_MM: dict[float, float] = {11: 14, 13.5: 18, 24: 20, 38: 21, 47: 18.6, 55: 12}
BROW_BOTTOM_MM: dict[float, float] = {11: 14, 13.5: 11.3, 24: 12.2, 38: 14.4, 47: 14.2, 55: 12}
# A lip's inner edge is where the skin at these distances from the lip line leads.
LIP_EDGE_MM = (1.0, 2.0)
LIP_LINES = ("upper_vermilion", "upper_edge", "lower_edge", "lower_vermilion")
NOSE = ("pronasale", "subnasale", "alare", "subalare")
# The line that each point is on, and its step along it.
ON_LINES = {
    "endocanthion": ("upper_lid", 0),
    "exocanthion": ("upper_lid", -1),
    "palpebrale_superius": ("upper_lid", MIDDLE),
    "palpebrale_inferius": ("lower_lid", MIDDLE),
    "upper_lid_medial": ("upper_lid", MIDDLE // 2),
    "upper_lid_lateral": ("upper_lid", 3 * MIDDLE // 2),
    "lower_lid_medial": ("lower_lid", MIDDLE // 2),
    "lower_lid_lateral": ("lower_lid", 3 * MIDDLE // 2),
    "superciliare": ("brow_top", MIDDLE),
    "brow_medial": ("brow_top", 0),
    "brow_lateral": ("brow_top", -1),
    "labiale_superius": ("upper_vermilion", 0),
    "crista_philtri": ("upper_vermilion", CREST),
    "upper_vermilion": ("upper_vermilion", MIDDLE + 1),
    "cheilion": ("upper_vermilion", -1),
    "labiale_inferius": ("lower_vermilion", 0),
    "lower_vermilion": ("lower_vermilion", MIDDLE),
    "stomion_superius": ("upper_edge", 0),
    "stomion_inferius": ("lower_edge", 0),
    **{name: ("nose", step) for step, name in enumerate(NOSE)},
}

# By the line's name, (2, steps, 3): the subject's right side and then their left.
Outlines = dict[str, Floats]


def feature_points(head: Head) -> Landmarks:
    """The points of `dsm.features.face.FEATURE_LABELS` on a sculpted head."""
    return Landmarks(FEATURE_LABELS, points_on(outlines_of(head.mesh.vertices)))


def outlines_of(vertices: Floats) -> Outlines:
    """The lines on a head with these vertices."""
    lines = {name: places.interpolate(vertices) for name, places in _places().items()}
    for edge in ("upper_edge", "lower_edge"):
        lines[edge] = 2 * lines[edge] - lines.pop(f"beyond_{edge}")
    return {name: line.reshape(2, -1, 3) for name, line in lines.items()}


def points_on(lines: Outlines) -> Floats:
    """The (f, 3) points of `FEATURE_LABELS`."""
    points = {"stomion": (lines["upper_edge"][0, 0] + lines["lower_edge"][0, 0]) / 2}
    for name, (line, step) in ON_LINES.items():
        right, left = lines[line][:, step]
        points |= {name: left, f"{name}_r": right, f"{name}_l": left}
    return np.array([points[label] for label in FEATURE_LABELS])


def across_mouth(line: Floats) -> Floats:
    """Both halves of a line of the lips as one, from the right corner to the left."""
    return np.vstack([line[0, :0:-1], line[1]])


@cache
def _places() -> dict[str, SurfacePoints]:
    labels, index = landmark_vertices()
    left = [label.removesuffix("_l") for label in labels]
    at = dict(zip(left, neutral_head().mesh.vertices[index, :2], strict=True))
    inner, outer, corner = at["endocanthion"], at["exocanthion"], at["cheilion"]
    halves, crest = (0, MIDDLE, STEPS - 1), (0, CREST, STEPS - 1)
    brow_ends = [np.array([x, BROW_TOP_MM[x]]) for x in (min(BROW_TOP_MM), max(BROW_TOP_MM))]

    def lip(sign: int, heights: dict[float, float]) -> dict[float, float]:
        x = np.linspace(0, corner[0], 4 * STEPS)
        height = curve(x, heights) - curve(x[-1:], heights) * ramp(x, 0.6 * x[-1], 1.4 * x[-1]) * 2
        return dict(zip(x, curve(x, LIP_LINE_MM) + sign * height, strict=True))

    lines = {
        "upper_lid": _through(UPPER_LID_MM, halves, [inner, at["palpebrale_superius"], outer]),
        "lower_lid": _through(LOWER_LID_MM, halves, [inner, at["palpebrale_inferius"], outer]),
        "brow_top": _through(BROW_TOP_MM, halves, [brow_ends[0], at["superciliare"], brow_ends[1]]),
        "upper_vermilion": _through(
            lip(1, UPPER_HEIGHT_MM), crest, [at["labiale_superius"], at["crista_philtri"], corner]
        ),
        "lower_vermilion": _through(
            lip(-1, LOWER_HEIGHT_MM), (0, STEPS - 1), [at["labiale_inferius"], corner]
        ),
    }
    x, top = lines["brow_top"].T
    thickness = curve(x, BROW_TOP_MM) - curve(x, BROW_BOTTOM_MM)
    lines["brow_bottom"] = np.column_stack([x, top - thickness])
    lip_line = _through(LIP_LINE_MM, (0, STEPS - 1), [at["stomion"], corner])
    for name, sign in (("upper_edge", 1), ("lower_edge", -1)):
        near, far = (lip_line + np.array([0, sign * gap]) for gap in LIP_EDGE_MM)
        lines |= {name: near, f"beyond_{name}": far}
    places = {name: _from_the_front(np.r_[line * (-1, 1), line]) for name, line in lines.items()}

    vertex = dict(zip(labels, index, strict=True))
    nose = [vertex[name if name in vertex else f"{name}_{side}"] for side in "rl" for name in NOSE]
    corners = np.column_stack([nose] * 3)
    return places | {"nose": SurfacePoints(corners, np.full(corners.shape, 1 / 3))}


def _through(knots: dict[float, float], steps: tuple[int, ...], anchors: list[Floats]) -> Floats:
    """(STEPS, 2) points of a curve, bent a little so that these `steps` are at the `anchors`."""
    anchor_x, anchor_y = np.transpose(anchors)
    x = np.interp(np.arange(STEPS), steps, anchor_x)
    bend = np.interp(x, anchor_x, anchor_y - curve(anchor_x, knots))
    return np.column_stack([x, curve(x, knots) + bend])


def _from_the_front(places: Floats) -> SurfacePoints:
    """The neutral head's skin at (n, 2) places in the front view."""
    head = neutral_head().mesh
    face, index = head.select(neutral_head().face)
    seen, weights = np.zeros((len(places), 1, 1), np.int32), np.zeros((len(places), 1, 1, 3))
    for n, (x, y) in enumerate(places):
        centred = face.vertices - (x, y, 0)
        nearest_triangles(centred, face.triangles, np.zeros((1, 1)), seen[n], weights[n])
    return SurfacePoints(index[face.triangles[seen.ravel()]], weights.reshape(-1, 3))
