"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class UnitsName(StrEnum):
    mm = "mm"
    cm = "cm"
    m = "m"


Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use. Default: all.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results, and start again.")]
