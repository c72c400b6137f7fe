"""`dsm export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dsm_pipelines.cli.console import counted, plain_errors, progress_bars, say
from dsm_pipelines.cli.options import Folder


def export(
    study: Annotated[Path, Argument(metavar="STUDY", help="What dsm build or dsm fit wrote.")],
    output: Folder,
    obj: Annotated[bool, Option("--obj", help="Meshes with colours.")] = False,
    vtp: Annotated[bool, Option("--vtp", help="Meshes with colours and vertex values.")] = False,
    glb: Annotated[bool, Option("--glb", help="As --vtp, in metres.")] = False,
    slicer: Annotated[bool, Option("--slicer", help="Each scan's landmarks, for Slicer.")] = False,
    tps: Annotated[bool, Option("--tps", help="All landmarks in one file, in mm.")] = False,
    morphologika: Annotated[
        bool, Option("--morphologika", help="All landmarks in one file, in mm.")
    ] = False,
    npy: Annotated[bool, Option("--npy", help="All shapes in one NumPy array, in mm.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export.")] = False,
) -> None:
    """Write a study's meshes and landmarks for other tools. Default: all but VTP and GLB."""
    from dsm_pipelines.export import DEFAULT_FORMATS, export_study
    from dsm_pipelines.study import Study

    asked = {"obj": obj, "vtp": vtp, "glb": glb, "slicer": slicer, "tps": tps}
    asked |= {"morphologika": morphologika, "npy": npy}
    formats = [kind for kind, is_asked in asked.items() if is_asked] or DEFAULT_FORMATS
    with plain_errors(), progress_bars() as progress:
        exported = export_study(Study(study), output, formats, overwrite, progress)
    for note in exported.notes:
        say(f"Note: {note}")
    places = ", ".join(path.name for path in exported.places)
    say(f"Wrote {counted(exported.count, 'scan')} to {output}: {places}")
