"""One patient's signature: its mesh, and a page to print."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from dsm.analysis import (
    MeasureScores,
    NormalEquivalent,
    NormativeReference,
    Probands,
    Signature,
    SignatureScores,
)
from dsm.analysis.alignment import signed_lengths
from dsm.analysis.normative.curves import EVERYONE
from dsm.analysis.normative.scores import USUAL_Z, z_map
from dsm.version import __version__
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.measurements import Measured
from dsm_pipelines.analyse.writing.measure import SCORE_COLUMNS, score_rows
from dsm_pipelines.analyse.writing.results import Results, movement, movement_scale, scan_file
from dsm_pipelines.study.names import listed
from dsm_viewer.figures.faces import SIDE, Panel, Row, Scale, face_figure, towards
from dsm_viewer.reports.analysis import Page, render_page

SCALE_Z = 4.0
LEAST_SCALE_MM = 2.0  # so that a small departure looks small
METHOD = (
    "each point's departure from the face expected at that age and sex, over the controls' spread, "
    "allowing for how few they are; a person's own scans are never among their controls"
)
DOUBTFUL_FIT = "This scan's fit was marked to check, and has not been reviewed."
_AXES = ("x: to their left", "y: upwards", "z: forwards")


@dataclass(frozen=True, eq=False)
class Signatures:
    """All that `signature` found. Each scan in `equivalents` gets a page.

    `measurements` are the measures, with their scores. `controls` describes those people.
    """

    reference: NormativeReference
    probands: Probands
    scores: SignatureScores
    equivalents: Mapping[int, NormalEquivalent]
    measurements: tuple[Measured, MeasureScores] | None
    controls: str

    def signature(self, index: int) -> Signature:
        """A scan's z-scores. They are made on demand, since everyone's would fill the memory."""
        return self.reference.signature(self.probands, index)


def write_signature(results: Results, data: Dataset, found: Signatures, index: int) -> str:
    """Write a scan, with its z-scores."""
    aligned = found.probands.aligned
    values = dict(zip(("z_x", "z_y", "z_z", "z_normal"), found.signature(index).z.T, strict=False))
    name = scan_file(f"signature_{results.stem(data.names[index])}", index in found.equivalents)
    shape = aligned.mean + aligned.offsets[index]
    return results.mesh(name, data, shape, dict(sorted(values.items())))


def write_page(results: Results, data: Dataset, found: Signatures, index: int) -> str:
    """Write a patient's meshes, figure and page, which names no one else. Returns its name."""
    name, own = data.names[index], found.scores.by_scan[index]
    age, sex = found.probands.ages[index], found.probands.sexes[index]
    page, file = replace(results, sections=[]), f"signature_{results.stem(name)}.html"
    _write_face(page, data, found, index)
    regional = own.regional_mean, own.regional_rms, own.regional_beyond_percent
    page.show(
        "Regions",
        f"Weighted by area. In controls, on average, 5% of the face is beyond ±{USUAL_Z:g}.",
        ("Region", "Mean z", "RMS z", f"Beyond ±{USUAL_Z:g} (%)"),
        list(zip(data.regions, *regional, strict=True)),
    )
    if found.measurements:
        _write_measures(page, name, *found.measurements, index)
    centile = f"; centile among controls: {own.centile}" if own.centile else ""
    findings = [
        f"Age {age:g}." if sex == EVERYONE else f"Age {age:g}, {sex}.",
        f"The root-mean-square z-score is {own.rms:.2f} (signature weight {own.weight:.0f})"
        f"{centile}. Beyond ±{USUAL_Z:g} lies {own.beyond_percent:.0f}% of the face.",
    ]
    kept = "kept, so a large or small face scores high all over"
    facts = {
        "Controls": found.controls,
        "Size": "removed" if found.reference.norms.size_removed else kept,
        "Z-scores": METHOD,
        "Use": "a description, not a diagnosis: expression, weight and ancestry also move it",
        "dsm version": __version__,
    }
    notes = [DOUBTFUL_FIT] if name in data.log.doubtful else []
    title = f"Facial signature: {name}"
    content = Page(title, findings, page.sections, facts, notes, identifiable=True, one_sheet=True)
    results.path(file).write_bytes(render_page(content))
    return file


def _write_face(page: Results, data: Dataset, found: Signatures, index: int) -> None:
    norms, own, equivalent = found.reference.norms, found.signature(index), found.equivalents[index]
    stem, z = page.stem(data.names[index]), z_map(own, data.is_surface)
    shape, expected, normal = equivalent.shape, equivalent.expected, equivalent.nearest
    signed = signed_lengths(equivalent.difference, norms.normals)
    values = movement(equivalent.difference, norms.normals, "patient_")
    files = [
        write_signature(page, data, found, index),
        page.mesh(f"nearest_normal_{stem}", data, normal, values),
    ]
    views = (0, towards(shape, z, SIDE)) if data.is_surface else ()
    maps = [Panel("Outwards", shape, z, view) for view in views]
    maps += [Panel(title, shape, each) for title, each in zip(_AXES, own.z.T, strict=False)]
    faces = [
        Panel("This scan", shape),
        Panel("Expected", expected),
        Panel("Nearest normal", normal),
        Panel("Scan − nearest normal", shape, signed),
        Panel("From the side", shape, signed, towards(shape, signed, SIDE)),
    ]
    rows = [
        Row(maps, Scale("z-score", -SCALE_Z, SCALE_Z), "Signature"),
        Row(
            faces,
            movement_scale(data, np.r_[signed, LEAST_SCALE_MM if data.is_surface else 0.0]),
            "Against normal faces",
        ),
    ]
    page.figure(
        f"signature_{stem}",
        face_figure(rows, norms.triangles),
        "The face",
        "Red is farther than expected in the direction named, and blue the opposite. The nearest "
        "normal face is the one most like this within the controls' range of variation.",
        files,
    )


def _write_measures(
    page: Results, name: str, taken: Measured, scores: MeasureScores, index: int
) -> None:
    if index in scores.not_covered:
        return
    rows, z = score_rows(taken, scores, index), scores.z[index]
    unusual, count = list(compress(rows, np.abs(z) > USUAL_Z)), np.isfinite(z).sum()
    text = f"Beyond ±{USUAL_Z:g}: {len(unusual) or 'none'} of {count}. By chance, one in twenty is."
    if withheld := list(filter(None, taken.withheld[index])):
        reasons = dict.fromkeys(why for each in withheld for why in each.split("; "))
        text += f" Withheld: {len(withheld)}, because {listed(reasons)}."
    header = ("Measure", "Unit", "Value", "Expected", "SD", "z")
    table = page.table(f"measures_{page.stem(name)}", SCORE_COLUMNS, rows)
    page.show("Measurements", text, header, [row[: len(header)] for row in unusual], table)
