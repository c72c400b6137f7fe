"""Which scan a file holds, whatever its name or format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from dsm.surface.fingerprint import TOLERANCE, Fingerprint, is_same_scan, originals
from dsm_pipelines.study import Record


@dataclass(frozen=True)
class Identity:
    """A file's hash, and its surface's `fingerprint`, which is empty if that was never read."""

    content: str
    fingerprint: Fingerprint = ()

    def matches(self, other: "Identity") -> bool:
        """Whether both are one scan."""
        if self.fingerprint and other.fingerprint:
            return is_same_scan(self.fingerprint, other.fingerprint)
        return bool(self.content) and self.content == other.content


Finder = Callable[[Identity], list[str]]


def identities(records: Sequence[Record]) -> dict[str, Identity]:
    """Each scan's, by name."""
    return {record.name: Identity(record.content, record.fingerprint) for record in records}


def finder(scans: Mapping[str, Identity]) -> Finder:
    """What lists the names of the scans that match one, without trying each in turn."""
    names, hashes = list(scans), np.array([hash(scan.content) for scan in scans.values()])
    leads = np.array([_lead(scan) for scan in scans.values()])

    def find(scan: Identity) -> list[str]:
        near = (hashes == hash(scan.content)) | (np.abs(leads - _lead(scan)) <= TOLERANCE)
        return [name for name in compress(names, near.tolist()) if scan.matches(scans[name])]

    return find


def copies(scans: Mapping[str, Identity]) -> dict[str, str]:
    """For each scan that repeats one before it, that one's name."""
    names, firsts = list(scans), originals([scan.fingerprint for scan in scans.values()])
    return {n: names[first] for n, first in zip(names, firsts, strict=True) if names[first] != n}


def _lead(scan: Identity) -> float:
    return scan.fingerprint[0] if scan.fingerprint else np.nan
