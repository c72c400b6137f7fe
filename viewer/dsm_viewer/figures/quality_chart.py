"""A chart of a model's quality curves."""

import io

import numpy as np

from dsm.arrays import Floats
from dsm.shape import Quality


def quality_curves(quality: Quality) -> dict[str, tuple[Floats, str]]:
    """By title: each curve, and the label of its axis."""
    return {
        "Compactness": (100 * quality.compactness, "Variance explained (%)"),
        "Generalisation": (quality.generalisation, "Error on a shape left out (mm)"),
        "Specificity": (quality.specificity, "Random shape to nearest real one (mm)"),
    }


def quality_chart(quality: Quality) -> bytes:
    """Compactness, generalisation and specificity side by side, as a PNG file."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    panels = quality_curves(quality)
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, (title, (curve, label)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.plot(np.arange(len(curve)) + 1, curve, marker=".", markersize=4)
        axes.set(title=title, xlabel="Modes", ylabel=label, ylim=(0, 1.05 * curve.max()))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return file.getvalue()
