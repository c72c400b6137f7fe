"""Matching the names of scans, and listing them in messages."""

import unicodedata
from collections.abc import Collection

MOST_LISTED = 10


def key(name: str) -> str:
    """What a name is matched by: any letter case, and accents as any system stores them."""
    return unicodedata.normalize("NFC", name).casefold()


def listed(names: Collection[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(list(names)[:MOST_LISTED]) + more
