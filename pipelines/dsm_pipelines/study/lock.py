"""Locking a study for one run: no other run, no other settings, and no input in harm's way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from dsm.errors import DsmError, ReadError
from dsm.io.files import remove_unfinished
from dsm.version import GENERATION
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import RECORDS, SCAN_COMMANDS, Study
from dsm_pipelines.study.decisions import LEDGER, remember_decisions
from dsm_pipelines.study.file_lock import file_lock
from dsm_pipelines.study.paths import real_path


@contextmanager
def lock_study(
    study: Study, options: Mapping[str, object], inputs: Sequence[Path], overwrite: bool
) -> Iterator[None]:
    """Lock the study for one run with these options, or raise CannotStart."""
    _protect_inputs(study, inputs)
    if not overwrite:
        _check(study, options)
    (study.folder / RECORDS).mkdir(parents=True, exist_ok=True)
    with file_lock(study.working_file("lock"), study.folder):
        try:
            if not overwrite:
                _check(study, options)  # another run may have come and gone meanwhile
            if options.get("command") in SCAN_COMMANDS:
                remember_decisions(study)
            if overwrite:
                _clear(study)
            if not (study.folder / "settings.json").exists():
                study.save_settings(options)
            for folder in ("", RECORDS, *study.output_folders):
                remove_unfinished(study.folder / folder)
            yield
        except DsmError:
            if not study.records():  # a run that could not start binds no later one to its options
                (study.folder / "settings.json").unlink(missing_ok=True)
            raise


def _protect_inputs(study: Study, inputs: Sequence[Path]) -> None:
    if study.folder.exists() and not study.folder.is_dir():
        raise CannotStart(f"{study.folder} is a file. Give a folder to -o.")
    ours = {real_path(study.folder / name) for name in ("", *study.output_folders)}
    real = cache(real_path)
    for path in inputs:
        target = path.resolve() if path.is_symlink() else path
        if {real(path.parent), real(target.parent)} & ours:
            raise CannotStart(
                f"The results would be written beside or over the input {path}. "
                "Give another folder to -o."
            )


def _check(study: Study, options: Mapping[str, object]) -> None:
    advice = "Give another folder to -o, or replace it with --overwrite."
    present = [name for name in study.output_files if (study.folder / name).exists()]
    present += [name for name in study.output_folders if any((study.folder / name).glob("*"))]
    if not present:
        return
    try:
        old = study.settings()["options"]
    except ReadError as error:
        raise CannotStart(f"{error} It has {present[0]} already. {advice}") from None
    changed = [name for name in {**old, **options} if old.get(name) != options.get(name)]
    if changed:
        what = "command" if "command" in changed else ", ".join(changed).replace("_", " ")
        if study.generation() != GENERATION and {"model", "start"} & set(changed):
            advice = f"An earlier dsm made it, and the built-in model has changed since. {advice}"
        raise CannotStart(f"{study.folder} was made with other settings ({what}). {advice}")


def _clear(study: Study) -> None:
    """Remove what earlier runs wrote, but no decision, no file of the user's, and no open lock."""
    for name in study.records():
        study.forget(name)
    for path in (study.folder / RECORDS).iterdir():
        if not (path.name.endswith("lock") or path.name == LEDGER or path.is_dir()):
            path.unlink()
    for name in study.output_files:
        (study.folder / name).unlink(missing_ok=True)
