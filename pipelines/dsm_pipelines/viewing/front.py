"""Finding the front of a face that comes with no landmarks."""

from dsm.errors import DsmError
from dsm.surface.mesh import Mesh
from dsm.units import millimetres
from dsm_viewer.app.scenes import facing
from dsm_viewer.web.content import view_content


def find_front(mesh: Mesh) -> dict[str, object]:
    """The view and the unit's length that the built-in model finds, or nothing if it fails."""
    from dsm.api import fit

    try:
        found = fit(mesh)
    except DsmError:
        return {}
    if found.status == "failed":
        return {}
    mm = None if found.doubtful_size else millimetres(found.units)
    return {"view": view_content(*facing(mesh, found.landmarks)), "mm": mm}
