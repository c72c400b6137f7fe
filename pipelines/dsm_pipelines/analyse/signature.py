"""`dsm analyse signature`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis import NotCovered, align_to, fit_norms, signature, superimpose
from dsm.analysis.alignment import Aligned
from dsm.analysis.curves import Cohort, Curves, fit_curves
from dsm.analysis.norms import Controls, Norms, Signature
from dsm.analysis.norms_file import SharedNorms
from dsm.analysis.regions import regional_means
from dsm.analysis.sample import people_seen, scan_weights
from dsm.analysis.similarity import signature_graph
from dsm.arrays import Floats, Ints, Mask
from dsm_pipelines.analyse import patient
from dsm_pipelines.analyse.controls import (
    Matched,
    Matching,
    describe_cover,
    doubtful_controls,
    match_controls,
    measure_cohort,
    measured,
)
from dsm_pipelines.analyse.dataset import Dataset
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, writing
from dsm_pipelines.pairing import listed
from dsm_viewer.analysis.charts import Colouring, graph_chart
from dsm_viewer.analysis.faces import Panel, Row, Scale, around, face_figure
from dsm_viewer.analysis.page import Link

MOST_PAGES = 3  # when no scan is named
MOST_MESHES = 100
GRAPH_VALUES = 2000


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The subjects laid on the norms, and `controls` unless those came from a file.

    `shown` marks the vertices to report. `size` is that at which faces are measured, if removed.
    """

    data: Dataset
    aligned: Aligned
    norms: Norms
    controls: Controls | None
    own: Ints
    ages: Floats
    sexes: tuple[str, ...]
    shown: Mask
    measures: tuple[str, ...]
    measure_curves: Curves
    measure_cohort: Cohort | None
    size: float | None

    def signature(self, index: int) -> Signature:
        """A scan against the controls, less its person's own scans."""
        without = self.controls.scans_of(self.own[index]) if self.controls else None
        seen = self.aligned.seen[index] & self.shown
        return signature(
            self.norms,
            self.aligned.offsets[index],
            seen,
            self.ages[index],
            self.sexes[index],
            without,
        )


def run_signature(
    request: Request,
    matching: Matching | None = None,
    scans: Sequence[str] = (),
    colour: str | None = None,
) -> Summary:
    """Score every subject, or only the `scans`, each of which then gets a printable page."""
    matching = matching or Matching()
    with writing(request, matching.controls, matching.table) as results:
        matched = match_controls(request, matching, [matching.age], [matching.sex])
        alone = {matched.own[matched.data.index_of(name)] for name in scans}
        stick = _yardstick(request, matching, matched, alone.pop() if len(alone) == 1 else -1)
        data, subjects = stick.data, {matched.data.names[index] for index in matched.subjects}
        named = list(dict.fromkeys(data.index_of(name) for name in scans))
        wanted = named or [index for index, name in enumerate(data.names) if name in subjects]
        scored, spreads, thinned, mean = _score(results, stick, wanted, refuse=bool(named))
        order = [scored[index] for index in np.argsort(-spreads, kind="stable")]

        cover = f"{matched.described} ({describe_cover(stick.norms.curves)})"
        pages = {i: _write_patient(results, stick, i, cover) for i in named or order[:MOST_PAGES]}
        for index in order[:MOST_MESHES]:
            if index not in pages:
                patient.write_mesh(
                    results, "faces/", data, stick.aligned, index, stick.signature(index)
                )
        _list(results, stick, dict(zip(scored, spreads, strict=True)), order, pages)
        if len(set(stick.aligned.people[scored])) > 2:
            _write_group(results, stick, scored, thinned, mean, colour)
        if stick.controls:
            cohort = stick.controls.cohort
            results.coverage(data, stick.norms.mean, people_seen(cohort.seen, cohort.people))
        if not matching.controls:
            data.roll.notes.append(
                "Everyone else in the study serves as a control. If some are patients, give "
                "--controls, as in --controls group=control."
            )
        findings = [
            f"{len(scored):,} {'scan was' if len(scored) == 1 else 'scans were'} scored against "
            f"{cover}.",
            f"Printable pages: {listed(list(pages.values()))}.",
        ]
        method = {"Controls": cover, "Z-scores": patient.METHOD}
        names = [data.names[index] for index in named]
        if names and isinstance(matched.controls, Dataset):
            data.roll.notes += doubtful_controls(matched.controls, names)
        return results.finish("Facial signatures", data, findings, method, named=names)


