"""Rows of faces, plain or coloured by a map. Landmarks are drawn as dots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from PIL import Image

from dsm.arrays import Floats, Ints, Mask, lengths
from dsm.surface.mesh import Mesh
from dsm_viewer.figures.palette import CLAY
from dsm_viewer.figures.picture import DOTS_PER_INCH, FAINT, INK, WIDTH_INCHES, pictured
from dsm_viewer.figures.render import render
from dsm_viewer.figures.view import FRONT_DEGREES, SIDE_DEGREES, THREE_QUARTERS_DEGREES, View

Box = tuple[float, float, float, float]  # left, bottom, width and height, in inches

FRONT, OBLIQUE, SIDE = FRONT_DEGREES, THREE_QUARTERS_DEGREES, SIDE_DEGREES
NO_VALUE = (150, 150, 150)
FEWEST_COLUMNS = 3
TALLEST, FLATTEST = 1.25, 0.6  # a panel's height over its width
ARROW_SHARE = 0.13  # the longest arrow, of the shape's size
SHORTEST_BAR_INCHES = 1.25
MOST_NUMBERED = 40  # landmarks
# In inches.
BAR_SPACE, TITLE_SPACE, HEADING_SPACE, FOOT_SPACE, MARGIN_SPACE = 0.85, 0.22, 0.2, 0.26, 0.1
_ARROW = {"arrowstyle": "->", "linewidth": 0.6, "color": INK, "shrinkA": 0, "shrinkB": 0}


@dataclass(frozen=True)
class Scale:
    """A colour bar. One that starts below zero is blue to red, about white."""

    label: str
    low: float
    high: float
    whole_numbers: bool = False

    @staticmethod
    def fitting(label: str, values: Floats | Sequence[Floats], signed: bool = False) -> "Scale":
        """A scale from zero, or symmetric about it, that holds every value."""
        known = np.abs(np.asarray(values)[np.isfinite(values)])
        high = float(known.max(initial=0)) or 1.0
        return Scale(label, -high if signed else 0.0, high)

    @property
    def colours(self) -> Colormap:
        if self.low < 0:  # without the darkest ends, which would hide the shading
            return ListedColormap(matplotlib.colormaps["RdBu_r"](np.linspace(0.04, 0.96, 255)))
        return ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.08, 1, 255)))


@dataclass(frozen=True, eq=False)
class Panel:
    """Upright (v, d) `points`, rotated by `degrees`. `values` are coloured only where `shown`.

    `colours` are the skin's own. Landmarks get lines from their `origin`, and magnified `arrows`.
    """

    title: str
    points: Floats
    values: Floats | None = None
    degrees: float = FRONT
    shown: Mask | None = None
    colours: Floats | None = None
    origin: Floats | None = None
    arrows: Floats | None = None


@dataclass(frozen=True, eq=False)
class Row:
    """Panels that share a colour bar."""

    panels: Sequence[Panel]
    scale: Scale | None = None
    heading: str = ""


def around(panel: Panel) -> list[Panel]:
    """A panel from the subject's right, front and left; or alone, if it is flat."""
    if panel.points.shape[1] == 2:
        return [panel]
    sides = {"From the right": OBLIQUE, panel.title or "Front": FRONT, "From the left": -OBLIQUE}
    return [replace(panel, title=title, degrees=degrees) for title, degrees in sides.items()]


def towards(points: Floats, values: Floats, degrees: float = OBLIQUE) -> float:
    """The angle that shows the side on which a map is greatest."""
    peak = points[np.nan_to_num(np.abs(values)).argmax(), 0]
    return -degrees if peak > (points[:, 0].min() + points[:, 0].max()) / 2 else degrees


@pictured
def face_figure(rows: Sequence[Row], triangles: Ints) -> Figure:
    """All panels have one scale, which a bar at the foot gives."""
    rows = [replace(row, panels=_drawable(row.panels)) for row in rows]
    panels = [panel for row in rows for panel in row.panels]
    columns = max(FEWEST_COLUMNS, *(len(row.panels) for row in rows))
    width = (WIDTH_INCHES - BAR_SPACE * any(row.scale for row in rows)) / columns
    spans = np.max([np.ptp(rotated(p.points, p.degrees)[:, :2], axis=0) for p in panels], axis=0)
    height = width * float(np.clip(spans[1] / spans[0], FLATTEST, TALLEST))
    height = max(height, SHORTEST_BAR_INCHES)
    extent = float(max(spans[1], spans[0] * height / width)) * (1.06 if len(triangles) else 1.3)
    steps = [height + TITLE_SPACE + HEADING_SPACE * bool(row.heading) for row in rows]
    top = sum(steps) + FOOT_SPACE
    figure = Figure(figsize=(WIDTH_INCHES, top))
    inches = figure.dpi_scale_trans
    pixels = int(width * DOTS_PER_INCH), int(height * DOTS_PER_INCH)
    for row, step in zip(rows, steps, strict=True):
        figure.text(0.05, top - 0.05, row.heading, transform=inches, va="top", weight="bold")
        top -= step
        start = width * (columns - len(row.panels)) / 2
        for index, panel in enumerate(row.panels):
            left = start + index * width
            figure.text(
                left + width / 2, top + height + 0.03, panel.title, transform=inches, ha="center"
            )
            colours = _colours(panel, row.scale)
            if len(triangles):
                image = _shaded(panel.points, triangles, panel.degrees, extent, pixels, colours)
                corner = int(left * DOTS_PER_INCH), int(top * DOTS_PER_INCH)
                figure.figimage(np.asarray(image), *corner)
            else:
                _dots(
                    figure,
                    (left, top, width, height),
                    panel,
                    colours,
                    extent / height,
                )
        if row.scale:
            box = (columns * width + 0.08, top + 0.08 * height, 0.1, 0.84 * height)
            _colour_bar(figure, box, row.scale, row.panels)
    _scale_bar(figure, extent, extent / height)
    if any(p.values is not None and np.isnan(p.values).any() for p in panels):
        foot = WIDTH_INCHES - MARGIN_SPACE, FOOT_SPACE / 2
        figure.text(*foot, "Dark grey: no value", transform=inches, ha="right", va="center")
    return figure


