"""One patient's signature: its mesh, and a page to print."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis import nearest_normal
from dsm.analysis.alignment import Aligned, signed_lengths
from dsm.analysis.curves import EVERYONE, Expected
from dsm.analysis.measures import Measure
from dsm.analysis.norms import CENTILES, Norms, Signature
from dsm.analysis.regions import regional_means
from dsm.arrays import Floats
from dsm.version import __version__
from dsm_pipelines.analyse.dataset import Dataset
from dsm_pipelines.analyse.results import Results, movement, movement_scale
from dsm_viewer.analysis.faces import SIDE, Panel, Row, Scale, face_figure, towards
from dsm_viewer.analysis.page import Page, render_page

USUAL_Z = 2.0
SCALE_Z = 4.0
METHOD = (
    "each point's departure from the face expected at that age and sex, over the controls' spread, "
    "allowing for how few they are; a person's own scans are never among their controls"
)
_AXES = ("x: to their left", "y: upwards", "z: forwards")


@dataclass(frozen=True, eq=False)
class Case:
    """A scan's place in the dataset, and what its page says. `measures` are rows of a table."""

    index: int
    age: float
    sex: str
    signature: Signature
    norms: Norms
    measures: Sequence[tuple[str, str, float, float, float, float]]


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


def measure_rows(
    measures: Sequence[Measure], values: Floats, known: Sequence[str], expected: Expected
) -> list[tuple[str, str, float, float, float, float]]:
    """Name, unit, value, expected value, its spread and z, where `known` names the expectations."""
    own = dict(zip((each.name for each in measures), values, strict=True))
    z = expected.z_scores(np.array([[own.get(name, np.nan)] for name in known]))
    rows = dict(zip(known, np.hstack([expected.mean, expected.sd, z]).tolist(), strict=True))
    blank = [np.nan] * 3
    return [
        (m.name, m.unit, float(own[m.name]), mean, sd, score)
        for m in measures
        for mean, sd, score in [rows.get(m.name, blank)]
    ]


def write_mesh(
    results: Results, folder: str, data: Dataset, aligned: Aligned, index: int, signature: Signature
) -> str:
    """Write a scan, with its z-scores."""
    names = ["z_x", "z_y", "z_z", "z_normal"][: signature.z.shape[1]]
    values = dict(sorted(zip(names, signature.z.T, strict=True), key=lambda pair: pair[0]))
    name = f"{folder}signature_{results.stem(data.names[index])}"
    return results.mesh(name, data, aligned.mean + aligned.offsets[index], values)


def write_page(results: Results, data: Dataset, aligned: Aligned, case: Case, cover: str) -> str:
    """Write a patient's meshes, figure and page, which names no one else. Returns its name."""
    name, own, norms = data.names[case.index], case.signature, case.norms
    stem, page, z = results.stem(name), replace(results, sections=[]), main_map(own, data)
    shape, seen = aligned.mean + aligned.offsets[case.index], aligned.seen[case.index]
    expected = norms.shape_of(own.expected)
    normal = nearest_normal(shape, seen, expected, norms.variation)
    excess = np.where(seen[:, None], shape - normal, np.nan)
    signed = signed_lengths(excess, norms.normals)
    files = [
        write_mesh(results, "", data, aligned, case.index, own),
        results.mesh(
            f"nearest_normal_{stem}", data, normal, movement(excess, norms.normals, "patient_")
        ),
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
            movement_scale(data, np.r_[signed, 2.0 * data.is_surface]),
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
    means = regional_means(z, aligned.areas, data.regions)
    spreads = regional_means(z**2, aligned.areas, data.regions) ** 0.5
    shares = regional_means(
        np.where(np.isnan(z), np.nan, 100 * (np.abs(z) > USUAL_Z)), aligned.areas, data.regions
    )
    page.show(
        "Regions",
        f"In controls, on average, 5% of the face is beyond ±{USUAL_Z:g}.",
        ("Region", "Mean z", "RMS z", f"Beyond ±{USUAL_Z:g} (%)"),
        list(zip(data.regions, means, spreads, shares, strict=True)),
    )
    if case.measures:
        unusual = [row for row in case.measures if abs(row[5]) > USUAL_Z]
        count = sum(np.isfinite(row[5]) for row in case.measures)
        header = ("measure", "unit", "value", "expected", "sd", "z")
        page.show(
            "Measurements",
            f"Beyond ±{USUAL_Z:g}: {len(unusual) or 'none'} of {count}. By chance, one in twenty "
            "is.",
            ("Measure", "Unit", "Value", "Expected", "SD", "z"),
            unusual,
            results.table(f"measures_{stem}", header, case.measures),
        )
    place = centile(own.rms, norms)
    findings = [
        f"Age {case.age:g}" + f", {case.sex}" * (case.sex != EVERYONE) + ".",
        f"The root-mean-square z-score is {own.rms:.2f} (signature weight {own.weight:.0f})"
        + f"; centile among controls: {place}" * bool(place)
        + f". {beyond_percent(z, aligned.areas):.0f}% of the face is beyond ±{USUAL_Z:g}.",
    ]
    facts = {
        "Controls": cover,
        "Size": "removed"
        if norms.size_removed
        else "kept, so a large or small face scores high all over",
        "Z-scores": METHOD,
        "Use": "a description, not a diagnosis: expression, weight and ancestry also move it",
        "dsm version": __version__,
    }
    doubtful = name in data.roll.doubtful
    notes = ["This scan's fit was marked to check, and has not been reviewed."] * doubtful
    content = Page(
        f"Facial signature: {name}",
        findings,
        page.sections,
        facts,
        notes,
        identifiable=True,
        one_sheet=True,
    )
    results.path(f"signature_{stem}.html").write_bytes(render_page(content))
    return f"signature_{stem}.html"
