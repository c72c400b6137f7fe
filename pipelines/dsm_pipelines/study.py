"""The study folder: where each result lies, and the record that says a scan is done."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, cast

from filelock import FileLock, Timeout

from dsm.errors import DsmError, ReadError
from dsm.io.files import remove_unfinished, write_atomically
from dsm.units import MILLIMETRES, Units
from dsm.version import __version__
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.inputs import RECORDS

FORMAT_VERSION = 1
OUTPUT_FOLDERS = ("meshes", "landmarks", "reconstructions")
OUTPUT_FILES = ("model.dsm", "results.csv", "coefficients.csv", "report.html", "settings.json")


@dataclass(frozen=True)
class Record:
    """One scan's outcome, written after its other files.

    `file` is the scan's path from the study, and `content` its hash. `key` stands for all else
    that the outcome depends on. A scan with no `figures` was never fitted, and is tried again.
    `companions` are the hashes of the files that the scan names, such as textures, by their paths
    from its folder. One that was missing has an empty hash.
    """

    name: str
    file: str
    content: str
    key: str
    status: str
    reason: str
    figures: Mapping[str, float | str | None] = field(default_factory=dict)
    coefficients: Sequence[float] = ()
    companions: Mapping[str, str] = field(default_factory=dict)

    @property
    def to_mm(self) -> float:
        """The length of a registered scan's unit."""
        return MILLIMETRES[cast(Units, self.figures["units"])]


