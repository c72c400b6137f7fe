"""One patient's signature: its mesh, and a page to print."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from dsm.analysis import Norms, NotCovered, Signature, nearest_normal
from dsm.analysis.alignment import signed_lengths
from dsm.analysis.curves import EVERYONE
from dsm.analysis.norms import CENTILES
from dsm.analysis.regions import regional_means, regional_rms
from dsm.arrays import Floats
from dsm.version import __version__
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.measure_norms import Scored, measured
from dsm_pipelines.analyse.results import Results, movement, movement_scale
from dsm_pipelines.analyse.yardstick import Yardstick
from dsm_viewer.figures.faces import SIDE, Panel, Row, Scale, face_figure, towards
from dsm_viewer.reports.analysis import Page, render_page

USUAL_Z = 2.0
SCALE_Z = 4.0
LEAST_SCALE_MM = 2.0  # so that a small departure looks small
METHOD = (
    "each point's departure from the face expected at that age and sex, over the controls' spread, "
    "allowing for how few they are; a person's own scans are never among their controls"
)
_AXES = ("x: to their left", "y: upwards", "z: forwards")


def main_map(signature: Signature, data: Dataset) -> Floats:
    """z along the normal or, for landmarks, its root mean square over the axes."""
    return signature.z[:, -1] if data.is_surface else np.sqrt(np.mean(signature.z**2, axis=1))


def beyond_percent(z: Floats, areas: Floats) -> float:
    """How much of the scored area is outside the usual range."""
    return float(100 * areas[np.abs(z) > USUAL_Z].sum() / (areas[np.isfinite(z)].sum() or np.nan))


def centile(rms: float, norms: Norms) -> str:
    """The band of the controls' centiles in which a root-mean-square z-score lies."""
    if not len(norms.centiles):
        return ""
    step = int(np.searchsorted(norms.centiles, rms))
    if step in (0, len(CENTILES)):
        return f"above {CENTILES[-1]}" if step else f"below {CENTILES[0]}"
    return f"{CENTILES[step - 1]} to {CENTILES[step]}"


def write_signature(
    results: Results, folder: str, stick: Yardstick, index: int, signature: Signature
) -> str:
    """Write a scan, with its z-scores."""
    values = dict(zip(("z_x", "z_y", "z_z", "z_normal"), signature.z.T, strict=False))
    name = f"{folder}signature_{results.stem(stick.data.names[index])}"
    shape = stick.aligned.mean + stick.aligned.offsets[index]
    return results.mesh(name, stick.data, shape, dict(sorted(values.items())))


def write_page(results: Results, stick: Yardstick, index: int) -> str:
    """Write a patient's meshes, figure and page, which names no one else. Returns its name."""
    data, areas, own = stick.data, stick.aligned.areas, stick.signature(index)
    name, sex, z = data.names[index], stick.sexes[index], main_map(own, data)
    page, file = replace(results, sections=[]), f"signature_{results.stem(name)}.html"
    _write_face(page, stick, index, own)
    beyond = np.where(np.isnan(z), np.nan, 100 * (np.abs(z) > USUAL_Z))
    means, shares = (regional_means(each, areas, data.regions) for each in (z, beyond))
    page.show(
        "Regions",
        f"Weighted by area. In controls, on average, 5% of the face is beyond ±{USUAL_Z:g}.",
        ("Region", "Mean z", "RMS z", f"Beyond ±{USUAL_Z:g} (%)"),
        list(zip(data.regions, means, regional_rms(z, areas, data.regions), shares, strict=True)),
    )
    if stick.measures.names and not results.request.region:
        with suppress(NotCovered):
            _write_measures(page, stick, index)
    place = centile(own.rms, stick.norms)
    findings = [
        f"Age {stick.ages[index]:g}" + f", {sex}" * (sex != EVERYONE) + ".",
        f"The root-mean-square z-score is {own.rms:.2f} (signature weight {own.weight:.0f})"
        + f"; centile among controls: {place}" * bool(place)
        + f". Beyond ±{USUAL_Z:g} lies {beyond_percent(z, areas):.0f}% of the face.",
    ]
    kept = "kept, so a large or small face scores high all over"
    facts = {
        "Controls": stick.cover,
        "Size": "removed" if stick.norms.size_removed else kept,
        "Z-scores": METHOD,
        "Use": "a description, not a diagnosis: expression, weight and ancestry also move it",
        "dsm version": __version__,
    }
    doubtful = name in data.roll.doubtful
    notes = ["This scan's fit was marked to check, and has not been reviewed."] * doubtful
    title = f"Facial signature: {name}"
    content = Page(title, findings, page.sections, facts, notes, identifiable=True, one_sheet=True)
    results.path(file).write_bytes(render_page(content))
    return file


def _write_face(page: Results, stick: Yardstick, index: int, own: Signature) -> None:
    data, norms, controls = stick.data, stick.norms, stick.controls
    stem, z = page.stem(data.names[index]), main_map(own, data)
    shape, seen = stick.aligned.mean + stick.aligned.offsets[index], stick.aligned.seen[index]
    variation = controls.variation_without(stick.own[index]) if controls else norms.variation
    expected = norms.shape_of(own.expected)
    normal = nearest_normal(shape, seen, expected, variation)
    excess = np.where(seen[:, None], shape - normal, np.nan)
    signed = signed_lengths(excess, norms.normals)
    values = movement(excess, norms.normals, "patient_")
    files = [
        write_signature(page, "", stick, index, own),
        page.mesh(f"nearest_normal_{stem}", data, normal, values),
    ]
    maps = [
        Panel("Outwards", shape, z),
        Panel("Outwards", shape, z, towards(shape, z, SIDE)),
    ] * data.is_surface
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
            movement_scale(data, np.r_[signed, LEAST_SCALE_MM * data.is_surface]),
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


def _write_measures(page: Results, stick: Yardstick, index: int) -> None:
    measures, values = measured(stick.data, stick.size)
    particulars = stick.ages[index], stick.sexes[index], stick.own[index]
    rows = stick.measures.scored(measures, values[index], *particulars)
    unusual = [row for row in rows if abs(row.z) > USUAL_Z]
    count = sum(np.isfinite(row.z) for row in rows)
    page.show(
        "Measurements",
        f"Beyond ±{USUAL_Z:g}: {len(unusual) or 'none'} of {count}. By chance, one in twenty is.",
        ("Measure", "Unit", "Value", "Expected", "SD", "z"),
        unusual,
        page.table(f"measures_{page.stem(stick.data.names[index])}", Scored._fields, rows),
    )
