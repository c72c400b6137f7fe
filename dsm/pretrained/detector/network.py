"""The network of `dsm.features.network` in PyTorch, for training."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsm.arrays import Floats
from dsm.features.front_view import CHANNELS
from dsm.features.network import LAYERS, u_net

# The channels at each of the four levels.
WIDTHS = (32, 48, 64, 96)
FIRST_LOGIT = -5.0


class Layer(nn.Module):
    """A convolution. Unless it is 1 by 1, batch normalisation and a rectifier follow."""

    def __init__(self, name: str, before: int, after: int) -> None:
        super().__init__()
        self.width, self.stride = LAYERS[name]
        inputs = self.width**2 * before
        self.kernel = nn.Parameter(torch.randn(after, inputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.full((after,), FIRST_LOGIT if name == "heatmaps" else 0.0))
        self.norm = nn.BatchNorm2d(after, momentum=0.03)

    def forward(self, values: Tensor) -> Tensor:
        kernel = self.kernel.view(len(self.kernel), self.width, self.width, -1).permute(0, 3, 1, 2)
        if self.width == 1:
            return functional.conv2d(values, kernel, self.bias)
        return functional.relu_(self.norm(functional.conv2d(values, kernel, None, self.stride, 1)))

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias that do the normalisation's work too."""
        if self.width == 1:
            return self.kernel.T, self.bias
        norm: Any = self.norm
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        return self.kernel.T * gain, norm.bias - gain * norm.running_mean


class Network(nn.Module):
    """From (n, CHANNELS, h, w) pictures to the (n, points, h / 2, w / 2) logits of heatmaps."""

    def __init__(self, points: int) -> None:
        super().__init__()
        a, b, c, d = WIDTHS
        chain = (CHANNELS, a, b, b, c, c, d, d, d, c, c, b, b, a, a, points)
        self.layers = dict(zip(LAYERS, map(Layer, LAYERS, chain, chain[1:]), strict=True))
        self.registered = nn.ModuleList(self.layers.values())

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = u_net(
            pictures,
            lambda name, values: self.layers[name](values),
            lambda values: functional.interpolate(values, scale_factor=2),
        )
        return logits

    def weights(self, name: str) -> dict[str, Floats]:
        """The arrays that `heatmap_logits` reads."""
        return {
            f"{name}.{step}.{part}": values.detach().numpy().astype(np.float16)
            for step, layer in self.layers.items()
            for part, values in zip(("kernel", "bias"), layer.folded(), strict=True)
        }