def _yardstick(request: Request, matching: Matching, matched: Matched, barred: int) -> Yardstick:
    """The control numbered `barred` has no say even in the mean face or the kernel's width."""
    data, given = matched.data, matched.controls
    own = dict(zip(data.names, matched.own, strict=True))
    keep, name = data.mask(request.region or "face"), request.region or "the norms' region"
    controls, cohort = None, None
    if isinstance(given, SharedNorms):
        data = data.part(np.isin(data.vertices, given.vertices), "the norms' region")
        norms, shown, size = given.norms, keep[data.vertices], given.size
        measures, curves = given.measures, given.measure_curves
        if not shown.all():
            norms = replace(norms, centiles=norms.centiles[:0])  # they are of another area
        aligned = align_to(data.sample, norms.mean, request.remove_size, in_place=True)
    else:
        before = dict(zip(given.sample.people.tolist(), given.persons, strict=True))
        if barred >= 0 and given.people > 1:
            given = given.scans(np.flatnonzero(given.sample.people != barred))
        is_same, data = given is data, data.part(keep, name)
        given = data if is_same else given.part(keep, name)
        ages, sexes, size = matching.ages(given), matching.sexes(given), float(given.sizes.mean())
        aligned = superimpose(given.sample, request.remove_size, in_place=True)
        controls = fit_norms(aligned, ages, sexes)
        norms, shown = controls.norms, keep[data.vertices]
        kinds, values = measured(given, size if request.remove_size else None)
        measures, cohort = (
            tuple(k.name for k in kinds),
            measure_cohort(values, ages, sexes, aligned.people),
        )
        curves = fit_curves(cohort) if kinds else Curves({})
        numbers = dict(zip(given.persons, given.sample.people, strict=True))
        own = {scan: numbers.get(before.get(number, ""), -1) for scan, number in own.items()}
        if not is_same:
            aligned = align_to(data.sample, norms.mean, request.remove_size, in_place=True)
    return Yardstick(
        data,
        aligned,
        norms,
        controls,
        np.array([own[scan] for scan in data.names]),
        matching.ages(data),
        matching.sexes(data),
        shown,
        measures,
        curves,
        cohort,
        size if request.remove_size else None,
    )


