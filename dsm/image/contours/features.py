"""Feature maps F, which are high where a curve should lie, and the forces that lead to them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.sparse import diags_array, kronsum
from scipy.sparse.linalg import splu

from dsm.arrays import Floats, dots
from dsm.image.pixels import as_grey, enlarged, halved, stretched

MOST_FLOW_PIXELS = 40_000  # solved at once; a larger picture's flow comes from a smaller copy


def line_map(image: ArrayLike, sigma: float = 2.0, *, dark: bool = False) -> Floats:
    """A picture's (h, w) brightness, or `dark`ness, from 0 to 1, which draws curves to lines.
    Raising `sigma` (pixels) reaches farther.
    """
    smooth = ndimage.gaussian_filter(as_grey(image), sigma, mode="nearest")
    return stretched(-smooth if dark else smooth)


def edge_map(image: ArrayLike, sigma: float = 2.0) -> Floats:
    """The (h, w) size of a picture's gradient, from 0 to 1, which draws curves to edges. Raising
    `sigma` (pixels) reaches farther, less exactly.
    """
    dy, dx = np.gradient(line_map(image, sigma))
    return stretched(np.sqrt(dx * dx + dy * dy))


def slope(feature: Floats) -> Floats:
    """∇F, as (h, w, 2)."""
    return np.stack([np.gradient(feature, axis=axis) for axis in (1, 0)], axis=-1)


def gradient_vector_flow(feature: ArrayLike, smoothness: float = 0.2) -> Floats:
    """The (h, w, 2) slope of a feature map F, diffused over its flat parts and into hollows (Xu and
    Prince 1998). Raising `smoothness`, μ, ignores weaker edges.

    It solves μ∇²v = |∇F|²(v − ∇F).
    """
    return _flow(as_grey(feature), smoothness)


def _flow(feature: Floats, smoothness: float) -> Floats:
    near = slope(feature)
    weight = dots(near, near)
    height, width = feature.shape
    if feature.size > MOST_FLOW_PIXELS:
        flow = enlarged(_flow(halved(feature), smoothness) / 2, 2, feature.shape)
        near -= flow
        near *= (weight / (weight + smoothness * weight.max() + 1e-12))[..., None]
        flow += near
        return flow

    def second_difference(count: int) -> object:
        first = diags_array([-1.0, 1.0], offsets=[0, 1], shape=(count - 1, count))
        return first.T @ first

    weight = weight.ravel() / (weight.max() or 1) + 1e-9
    laplacian = kronsum(second_difference(width), second_difference(height))
    system = (smoothness * laplacian + diags_array(weight)).tocsc()
    flow = splu(system, "MMD_AT_PLUS_A").solve(weight[:, None] * near.reshape(-1, 2))
    return np.asarray(flow.reshape(near.shape), dtype=np.float32)
