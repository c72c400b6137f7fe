"""A scene in pyvista, for a desktop window."""

import os
import sys
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from dsm.errors import DsmError
from dsm.interop import to_pyvista
from dsm_viewer.app.scene import Scene
from dsm_viewer.figures.palette import CLAY, LANDMARK

SLIDERS = 6  # As many modes as fit down a window's side.
REACH_SD = 3.0
DOT_PIXELS = 10
ROOM_FACTOR = 1.3  # For a second panel or a colour bar.


def has_screen() -> bool:
    """Whether a window can open here."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def scene_plotter(scene: Scene, **options: Any) -> Any:
    """A plotter with the scene's first map and its sliders. A scan is beside its fit."""
    try:
        pyvista = import_module("pyvista")
    except ModuleNotFoundError:
        raise DsmError(
            "A window needs pyvista, from the extra 'desktop': "
            "pip install 'dense-surface-models[desktop]'."
        ) from None
    plotter = pyvista.Plotter(shape=(1, 2 if scene.scan else 1), title=scene.title, **options)
    placed = scene.landmarks.points[scene.landmarks.placed] if scene.landmarks else ()
    dots = pyvista.PolyData(placed) if len(placed) else None
    surface = to_pyvista(scene.mesh)
    panels = [(surface, _colouring(scene, surface))]
    if scene.scan:
        scan = to_pyvista(scene.scan)
        panels.insert(0, (scan, _own_colours(scan)))
    for column, (mesh, colouring) in enumerate(panels):
        plotter.subplot(0, column)
        actor = plotter.add_mesh(mesh, **colouring)
        actor.prop.interpolation = "phong"
        _shade(mesh)
        if dots:
            plotter.add_points(
                dots, color=LANDMARK, point_size=DOT_PIXELS, render_points_as_spheres=True
            )
    if scene.modes:
        _mode_sliders(plotter, scene, surface, dots)
    if scene.series:
        _series_slider(plotter, scene, surface)
    view = scene.view
    plotter.link_views()
    plotter.enable_parallel_projection()
    eye = view.centre + 3 * view.extent * view.rotation[2]
    plotter.camera_position = [tuple(eye), tuple(view.centre), tuple(view.rotation[1])]
    plotter.camera.parallel_scale = (
        view.extent / 2 * (ROOM_FACTOR if scene.scan or scene.maps else 1)
    )
    return plotter


def _own_colours(mesh: Any) -> dict[str, object]:
    return {"scalars": "RGB", "rgb": True} if "RGB" in mesh.point_data else {"color": CLAY}


def _colouring(scene: Scene, surface: Any) -> dict[str, object]:
    from matplotlib.colors import LinearSegmentedColormap

    if not scene.maps:
        return _own_colours(surface)
    for each in scene.maps:
        surface.point_data[each.label] = np.atleast_2d(each.values)[0].copy()
    first = scene.maps[0]
    ramp = LinearSegmentedColormap.from_list("ramp", np.divide(first.ramp, 255))
    return {"scalars": first.label, "cmap": ramp, "clim": (first.low, first.high)}


def _shade(mesh: Any) -> None:
    mesh.point_data.active_normals = mesh.compute_normals(cell_normals=False)["Normals"]


def _mode_sliders(plotter: Any, scene: Scene, surface: Any, dots: Any) -> None:
    assert scene.modes
    moves, marks = scene.modes.moves[:SLIDERS], scene.modes.marks
    b = np.zeros(len(moves))

    def move(mode: int, value: float) -> None:
        b[mode] = value
        surface.points = vertices = scene.mesh.vertices + np.tensordot(b, moves, 1)
        _shade(surface)
        if dots and marks:
            dots.points = marks.interpolate(vertices)

    for mode in range(len(moves)):
        title, height = f"Mode {mode + 1} (SD)", 0.92 - 0.15 * mode
        _slider(plotter, partial(move, mode), (-REACH_SD, REACH_SD), title, height)


def _series_slider(plotter: Any, scene: Scene, surface: Any) -> None:
    series = scene.series
    assert series

    def move(value: float) -> None:
        frame = round(value)
        surface.points = series.vertices[frame].copy()
        for each in scene.maps:
            surface.point_data[each.label][:] = each.values[frame]
        _shade(surface)
        plotter.add_text(series.labels[frame], position="upper_right", name="frame")

    _slider(plotter, move, (0, len(series.labels) - 1), series.name, 0.92, fmt="")


def _slider(
    plotter: Any, move: Any, span: tuple[float, float], title: str, height: float, fmt: str = "%.1f"
) -> None:
    ends = {"pointa": (0.03, height), "pointb": (0.22, height)}
    looks = {"style": "modern", "title_height": 0.02, "slider_width": 0.02, "tube_width": 0.005}
    plotter.add_slider_widget(
        move, span, value=0, title=title, interaction_event="always", fmt=fmt, **ends, **looks
    )
