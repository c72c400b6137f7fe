"""Drawn faces of nobody, whose landmarks are known exactly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from dsm.arrays import Floats
from dsm.image.contours.templates import ellipse
from dsm.image.frame import rotation
from dsm.image.pixels import grid

PARTS = {
    "jaw": 11, "right_brow": 3, "left_brow": 3, "right_eye": 6, "left_eye": 6,
    "nose": 5, "mouth": 8,
}  # fmt: skip
LABELS = tuple(f"{part}_{i}" for part, count in PARTS.items() for i in range(1, count + 1))
FINENESS = 4  # drawn at this many times the size, and reduced
STROKE_POINTS = 121  # so that every part's landmarks are among them
NOISE = 4.0  # grey levels of 255


@dataclass(frozen=True, eq=False)
class Cartoon:
    """A drawn face: its (h, w, 3) `image`, and its (42, 2) `points` in the order of `LABELS`."""

    image: NDArray[np.uint8]
    points: Floats


def draw_face(
    person: int,
    smile: float = 0.0,
    *,
    size: tuple[int, int] = (256, 256),
    shift: tuple[float, float] = (0, 0),
    scale: float = 1.0,
    degrees: float = 0.0,
) -> Cartoon:
    """Draw the face that the number `person` seeds, with a `smile` from 0 to 1, in a picture of
    `size` (w, h). `shift` (pixels), `scale` and `degrees` pose it.
    """
    rng = np.random.default_rng(person)
    strokes = _strokes(rng.uniform(-1, 1, 10), smile)
    unit = 0.25 * min(size) * scale
    centre = (np.array(size) - 1) / 2 + shift

    def placed(points: Floats) -> Floats:
        return np.asarray(points @ rotation(np.radians(degrees)).T * unit + centre)

    skin = np.array([225, 180, 150]) * rng.uniform(0.7, 1.1)
    wall, hair = rng.uniform(40, 120, 3), rng.uniform(0.3, 1) * np.array([90, 60, 40])
    canvas = Image.new("RGB", (size[0] * FINENESS, size[1] * FINENESS), _ink(wall))
    pen, ring = ImageDraw.Draw(canvas), np.linspace(0, 1, STROKE_POINTS)

    def paint(points: Floats, colour: Floats, width: float = 0.0) -> None:
        path = ((placed(points) + 0.5) * FINENESS - 0.5).ravel().round().tolist()
        if width:
            pen.line(path, _ink(colour), round(width * unit * FINENESS), "curve")
        else:
            pen.polygon(path, _ink(colour))

    def oval(x: float, y: float, wide: float, high: float) -> Floats:
        return ellipse(ring, np.array([x, y, wide, high, 0]))

    (half_width, level), white = strokes["jaw"][-1], np.full(3, 240.0)
    paint(oval(0, 1.3, 0.45, 0.7), skin * 0.7)
    paint(oval(0, 2.5, 1.5, 1.05), rng.uniform(30, 220, 3))
    paint(oval(0, -0.45, half_width + 0.14, 0.95), hair)
    paint(oval(0, level, half_width, 0.85), skin)
    paint(strokes["jaw"], skin)
    for side in ("right", "left"):
        eye = strokes[f"{side}_eye"]
        (x, y), opening = eye[:-1].mean(axis=0), float(np.ptp(eye[:, 1])) / 2
        paint(strokes[f"{side}_brow"], hair, 0.06)
        paint(eye, white)
        paint(oval(x, y, 0.07, opening), hair * 0.6)
        paint(eye, skin * 0.4, 0.02)
    paint(strokes["nose"], skin * 0.6, 0.035)
    mouth = strokes["mouth"]
    paint(mouth, skin * [0.8, 0.45, 0.5])
    middle = (mouth[:, 1] + mouth[(STROKE_POINTS - 1 - np.arange(STROKE_POINTS)), 1]) / 2
    teeth = np.c_[0.85 * mouth[:, 0], middle + 0.5 * smile * (mouth[:, 1] - middle)]
    paint(teeth, white)
    paint(teeth, skin * 0.3, 0.015)

    pixels = np.asarray(canvas.reduce(FINENESS).filter(ImageFilter.GaussianBlur(0.5)), dtype=float)
    light = 1 + (grid(range(size[0]), range(size[1])) / size - 0.5) @ rng.uniform(-0.4, 0.4, 2)
    pixels = pixels * light[..., None] + rng.normal(0, NOISE, pixels.shape)
    landmarks = [_landmarks(strokes[part], count) for part, count in PARTS.items()]
    return Cartoon(pixels.clip(0, 255).astype(np.uint8), placed(np.vstack(landmarks)))


def _ink(colour: Floats) -> tuple[int, ...]:
    return tuple(int(value) for value in colour.clip(0, 255))


def _landmarks(stroke: Floats, count: int) -> Floats:
    is_closed = np.allclose(stroke[0], stroke[-1])
    return stroke[:: (STROKE_POINTS - 1) // (count - 1 + is_closed)][:count]


def _strokes(traits: Floats, smile: float) -> dict[str, Floats]:
    """Each part's curve, in half-widths of a usual face. The ten `traits` run from -1 to 1."""
    width, chin, square, apart, eye, brow, nose, wings, lips, low = traits
    t = np.linspace(-1, 1, STROKE_POINTS)
    arc, across, round_ = t * np.pi / 2, np.cos(np.pi * t), np.sin(np.pi * t)
    jaw_x = (0.92 + 0.09 * width) * np.sin(arc) * (1 + 0.07 * square * np.cos(arc) ** 2)
    strokes = {"jaw": np.c_[jaw_x, -0.15 + (1.25 + 0.1 * chin + 0.04 * smile) * np.cos(arc)]}
    for side, sign in (("right", -1), ("left", 1)):
        x, opening = 0.4 + 0.05 * apart, (0.085 + 0.015 * eye) * (1 - 0.25 * smile)
        height = -0.45 - 0.05 * brow + 0.06 * t**2
        strokes[f"{side}_brow"] = np.c_[sign * (x + 0.22 * t), height]
        lid = -0.2 + opening * round_
        strokes[f"{side}_eye"] = np.c_[sign * (x + (0.17 + 0.02 * eye) * across), lid]
    tip = 0.17 + 0.06 * nose + 0.12 * np.cos(arc)
    strokes["nose"] = np.c_[(0.16 + 0.03 * wings) * np.sin(1.3 * arc), tip]
    line = 0.62 + 0.05 * low - 0.13 * smile * across**2
    wide = 0.29 + 0.04 * lips + 0.09 * smile
    strokes["mouth"] = np.c_[
        wide * across, line + (0.08 + 0.05 * smile) * round_ * np.abs(round_) ** 0.3
    ]
    return strokes
