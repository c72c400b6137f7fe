"""Guarding the files that a command is about to write."""

from pathlib import Path

from dsm_pipelines.errors import CannotStart


def make_room(paths: list[Path], overwrite: bool) -> None:
    """Make the files' folders, or refuse if a file exists and may not be replaced."""
    for path in paths:
        if path.exists() and not overwrite:
            raise CannotStart(f"{path} exists. Give another name to -o, or use --overwrite.")
    for folder in {path.parent for path in paths}:
        folder.mkdir(parents=True, exist_ok=True)
