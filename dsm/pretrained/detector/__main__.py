"""Remake the detector's weights: python -m dsm.pretrained.detector"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dsm.features.face import WEIGHTS_FILE
from dsm.features.front_view import LEFT_EYE, NOSE_AND_MOUTH
from dsm.features.labels import LEFT_EYE_POINTS, NOSE_AND_MOUTH_POINTS
from dsm.pretrained.detector.batches import make_store
from dsm.pretrained.detector.examples import mean_points
from dsm.pretrained.detector.network import Network
from dsm.pretrained.detector.training import train

SEED = 1
# Each round paints more faces, and trains from a warm restart (Loshchilov and Hutter 2017).
ROUNDS = 5
FACES_A_ROUND = 2000
SLOWING = 0.7
# Each network's window, its points, and its steps in a round.
TASKS = {
    "eye": (LEFT_EYE, LEFT_EYE_POINTS, 1600),
    "mouth": (NOSE_AND_MOUTH, NOSE_AND_MOUTH_POINTS, 800),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE, help="written every round")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)

    rng = np.random.default_rng(SEED)
    networks = {name: Network(len(points)) for name, (_, points, _) in TASKS.items()}
    weights: dict[str, Any] = {"mean_points": mean_points()}
    store = make_store(0, rng)
    for number in range(options.rounds):
        store = store.joined(make_store(FACES_A_ROUND, rng))
        for name, network in networks.items():
            loss = train(network, store, *TASKS[name], SLOWING**number, rng)
            weights |= network.weights(name)
            print(f"Round {number + 1}, {name}: cross-entropy {loss:.3f}", flush=True)
        np.savez_compressed(options.output, **weights)


if __name__ == "__main__":
    main()
