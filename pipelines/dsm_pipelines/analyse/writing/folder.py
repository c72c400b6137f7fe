"""An analysis's folder: written whole or not at all, and never over anyone else's file."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import file_digest
from pathlib import Path

from dsm.io import write_atomically
from dsm_pipelines.analyse.loading.sources import is_study
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import OUTPUT_FOLDERS, RECORDS
from dsm_pipelines.study.file_lock import file_lock
from dsm_pipelines.study.inputs import is_visible
from dsm_pipelines.study.paths import real_path

LEDGER = ".dsm-analysis"  # each file that was written, with the hashes that it may have
LOCK = ".dsm-analysis.lock"
DRAFT = ".draft"


@contextmanager
def drafting(folder: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """A hidden folder to write in. If all goes well, its files replace the last analysis's."""
    _check(folder, inputs)
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as afterwards, file_lock(folder / LOCK, folder):
        afterwards.callback(_tidy, folder, made)
        for abandoned in folder.glob(DRAFT + "*"):
            shutil.rmtree(abandoned)
        draft = folder / DRAFT
        draft.mkdir()  # on Windows, files from a temporary folder would be their owner's alone
        try:
            yield draft
            _publish(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _tidy(folder: Path, made: Sequence[Path]) -> None:
    with suppress(OSError):
        (folder / LOCK).unlink(missing_ok=True)
        for empty in made:
            empty.rmdir()


def _check(folder: Path, inputs: Sequence[Path]) -> None:
    advice, real = "Give another folder to -o.", real_path(folder)
    if folder.exists() and not folder.is_dir():
        raise CannotStart(f"{folder} is a file. Give a folder to -o.")
    inside = (p for p in (real, *real.parents) if p.name in (*OUTPUT_FOLDERS, RECORDS))
    if is_study(folder) or any(is_study(each.parent) for each in inside):
        raise CannotStart(f"{folder} belongs to a study. {advice}")
    if not folder.exists():
        return
    if not (folder / LEDGER).exists() and any(is_visible(each.name) for each in folder.iterdir()):
        raise CannotStart(f"{folder} has files of its own. {advice}")
    ours = {real / name for name in _earlier(folder)}
    for path in inputs:
        given = real_path(Path(path))
        if any(given in (each, each.parent) for each in ours):
            raise CannotStart(f"The results would replace the input {path}. {advice}")


def _earlier(folder: Path) -> dict[str, list[str]]:
    """The files of the last analysis that are still there. None may have been changed."""
    try:
        ledger = dict(json.loads((folder / LEDGER).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise CannotStart(f"{folder / LEDGER} is damaged. Give another folder to -o.") from None
    present = {
        name: hashes
        for name, hashes in ledger.items()
        if (folder / name).is_file() and folder.resolve() in (folder / name).resolve().parents
    }
    for name, hashes in present.items():
        if _hash(folder / name) not in hashes:
            raise CannotStart(
                f"{folder / name} was changed after dsm wrote it. Rename or delete it, or give "
                "another folder to -o."
            )
    return present


def _publish(draft: Path, folder: Path) -> None:
    old = _earlier(folder)
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    new = {path.relative_to(draft).as_posix(): [_hash(path)] for path in files}
    for name in new:
        if name.casefold() not in map(str.casefold, old) and (folder / name).exists():
            raise CannotStart(
                f"{folder / name} is not dsm's. Move it, or give another folder to -o."
            )
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    write_atomically(folder / LEDGER, json.dumps(both).encode())  # in case this run is cut short
    for name in old:
        (folder / name).unlink()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    write_atomically(folder / LEDGER, json.dumps(new, indent=0).encode())


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
