"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class MethodName(StrEnum):
    default = "default"
    classic = "classic"


class UnitsName(StrEnum):
    mm = "mm"
    cm = "cm"
    m = "m"


Scans = Annotated[list[Path], Argument(metavar="SCANS", help="A folder of scans, or files.")]
StudyFolder = Annotated[
    Path, Option("--output", "-o", metavar="STUDY", help="The folder to write.")
]
Method = Annotated[MethodName, Option(help="classic is Hutton, Buxton and Hammond's, of 2003.")]
Units = Annotated[UnitsName | None, Option(help="The scans' units. Default: found for each scan.")]
LandmarkTable = Annotated[
    Path | None, Option("--landmarks", metavar="FILE", help="One landmark file for all the scans.")
]
IgnoreLandmarks = Annotated[bool, Option("--ignore-landmarks", help="Use no scan's landmarks.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use. Default: all.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Register the scans on this Dask cluster.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write no report.html.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results, and start again.")]
