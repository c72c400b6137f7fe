"""Train the two networks, by Muon (Jordan et al. 2024) on the cross-entropy of their heatmaps."""

import numpy as np
import torch
from torch import Tensor

from dsm.arrays import Floats
from dsm.features.front_view import Window
from dsm.features.heatmaps import TARGET_CELLS
from dsm.features.network import STRIDE
from dsm.pretrained.detector.batches import Store, draw_batch
from dsm.pretrained.detector.network import Network

BATCH = 16
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.012, 0.006, 0.02
WARM_UP_STEPS = 40
# The rate falls to nothing over this last share of the steps.
COOLING_SHARE = 0.7


def train(
    network: Network,
    store: Store,
    window: Window,
    points: list[int],
    steps: int,
    pace: float,
    rng: np.random.Generator,
) -> float:
    """Teach the network these `points` of the `window`, at `pace` times the full rates.

    Returns the mean loss over the last tenth of the steps.
    """
    hidden_kernels = [layer.kernel for name, layer in network.layers.items() if name != "heatmaps"]
    others = [p for p in network.parameters() if all(p is not k for k in hidden_kernels)]
    optimisers = (
        torch.optim.Muon(hidden_kernels, MUON_RATE, WEIGHT_DECAY, momentum=0.9),
        torch.optim.Adam(others, ADAM_RATE, fused=True),
    )

    def rate(step: int) -> float:
        return pace * min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / COOLING_SHARE)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate) for optimiser in optimisers]
    losses: Floats = np.zeros(steps)
    for step in range(steps):
        pictures, places, hidden = draw_batch(store, window, BATCH, rng)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(pictures)
        loss = _cross_entropy(logits.contiguous().float(), places[:, points], hidden[:, points])
        network.zero_grad()
        torch.autograd.backward(loss)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        losses[step] = loss.item()
    return float(losses[-steps // 10 :].mean())


def _cross_entropy(logits: Tensor, places: Tensor, hidden: Tensor) -> Tensor:
    """Against a Gaussian at each point. One more class, whose logit is 0, means hidden."""
    size = logits.shape[-1]
    cells = (places - (STRIDE - 1) / 2) / STRIDE
    hidden = hidden | ((cells < 0) | (cells > size - 1)).any(dim=-1)
    closeness = -0.5 * ((torch.arange(size) - cells[..., None]) / TARGET_CELLS) ** 2
    across, down = closeness.clamp(min=-25).softmax(dim=-1).unbind(dim=2)
    at_target = (down[:, :, None] @ logits @ across[..., None])[..., 0, 0]
    total = torch.nn.functional.softplus(logits.flatten(2).clamp(min=-40).logsumexp(dim=-1))
    return (total - at_target * ~hidden).mean()
