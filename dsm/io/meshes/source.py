"""Where a scan comes from, and the files that it may refer to."""

import os
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsm.io.files import Malformed, as_text

MAX_COMPANION_BYTES = 2**31


@dataclass(frozen=True)
class Source:
    """The scan's path, and whether its colour is wanted. Reading it adds to `notes`."""

    path: Path
    colour: bool
    notes: list[str] = field(default_factory=list)

    def note_lost_texture(self, cause: str) -> None:
        """Say that the scan is read without its texture, and why."""
        if (note := f"{self.path.name} was read without texture, as {cause}.") not in self.notes:
            self.notes.append(note)

    def find(self, name: str, beside: Path | None = None) -> Path | None:
        """The ordinary file that the scan, or a file `beside` it, calls `name`.

        It is always within the scan's folder tree. A name written on another computer may have
        backslashes, another letter case, or folders that are not here.
        """
        root = self.path.parent.resolve()
        start = beside.parent if beside else root
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if "://" in name or not parts:
            return None
        for tail in parts, parts[-2:], parts[-1:]:
            try:
                found = _follow(root, start, tail)
                if found and found.is_file() and found.stat().st_size <= MAX_COMPANION_BYTES:
                    return found
            except (OSError, ValueError, RuntimeError):  # Not a folder, a zero byte, a link loop.
                continue
        return None


def _follow(root: Path, at: Path, parts: list[str]) -> Path | None:
    """Walk down `parts`, and stop at any step that leaves `root`."""
    for part in parts:
        if ":" in part:  # A drive, or a stream of a Windows file.
            return None
        step = at / part
        if not os.path.lexists(step):
            alike = (each for each in at.iterdir() if _folded(each.name) == _folded(part))
            step = min(alike, default=step)
        at = step.resolve()
        if not at.is_relative_to(root):
            return None
    return at


def _folded(name: str) -> str:
    """Bytes that were not UTF-8 stand in `name` as surrogates, and are decoded as text is."""
    with suppress(Malformed, UnicodeError):
        name = name if name.isascii() else as_text(name.encode(errors="surrogateescape"))
    return unicodedata.normalize("NFC", name).casefold()
