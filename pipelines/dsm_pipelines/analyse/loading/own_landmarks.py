"""Each scan's own landmarks, as its study has them now, and what they cannot be trusted for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis.anthropometry.withholding import Conditions
from dsm.arrays import Floats
from dsm.landmarks import Landmarks
from dsm_pipelines.analyse.loading.atlases import standard
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.inclusion import Source
from dsm_pipelines.study.provenance import check_edits, read_with_sources


@dataclass(frozen=True, eq=False)
class OwnLandmarks:
    """The scans' (s, m, d) `points` of these `labels`, in mm, and each scan's `conditions`."""

    labels: tuple[str, ...]
    points: Floats
    conditions: list[Conditions]


def own_landmarks(data: Dataset) -> OwnLandmarks:
    """A label that a scan's file does not have, or that has no file, is taken from its mesh."""
    sources = {source.name: source for source in data.log.found}
    scans = [_of_scan(data, index, sources[name]) for index, name in enumerate(data.names)]
    labels = tuple(dict.fromkeys(label for own, _ in scans for label in own.labels))
    points = np.array([own.select(labels).points for own, _ in scans])
    conditions = [
        replace(own, missing={labels[m] for m in np.flatnonzero(lacking)} - set(own.filled_in))
        for (_, own), lacking in zip(scans, np.isnan(points).any(axis=2), strict=True)
    ]
    return OwnLandmarks(labels, points, conditions)


def _of_scan(data: Dataset, index: int, source: Source) -> tuple[Landmarks, Conditions]:
    points = dict(zip(data.atlas.labels, data.landmarks[index], strict=True))
    filled_in = {label for label, p in points.items() if data.is_surface and np.isnan(p).any()}
    own, origins = _recorded(source, data.to_mm[index])
    if own:
        points |= zip(own.labels, data.poses[index](own.points * data.to_mm[index]), strict=True)
    filled_in -= origins.keys()
    filled_in |= {label for label, origin in origins.items() if origin == "filled in"}
    landmarks, fitted = Landmarks(tuple(points), np.array(list(points.values()))), source.fitted
    shut_eyes, open_mouth = (fitted.shut_eyes, fitted.open_mouth) if fitted else ((), False)
    return landmarks, Conditions(filled_in, (), shut_eyes, open_mouth, source.is_scaled)


def _recorded(source: Source, to_mm: float) -> tuple[Landmarks | None, Mapping[str, str]]:
    fitted = source.fitted
    if not (fitted and fitted.study.landmarks(fitted.name).exists()):
        return None, {}
    own, origins = read_with_sources(fitted.study, fitted.name, to_mm)
    check_edits(fitted.study, fitted.name, own)
    spelled = standard(own)
    pairs = zip(own.labels, spelled.labels, strict=True)
    return spelled, {new: origins[old] for old, new in pairs if old in origins}
