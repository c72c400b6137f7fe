"""One spelling for each path, so that paths can be compared on any file system."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from dsm.io.names import key


def real_path(path: Path) -> Path:
    """The path from the root, with no links, spelled `as_stored`."""
    return as_stored([path.resolve()])[0]


def as_stored(paths: Iterable[Path]) -> list[Path]:
    """Absolute paths in the letter case and accents that the disk has.

    On macOS, Scans and scans are one folder, yet `Path.resolve` keeps whichever was typed.
    """

    @cache
    def listing(folder: Path) -> dict[str, str]:
        with suppress(OSError):
            names = os.listdir(folder)  # noqa: PTH208
            return {key(name): name for name in names} | {name: name for name in names}
        return {}

    @cache
    def stored(path: Path) -> Path:
        if not path.name:
            return path
        folder, name = stored(path.parent), path.name
        ignores_case = all(os.path.exists(folder / n) for n in (name.swapcase(), name))  # noqa: PTH110
        names = listing(folder) if ignores_case else {}
        return folder / names.get(name, names.get(key(name), name))

    return [stored(path) for path in paths]
