"""Other brows, lids and lips than the sculpture's, as lines in the front view. Millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.outlines import CREST, MIDDLE, STEPS, Outlines
from dsm.head.shaping import bell

ALONG = np.linspace(0, 1, STEPS)
OUTWARD = np.array([[-1.0], [1.0]])


def other_brows(lines: Outlines, rng: np.random.Generator) -> Outlines:
    """Brows of any height, arch, length and thickness."""
    t, top, bottom = ALONG, lines["brow_top"].copy(), lines["brow_bottom"].copy()
    bottom[..., 1] += rng.normal(0, 2.3) + rng.normal(0, 3.5) * (t - 0.5)
    bottom[..., 1] += rng.normal(0, 1.5) * (np.sin(np.pi * t) - 0.6)
    lids = lines["upper_lid"][..., 1].max(axis=1, keepdims=True)
    bottom[..., 1] += np.maximum(lids + 3 - bottom[:, 2:-4, 1].min(axis=1, keepdims=True), 0)
    thickness = rng.uniform(3.5, 11) * (1 - rng.uniform(0, 0.5) * t)
    top[..., 1] = bottom[..., 1] + _arch(t, 0.65, 0.45) * thickness
    ends = rng.normal(0, 2.5) * (1 - t) + rng.normal(0, 2.5) * t
    for line in (top, bottom):
        line[..., 0] += OUTWARD * ends
    return lines | {"brow_top": top, "brow_bottom": bottom}


def other_lids(lines: Outlines, rng: np.random.Generator) -> Outlines:
    """Openings from round to almond, with their corners elsewhere in the socket."""
    t, upper, lower = ALONG, lines["upper_lid"].copy(), lines["lower_lid"].copy()
    gap = (upper - lower)[:, MIDDLE, 1:2] * rng.normal(1.1, 0.09)
    inner = lower[:, 0, 1:2] + rng.normal(0, 0.8)
    outer = lower[:, -1, 1:2] + rng.normal(-0.3, 0.9)
    chord = inner + (outer - inner) * t
    sag = (chord - lower[..., 1])[:, MIDDLE, None] + rng.normal(0.2, 0.4)
    lower[..., 1] = chord - sag * _arch(t, rng.uniform(1, 1.6), rng.uniform(0.7, 1.4))
    upper[..., 1] = lower[..., 1] + gap * _arch(t, rng.uniform(0.9, 1.3), rng.uniform(0.65, 1.15))
    ends = rng.normal(1.4, 1.3) * (1 - t) + rng.normal(0.3, 1.4) * t
    for line in (upper, lower):
        line[..., 0] += OUTWARD * ends
    return lines | {"upper_lid": upper, "lower_lid": lower}


def other_lips(lines: Outlines, rng: np.random.Generator) -> Outlines:
    """Vermilion that is fuller or thinner than the lips' relief, with another Cupid's bow."""
    t, lines = ALONG, {name: line.copy() for name, line in lines.items()}
    # The lips meet a little below the deepest place that a scanner reaches.
    drop = rng.normal(0.7, 0.3) * (1 - t**2)
    for lip, fullness in (("upper", rng.normal(0.08, 0.12)), ("lower", rng.normal(-0.1, 0.14))):
        border, edge = lines[f"{lip}_vermilion"], lines[f"{lip}_edge"]
        taper = rng.uniform(-0.5, 0.15) * t**1.5
        border[..., 1] += (border - edge)[..., 1] * np.maximum(fullness + taper, -0.9)
        edge[..., 1] -= drop
    bow = lines["upper_vermilion"]
    bow[..., 1] -= (rng.exponential(0.8) - 0.4) * bell(t, 0.11)
    bow[..., 1] = np.maximum(bow[..., 1], lines["upper_edge"][..., 1] + 1 - t)
    widening = rng.normal(1.4, 0.8) * np.interp(np.arange(STEPS), (0, CREST, STEPS - 1), (0, 1, 0))
    bow[..., 0] += OUTWARD * widening
    return lines


def _arch(t: Floats, skew: float, pointedness: float) -> Floats:
    """0 at both ends and 1 midway. A `skew` over 1 moves its top towards the far end."""
    return np.asarray((np.sin(np.pi * t**skew) / np.sin(np.pi * 0.5**skew)) ** pointedness)
