"""The names of scans, from those of their files."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

LONGEST_NAME_BYTES = 200


def key(name: str) -> str:
    """What a name is matched by: any letter case, and accents as any system stores them."""
    return unicodedata.normalize("NFC", name).casefold()


def folder_keys(path: str) -> list[str]:
    """The keys of the names with folders that a typed path may have been given, longest first.

    `unique_names` joins folders by "_", and an analysis of several inputs by "/".
    """
    *folders, file = re.split(r"[/\\]+", key(path))
    stem, _, suffix = file.rpartition(".")
    ends = (file, f"{stem}_{suffix}", stem) if stem else (file,)
    tails = (folders[start:] for start in range(len(folders)))
    return [join.join([*tail, end]) for tail in tails for end in ends for join in "_/"]


def unique_names(paths: Sequence[Path], reserved: Collection[str] = ()) -> list[str]:
    """A name for each file: its stem, or where stems clash, as much more as tells them apart.

    Names differ in more than letter case and the coding of accents,
    since they become file names on any system.
    """
    names = [path.stem for path in paths]
    clashes: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        clashes.setdefault(key(name), []).append(index)
    for group in (group for group in clashes.values() if len(group) > 1):
        shared = len(os.path.commonprefix([paths[i].parent.parts for i in group]))  # noqa: RUF071
        twins = Counter((paths[i].parent, key(paths[i].stem)) for i in group)
        for i in group:
            parts = [*paths[i].parent.parts[shared:], names[i]]
            if paths[i].drive and not shared:  # C:\ or \\server\share\ cannot be in a file name
                parts[:1] = re.findall(r"[^\\:?]+", paths[i].drive)
            if twins[paths[i].parent, key(names[i])] > 1:
                parts.append(paths[i].suffix[1:])
            names[i] = "_".join(parts)
    taken = {key(name) for name in reserved}
    for index, name in enumerate(names):
        name = name.encode(errors="replace")[-LONGEST_NAME_BYTES:].decode(errors="ignore")
        names[index], repeat = name, 1
        while key(names[index]) in taken:
            repeat += 1
            names[index] = f"{name}_{repeat}"
        taken.add(key(names[index]))
    return names