def _score(
    results: Results, stick: Yardstick, wanted: Sequence[int], refuse: bool
) -> tuple[list[int], Floats, Floats, Floats]:
    """Write the tables. Returns the scans scored, their rms z and thinned maps, and the mean."""
    data, areas, weights = stick.data, stick.aligned.areas, scan_weights(stick.aligned.people)
    scored, rows, regional, thinned, refused = [], [], [], [], {}
    total, count = np.zeros((2, len(areas)))
    for index in wanted:
        name = data.names[index]
        try:
            own = stick.signature(index)
        except NotCovered as error:
            refused[name] = str(error)
            continue
        z = patient.main_map(own, data)
        scored.append(index)
        rows.append(
            (
                name,
                stick.ages[index],
                stick.sexes[index],
                own.weight,
                own.rms,
                patient.beyond_percent(z, areas),
                patient.centile(own.rms, stick.norms),
            )
        )
        means = (
            regional_means(z, areas, data.regions),
            regional_means(z**2, areas, data.regions) ** 0.5,
        )
        regional += [(name, *row) for row in zip(data.regions, *means, strict=True)]
        pattern = z if data.is_surface else own.z.ravel()
        thinned.append(pattern[:: -(-len(pattern) // GRAPH_VALUES)].astype(np.float32))
        total += weights[index] * np.nan_to_num(z)
        count += weights[index] * np.isfinite(z)
    if refused and (refuse or not scored):
        name, reason = next(iter(refused.items()))
        raise NotCovered(f"{name} cannot be scored: {reason}.")
    for name, reason in refused.items():
        data.roll.leave_out([name], f"not scored: {reason}", noted=False)
    if refused:
        data.roll.notes.append(
            f"Not scored, since the controls do not cover them (see scans.csv): {listed(refused)}."
        )
    header = ("scan", "age", "sex", "weight", "rms_z", "beyond_2_sd_percent", "centile")
    results.table("signatures", header, rows)
    results.table("regions", ("scan", "region", "mean_z", "rms_z"), regional)
    return (
        scored,
        np.array([row[4] for row in rows]),
        np.array(thinned),
        total / np.where(count, count, np.nan),
    )


def _list(
    results: Results,
    stick: Yardstick,
    spreads: dict[int, float],
    order: Sequence[int],
    pages: dict[int, str],
) -> None:
    names = stick.data.names
    rows = [
        (
            Link(names[i], pages[i]) if i in pages else names[i],
            stick.ages[i],
            stick.sexes[i],
            spreads[i],
            patient.centile(spreads[i], stick.norms),
        )
        for i in order
    ]
    results.show(
        "Subjects",
        "The most unusual first. The root-mean-square z-score is about 1 in controls, and the "
        "centile is its place among theirs. For any scan's page, name it with --scan.",
        ("Scan", "Age", "Sex", "RMS z", "Centile"),
        rows,
        "signatures.csv",
        "regions.csv",
    )


def _write_group(
    results: Results,
    stick: Yardstick,
    scored: list[int],
    thinned: Floats,
    mean: Floats,
    colour: str | None,
) -> None:
    data, points = stick.data, stick.norms.mean
    scale = Scale.fitting("Mean z-score", np.r_[mean, 1], signed=data.is_surface)
    results.figure(
        "mean_signature",
        face_figure([Row(around(Panel("", points, mean)), scale)], stick.norms.triangles),
        "The mean signature",
        "What these subjects have in common.",
        results.maps("mean_signature", data, points, {"mean_z": mean}),
    )
    graph, names = (
        signature_graph(thinned, stick.aligned.people[scored]),
        [data.names[i] for i in scored],
    )
    rows = zip(
        names, (names[i] for i in graph.nearest), graph.cosines, graph.clusters + 1, strict=True
    )
    results.figure(
        "graph",
        graph_chart(
            graph, names, Colouring(colour, data.column(colour)[scored]) if colour else None
        ),
        "Similar signatures",
        "Each scan is joined to the other person whose pattern is most like its own.",
        [results.table("graph", ("scan", "nearest", "cosine", "cluster"), rows)],
    )


def _write_patient(results: Results, stick: Yardstick, index: int, cover: str) -> str:
    data, norms, person = stick.data, stick.norms, stick.own[index]
    age, sex, rows = stick.ages[index], stick.sexes[index], []
    if stick.measures and not results.request.region:
        cohort = stick.measure_cohort
        without = cohort and cohort.scans(np.flatnonzero(cohort.people == person))
        kinds, values = measured(data, stick.size)
        with suppress(NotCovered):
            expected = stick.measure_curves.expected(age, sex, without)
            rows = patient.measure_rows(kinds, values[index], stick.measures, expected)
    variation = stick.controls.variation_without(person) if stick.controls else norms.variation
    case = patient.Case(
        index, age, sex, stick.signature(index), replace(norms, variation=variation), rows
    )
    return patient.write_page(results, data, stick.aligned, case, cover)
