"""Scenes of models, fits and meshes, for a notebook, a page of their own or a pyvista window.

The package also draws the report, and serves the screens of `dsm view` and `dsm landmark`.
"""

from dsm_viewer.app.scene import Scene
from dsm_viewer.app.scenes import fit_scene, mesh_scene, model_scene, series_scene

__all__ = ["Scene", "fit_scene", "mesh_scene", "model_scene", "series_scene"]
