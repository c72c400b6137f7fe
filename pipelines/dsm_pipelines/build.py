"""`dsm build`: a folder of scans to a study with a model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from dsm.api import load_model
from dsm.arrays import Floats
from dsm.building.stages import Enroller, learn_template, learning_sample, model_shapes
from dsm.errors import BuildError, ReadError
from dsm.io import MESH_SUFFIXES, read_mesh
from dsm.io.model_file import model_hash, read_template, save_model, save_template
from dsm.model import DenseSurfaceModel
from dsm.parallel import Progress, silent, threads
from dsm.scan import Scan
from dsm.template import Template
from dsm.units import MILLIMETRES, Units
from dsm.version import __version__
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.inputs import absolute, find_files
from dsm_pipelines.pairing import landmarks_beside, listed
from dsm_pipelines.registering import ScanJob, register_all, with_description
from dsm_pipelines.roster import Entry, content_of, digest, enlist
from dsm_pipelines.runs import Run
from dsm_pipelines.study import Record, Study
from dsm_pipelines.summary import Outcome


def build_study(
    run: Run, base: Path | None = None, start: str | None = None, progress: Progress = silent
) -> Outcome:
    """Build on the mesh `base`, or from the model that `load_model` finds at `start`."""
    found, study = find_files(run.scans, MESH_SUFFIXES, "scans"), run.study
    if len(found) < 2 and not study.records():
        raise CannotStart("A model needs two scans or more. To register one, use dsm fit.")
    base_scan = Scan(read_mesh(base), landmarks_beside(absolute(base))) if base else None
    first = load_model(start, progress) if start else None
    options = {"command": "build", **run.options, "start": first and model_hash(first)}
    options["base"] = (
        base and base_scan and Entry("", base, "", base_scan.landmarks).key(content_of(base))
    )
    inputs = found + [Path(path) for path in (base, start) if path and Path(path).is_file()]

    with study.running(options, inputs, run.overwrite):
        entries, kept = enlist(study, run.scans, found)
        if kept:
            raise CannotStart(
                f"{study.folder} was also built from scans that are no longer where they were: "
                f"{listed([r.name for r in kept])}. Give their folder too, or use --overwrite."
            )
        entries, notes = run.pair(entries, expected=True)
        sample = [entries[i] for i in learning_sample(len(entries), run.method)]
        context = digest(__version__, options, [entry.key(entry.content) for entry in sample])
        template = _template(run, context, sample, base_scan, first, progress)
        job = ScanJob(study, Enroller(template, run.method), context, run.units, run.report)
        records = register_all(job, entries, run, progress)

        (study.folder / "model.dsm").unlink(missing_ok=True)
        try:
            model, records = _model(run, template, records, progress)
        except BuildError as error:
            study.save_settings(options)
            outcome = Outcome(records, [*notes, f"No model was made. {error}"], complete=False)
            return run.finish(outcome, "No model was made", {})
        save_model(study.folder / "model.dsm", model)
        study.save_settings(options, model=model_hash(model))
        return run.finish(
            Outcome(records, notes), "A new model", {"Built from": model.source}, model
        )


def _template(
    run: Run,
    context: str,
    sample: Sequence[Entry],
    base: Scan | None,
    start: DenseSurfaceModel | None,
    progress: Progress,
) -> Template:
    """The template of an earlier run on the same scans, or a new one."""
    path = run.study.working_file(f"template-{context[:16]}.dsm")
    with suppress(ReadError):
        return read_template(path)
    scans = [Scan(entry.path, entry.landmarks, run.units) for entry in sample]
    with threads(run.jobs) as pool:
        first = start.template if start else None
        template = learn_template(scans, base, first, run.method, pool, progress)
    for older in path.parent.glob("template-*.dsm"):
        older.unlink()
    save_template(path, template)
    return read_template(path)


def _model(
    run: Run, template: Template, records: Sequence[Record], progress: Progress
) -> tuple[DenseSurfaceModel, list[Record]]:
    """The model of the scans that did not fail, and the records with their coefficients."""
    study, good = run.study, [record for record in records if record.status != "failed"]
    advance = progress("Modelling the shapes", len(good) + 1)
    described = {}
    with threads(1):
        model = model_shapes(template, lambda i: _shape_mm(study, good[i]), len(good), run.method)
        advance()
        for record in good:
            b, instance = model.describe(_shape_mm(study, record))
            reconstruction = template.prior.surface.with_vertices(instance / _to_mm(record))
            described[record.name] = with_description(study, record, b, reconstruction)
            study.save(described[record.name])
            advance()
    return model, [described.get(record.name, record) for record in records]


def _shape_mm(study: Study, record: Record) -> Floats:
    return read_mesh(study.mesh(record.name), colour=False).vertices * _to_mm(record)


def _to_mm(record: Record) -> float:
    return MILLIMETRES[cast(Units, record.figures["units"])]
