"""The regions of any face mesh, found from ten of its landmarks."""

from collections.abc import Mapping

import numpy as np

from dsm.analysis.errors import AnalysisError
from dsm.arrays import Floats, Mask
from dsm.landmarks import Landmarks
from dsm.shape import procrustes, thin_plate_spline

REGIONS = ("forehead", "eyes", "nose", "cheeks", "mouth", "chin")
WHOLE = "face"
# The regions are drawn on a front view of the neutral sculpted head, whose landmarks are here.
CHART_MM = {
    "exocanthion_r": (-45, 0, 74),
    "endocanthion_r": (-16, -1, 79),
    "endocanthion_l": (16, -1, 79),
    "exocanthion_l": (45, 0, 74),
    "nasion": (0, 7, 95),
    "pronasale": (0, -32, 117),
    "subnasale": (0, -45, 102),
    "cheilion_r": (-26, -66, 87),
    "cheilion_l": (26, -66, 87),
    "gnathion": (0, -105, 90),
}
FEWEST_LANDMARKS = 8
CHART_SMOOTHING = 0.05


def has_face_landmarks(landmarks: Landmarks) -> bool:
    """Whether these 3D landmarks are enough to find the regions."""
    placed = landmarks.select(list(CHART_MM)).placed.sum()
    return landmarks.points.shape[1] == 3 and bool(placed >= FEWEST_LANDMARKS)


def face_regions(points: Floats, landmarks: Landmarks) -> dict[str, Mask]:
    """A (v,) mask of a face's (v, 3) points for each region, from its standard landmarks.

    The regions are forehead, eyes, nose, cheeks, mouth and chin. They do not overlap.
    """
    if not has_face_landmarks(landmarks):
        raise AnalysisError(f"Regions need {FEWEST_LANDMARKS} of these: {', '.join(CHART_MM)}.")
    own = landmarks.select(list(CHART_MM))
    source, target = own.points[own.placed], np.array(list(CHART_MM.values()), float)[own.placed]
    pose = procrustes(source, target, scale=True)
    posed = pose(points)
    chart = thin_plate_spline(pose(source)[:, :2], target[:, :2], CHART_SMOOTHING)
    across, y = chart(posed[:, :2]).T
    x, z = np.abs(across), posed[:, 2]
    outlines = {  # where two overlap, the first wins
        "nose": (y > -47) & (y < 11) & (x < np.interp(y, [-33, -12, 0], [22, 14, 10])),
        "eyes": ((x - 31) / 23) ** 2 + ((y - 1) / 16) ** 2 < 1,
        "mouth": (np.abs(x / 33) ** 3 + np.abs((y + 65) / 19) ** 3 < 1),
        "chin": (y < -80) & (y > -118) & (x < 32) & (z > 60),
        "forehead": (y > 11) & (y < 85) & (x < 58),
        "cheeks": (y < -10) & (y > -85) & (x < 64),
    }
    free, regions = z > 35, {}
    for name, inside in outlines.items():
        regions[name] = inside & free
        free = free & ~inside
    return {name: regions[name] for name in REGIONS if regions[name].any()}


def regional_means(values: Floats, areas: Floats, regions: Mapping[str, Mask]) -> Floats:
    """The (..., regions) means by area of (..., v) values, passing over NaN."""
    known, shares = np.isfinite(values), np.array(list(regions.values()), float).T
    totals = (known * areas) @ shares
    sums = (np.where(known, values, 0) * areas) @ shares
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))


def regional_rms(values: Floats, areas: Floats, regions: Mapping[str, Mask]) -> Floats:
    """The same, of the root mean square."""
    return np.sqrt(regional_means(values**2, areas, regions))