def _drawable(panels: Sequence[Panel]) -> list[Panel]:
    """Flat shapes have no side view."""
    return [p for p in panels if p.points.shape[1] == 3 or p.degrees == FRONT]


def upright(degrees: float) -> View:
    """The view of an upright shape, rotated by so many degrees."""
    return View(np.eye(3), np.zeros(3), 1.0).rotated(degrees)


def rotated(points: Floats, degrees: float) -> Floats:
    """(v, d) points in the three axes of that view."""
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1]))) @ upright(degrees).rotation.T


def _colours(panel: Panel, scale: Scale | None) -> Floats | None:
    if panel.values is None or scale is None:
        return panel.colours
    colours = 255 * scale.colours((panel.values - scale.low) / (scale.high - scale.low))[:, :3]
    if panel.shown is not None:
        colours[~panel.shown] = CLAY
    colours[np.isnan(panel.values)] = NO_VALUE
    return np.asarray(colours)


def _shaded(
    points: Floats, triangles: Ints, degrees: float, extent: float, pixels: tuple[int, int],
    colours: Floats | None,
) -> Image.Image:  # fmt: skip
    view = replace(upright(degrees).framing(points), extent=extent)
    return render(Mesh(points, triangles), view, pixels, colours)


def _axes(figure: Figure, box: Box) -> Axes:
    left, bottom, width, height = box / np.tile(figure.get_size_inches(), 2)
    return figure.add_axes((left, bottom, width, height))


def _scale_bar(figure: Figure, extent_mm: float, mm_per_inch: float) -> None:
    """A round length of up to a third of `extent_mm`, at the foot."""
    decade, inches = 10 ** np.floor(np.log10(extent_mm / 3)), figure.dpi_scale_trans
    length = decade * max(step for step in (1, 2, 5) if step * decade <= extent_mm / 3)
    end, level = MARGIN_SPACE + length / mm_per_inch, FOOT_SPACE / 2
    ends = [MARGIN_SPACE, end], [level, level]
    figure.add_artist(Line2D(*ends, color=INK, transform=inches, solid_capstyle="butt"))
    figure.text(end + MARGIN_SPACE / 2, level, f"{length:g} mm", transform=inches, va="center")


def _dots(
    figure: Figure, box: Box, panel: Panel, colours: Floats | None, mm_per_inch: float
) -> None:
    axes, flat = _axes(figure, box), rotated(panel.points, panel.degrees)[:, :2]
    if panel.origin is not None:
        lines = np.stack([rotated(panel.origin, panel.degrees)[:, :2], flat])
        axes.plot(lines[..., 0], lines[..., 1], color=FAINT, linewidth=0.8, zorder=0)
    if panel.arrows is not None:
        arrows = np.nan_to_num(panel.arrows)
        arrows *= ARROW_SHARE * np.ptp(flat, axis=0).max() / (lengths(arrows).max() or 1)
        for start, step in zip(flat, rotated(arrows, panel.degrees)[:, :2], strict=True):
            axes.annotate(
                "", start + step, start, arrowprops=_ARROW, annotation_clip=False, zorder=0
            )
    fill = INK if colours is None else colours / 255
    axes.scatter(
        flat[:, 0],
        flat[:, 1],
        s=10 if colours is None else 26,
        c=fill,
        edgecolors=INK,
        linewidths=0.3,
    )
    for number, point in enumerate(flat if len(flat) <= MOST_NUMBERED else [], 1):
        axes.annotate(str(number), point, (3, 2), textcoords="offset points", size=5, color=FAINT)
    centre = (flat.min(axis=0) + flat.max(axis=0)) / 2
    half = np.array(box[2:]) * mm_per_inch / 2
    axes.set(
        xlim=centre[0] + half[0] * np.array([-1, 1]), ylim=centre[1] + half[1] * np.array([-1, 1])
    )
    axes.set_axis_off()


def _colour_bar(figure: Figure, box: Box, scale: Scale, panels: Sequence[Panel]) -> None:
    values = np.concatenate([p.values for p in panels if p.values is not None] or [np.zeros(0)])
    ends = ("neither", "min", "max", "both")[
        int((values < scale.low).any()) + 2 * int((values > scale.high).any())
    ]
    bar = figure.colorbar(
        ScalarMappable(Normalize(scale.low, scale.high), scale.colours),
        _axes(figure, box),
        extend=ends,
        ticks=MaxNLocator(6, integer=scale.whole_numbers, steps=[1, 2, 5, 10]),
    )
    bar.set_label(scale.label, size=7)
    bar.ax.tick_params(labelsize=7, length=2)
