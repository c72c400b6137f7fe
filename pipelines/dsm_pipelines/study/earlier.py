"""Continuing a study of an earlier generation of the registration, without losing its results."""

import shutil
from collections.abc import Sequence
from dataclasses import replace

from dsm.version import GENERATION
from dsm_pipelines.study import RECORDS, Record, Study
from dsm_pipelines.study.names import listed
from dsm_pipelines.study.review import review_file


def copy_earlier(study: Study) -> list[str]:
    """Copy an earlier generation's results to a study inside this one, and give a note."""
    if (generation := study.generation()) == GENERATION:
        return []
    copy = Study(study.folder / f"generation-{generation}")
    if not copy.folder.exists():
        draft = Study(study.folder / f".{copy.folder.name}")
        shutil.rmtree(draft.folder, ignore_errors=True)
        _copy(study, draft)
        draft.folder.rename(copy.folder)
    return [
        f"An earlier dsm made {study.folder}, so its scans are registered again. Its results as "
        f"they were are in {copy.folder}, a separate study with its own review.csv."
    ]


def outdated_notes(records: Sequence[Record]) -> list[str]:
    """A note on the scans that are out of reach, and so still have an earlier generation's fit."""
    names = [r.name for r in records if r.status != "failed" and r.generation != GENERATION]
    note = (
        f"No longer where they were, so not registered again: {listed(names)}. Analyses and "
        "exports will stop until you give their folder to this command, or exclude them."
    )
    return [note] if names else []


def _copy(study: Study, to: Study) -> None:
    shutil.copytree(
        study.folder / RECORDS, to.folder / RECORDS, ignore=shutil.ignore_patterns("*lock")
    )
    for name in (*study.output_folders, *study.output_files, review_file(study).name):
        if (path := study.folder / name).is_dir():
            shutil.copytree(path, to.folder / name)
        elif path.exists():
            shutil.copy2(path, to.folder / name)
    for record in study.records().values():
        to.save(replace(record, file=to.path_to(study.source(record))))
