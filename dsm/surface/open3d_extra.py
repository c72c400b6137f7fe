"""Open3D, which comes with the extra `clouds`."""

import importlib
from typing import Any

from dsm.errors import DsmError

_OPEN3D_LIBRARIES = "libusb-1.0-0 libegl1 libgl1 libgomp1"


def import_open3d() -> Any:
    """The open3d module, or a DsmError that says what to install."""
    try:
        return importlib.import_module("open3d")
    except ModuleNotFoundError as error:
        raise DsmError(
            "This needs Open3D, from the extra 'clouds': "
            "pip install 'dense-surface-models[clouds]'."
        ) from error
    except (ImportError, OSError) as error:
        raise DsmError(
            f"Open3D is installed but cannot load its system libraries ({error}). "
            f"On Debian or Ubuntu: sudo apt install {_OPEN3D_LIBRARIES}."
        ) from error
