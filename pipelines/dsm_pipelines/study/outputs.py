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


def check_suffix(path: Path, suffix: str) -> None:
    """Refuse to write a file under a name by which it would not be read."""
    if path.suffix.lower() != suffix or path.is_dir():
        raise CannotStart(f"Give -o the name of a file that ends in {suffix}, unlike {path}.")


def claim(folder: Path, marker: str) -> None:
    """Take a folder for a demo, if it is new, empty, or holds that demo's `marker` file."""
    if folder.exists() and any(folder.iterdir()) and not (folder / marker).exists():
        raise CannotStart(f"{folder} is not empty. Give a new folder to -o.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / marker).touch()
