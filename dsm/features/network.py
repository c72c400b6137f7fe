"""A small U-Net (Ronneberger et al. 2015) that gives a heatmap for each point."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dsm.arrays import Floats

# A heatmap's cell is this many pixels wide.
STRIDE = 2
# Name: the kernel's width and its stride. The 1 by 1 layers are linear, and the rest rectified.
LAYERS = {
    "down1": (4, 2), "down2": (3, 2), "level2": (3, 1), "down3": (3, 2), "level3": (3, 1),
    "down4": (3, 2), "level4": (3, 1), "bottom": (3, 1), "narrow3": (1, 1), "up3": (3, 1),
    "narrow2": (1, 1), "up2": (3, 1), "narrow1": (1, 1), "up1": (3, 1), "heatmaps": (1, 1),
}  # fmt: skip


def u_net(pictures: Any, layer: Callable[[str, Any], Any], doubled: Callable[[Any], Any]) -> Any:
    """The network's wiring, on NumPy's arrays to run it and on PyTorch's to train it."""
    first = layer("down1", pictures)
    second = layer("level2", layer("down2", first))
    third = layer("level3", layer("down3", second))
    fourth = layer("down4", third)
    fourth = fourth + layer("bottom", layer("level4", fourth))
    third = layer("up3", third + doubled(layer("narrow3", fourth)))
    second = layer("up2", second + doubled(layer("narrow2", third)))
    return layer("heatmaps", layer("up1", first + doubled(layer("narrow1", second))))


def heatmap_logits(weights: Mapping[str, Floats], name: str, pictures: Floats) -> Floats:
    """Run the network called `name` on (n, h, w, channels) pictures: (n, points, h / 2, w / 2)."""

    def layer(step: str, values: Floats) -> Floats:
        width, stride = LAYERS[step]
        patches = _patches(values, width, stride) if width > 1 else values
        kernel = weights[f"{name}.{step}.kernel"]
        result = patches.reshape(-1, len(kernel)) @ kernel
        result += weights[f"{name}.{step}.bias"]
        if width > 1:
            np.maximum(result, 0, out=result)
        return result.reshape(*patches.shape[:3], -1)

    logits = u_net(pictures, layer, lambda values: values.repeat(2, axis=1).repeat(2, axis=2))
    return np.ascontiguousarray(logits.transpose(0, 3, 1, 2))


def _patches(values: Floats, width: int, stride: int) -> Floats:
    """(n, rows, columns, width, width, channels): what the kernel covers, with zeros around."""
    count, rows, columns, channels = values.shape
    padded = np.zeros((count, rows + 2, columns + 2, channels), values.dtype)
    padded[:, 1:-1, 1:-1] = values
    windows = sliding_window_view(padded, (width, width), axis=(1, 2))
    return windows[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3)