@dataclass(frozen=True)
class Study:
    """The paths in a study. Making one touches nothing."""

    output_folders: ClassVar[tuple[str, ...]] = OUTPUT_FOLDERS
    output_files: ClassVar[tuple[str, ...]] = OUTPUT_FILES

    folder: Path

    @property
    def model(self) -> Path:
        """The model that a build made."""
        return self.folder / "model.dsm"

    def mesh(self, name: str) -> Path:
        """A scan's registered surface."""
        return self.folder / "meshes" / f"{name}.ply"

    def landmarks(self, name: str) -> Path:
        """A scan's fitted landmarks."""
        return self.folder / "landmarks" / f"{name}.csv"

    def reconstruction(self, name: str) -> Path:
        """The model's own shape for a scan."""
        return self.folder / "reconstructions" / f"{name}.ply"

    def thumbnail(self, name: str) -> Path:
        """A scan's picture in the report."""
        return self.folder / RECORDS / f"{name}.webp"

    def files_of(self, name: str) -> list[Path]:
        """All that may be written for a scan, but for its record."""
        files = (self.mesh, self.landmarks, self.reconstruction, self.thumbnail)
        return [file(name) for file in files]

    def working_file(self, name: str) -> Path:
        """A file that a run keeps for the next one. Its name does not end in .json or .webp."""
        return self.folder / RECORDS / name

    def source(self, record: Record) -> Path:
        """Where a scan was when it was fitted."""
        return Path(os.path.normpath(self._real_folder / record.file))

    def path_to(self, scan: Path) -> str:
        """A scan's path from here, so that a study and its scans can move together."""
        try:
            return Path(os.path.relpath(scan, self._real_folder)).as_posix()
        except ValueError:  # on another drive
            return scan.as_posix()

    def record(self, name: str) -> Record | None:
        """A scan's record, unless it has none that can be read."""
        try:
            record = Record(**json.loads(self._record_file(name).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return record if record.name == name else None

    def records(self) -> dict[str, Record]:
        """Every scan's record, by name."""
        names = sorted(path.stem for path in (self.folder / RECORDS).glob("*.json"))
        return {name: record for name in names if (record := self.record(name))}

    def save(self, record: Record) -> None:
        """Say that a scan is done."""
        write_atomically(self._record_file(record.name), json.dumps(vars(record)).encode())

    def begin(self, name: str, scan: Path) -> None:
        """Say that a scan is the study's but is not done, so that a stopped run leaves a trace."""
        self.save(Record(name, self.path_to(scan), "", "", "failed", "the run was stopped"))

    def remove_tables(self) -> None:
        """A study without results.csv is unfinished, and is not analysed."""
        for name in ("results.csv", "coefficients.csv"):
            (self.folder / name).unlink(missing_ok=True)

    def remove_files(self, name: str) -> None:
        """Remove what was written for a scan, but for its record."""
        for file in self.files_of(name):
            file.unlink(missing_ok=True)

    def forget(self, name: str) -> None:
        """Remove a scan's files and then its record, so that no file outlives its record."""
        self.remove_tables()
        self.remove_files(name)
        self._record_file(name).unlink(missing_ok=True)

    def settings(self) -> dict[str, Any]:
        """What the study was made with. Raises ReadError unless this is a readable study."""
        path = self.folder / "settings.json"
        try:
            settings: dict[str, Any] = json.loads(path.read_bytes())
            if settings["format"] > FORMAT_VERSION:
                raise ReadError(f"A newer dsm made {self.folder}: upgrade dsm to open it.")
            return settings | {"options": dict(settings["options"])}
        except (FileNotFoundError, NotADirectoryError):
            raise ReadError(f"{self.folder} is not a study: it has no settings.json.") from None
        except (ValueError, KeyError, TypeError):
            raise ReadError(f"{path} is damaged, or dsm did not write it.") from None

    def command(self) -> object:
        """The command that made the study, such as "fit". Raises ReadError as `settings` does."""
        return self.settings()["options"].get("command")

    def save_settings(self, options: Mapping[str, object], **facts: object) -> None:
        """Write the `options`, which a later run must share, and other facts, which it need not."""
        settings = {"format": FORMAT_VERSION, "version": __version__, "options": options, **facts}
        text = json.dumps(settings, indent=2) + "\n"
        write_atomically(self.folder / "settings.json", text.encode())

    @contextmanager
    def running(
        self, options: Mapping[str, object], inputs: Sequence[Path], overwrite: bool
    ) -> Iterator[None]:
        """Hold the study for one run with these options, or raise CannotStart."""
        self._keep_off(inputs)
        if not overwrite:
            self._check(options)
        (self.folder / RECORDS).mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.working_file("lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise CannotStart(f"Another run is using {self.folder}.") from None
        try:
            if overwrite:
                self._clear()
            else:
                self._check(options)  # another run may have come and gone meanwhile
            if not (self.folder / "settings.json").exists():
                self.save_settings(options)
            for folder in ("", RECORDS, *self.output_folders):
                remove_unfinished(self.folder / folder)
            yield
        except DsmError:
            if not self.records():  # a run that could not start binds no later one to its options
                (self.folder / "settings.json").unlink(missing_ok=True)
            raise
        finally:
            lock.release()

    @cached_property
    def _real_folder(self) -> Path:
        return self.folder.resolve()

    def _record_file(self, name: str) -> Path:
        return self.folder / RECORDS / f"{name}.json"

    def _keep_off(self, inputs: Sequence[Path]) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise CannotStart(f"{self.folder} is a file. Give a folder to -o.")
        ours = {(self.folder / name).resolve() for name in ("", *self.output_folders)}
        real = cache(Path.resolve)
        for path in inputs:
            target = path.resolve() if path.is_symlink() else path
            if {real(path.parent), real(target.parent)} & ours:
                raise CannotStart(
                    f"The results would be written beside or over the input {path}. "
                    "Give another folder to -o."
                )

    def _check(self, options: Mapping[str, object]) -> None:
        advice = "Give another folder to -o, or replace it with --overwrite."
        present = [name for name in self.output_files if (self.folder / name).exists()]
        present += [name for name in self.output_folders if any((self.folder / name).glob("*"))]
        if not present:
            return
        try:
            old = self.settings()["options"]
        except ReadError as error:
            raise CannotStart(f"{error} It has {present[0]} already. {advice}") from None
        changed = [name for name in {**old, **options} if old.get(name) != options.get(name)]
        if changed:
            what = "command" if "command" in changed else ", ".join(changed).replace("_", " ")
            raise CannotStart(f"{self.folder} was made with other settings ({what}). {advice}")

    def _clear(self) -> None:
        """Remove what earlier runs wrote, and nothing that the user put here."""
        for name in self.records():
            self.forget(name)
        for path in (self.folder / RECORDS).iterdir():
            if path.name != "lock":
                with suppress(IsADirectoryError):
                    path.unlink()
        for name in self.output_files:
            (self.folder / name).unlink(missing_ok=True)
