"""Remake the detector's weights: python -m dsm.pretrained.detector"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dsm.features.face import WEIGHTS_FILE
from dsm.features.front_view import LEFT_EYE, NOSE_AND_MOUTH
from dsm.features.labels import LEFT_EYE_POINTS, NOSE_AND_MOUTH_POINTS
from dsm.pretrained.detector.batches import make_store
from dsm.pretrained.detector.examples import mean_points
from dsm.pretrained.detector.training import train

SEED = 1
FACES = 12_000
STEPS = 8_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    parser.add_argument("--faces", type=int, default=FACES, help="how many to paint")
    parser.add_argument("--steps", type=int, default=STEPS, help="of the eye's network")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    rng = np.random.default_rng(SEED)
    store = make_store(options.faces, rng)
    weights: dict[str, Any] = {"mean_points": mean_points()}
    for name, window, points, steps in (
        ("eye", LEFT_EYE, LEFT_EYE_POINTS, options.steps),
        ("mouth", NOSE_AND_MOUTH, NOSE_AND_MOUTH_POINTS, options.steps // 2),
    ):
        report = partial(print, name, flush=True)
        weights |= train(store, window, points, steps, rng, report).weights(name)
    np.savez_compressed(options.output, **weights)


if __name__ == "__main__":
    main()
