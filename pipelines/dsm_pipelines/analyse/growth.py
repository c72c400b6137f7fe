"""`dsm analyse growth`."""

from dataclasses import dataclass

import numpy as np

from dsm.analysis import NotCovered, fit_norms, superimpose
from dsm.analysis.alignment import Aligned, signed_lengths
from dsm.analysis.components import SOUGHT_MODES, mode_scores, principal_modes
from dsm.analysis.curves import AGE_SHIFT_YEARS, EVERYONE, FEWEST_PEOPLE, Curve, log_age
from dsm.analysis.norms import Norms
from dsm.analysis.norms_file import SharedNorms, write_norms
from dsm.arrays import Floats, lengths
from dsm.shape import centroid_size
from dsm_pipelines.analyse.loading.controls import Matching, describe_cover
from dsm_pipelines.analyse.loading.dataset import Dataset, load
from dsm_pipelines.analyse.measure_norms import common_size, fit_measure_norms
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, movement, movement_scale, writing
from dsm_pipelines.errors import CannotStart
from dsm_viewer.figures.charts import Colouring, Scatter, scatter_chart
from dsm_viewer.figures.faces import SIDE, Panel, Row, Scale, face_figure

NORMS_FILE = "norms.dsm"
SLIDER_AGES = 20
PICTURED_AGES = 5
TRAJECTORY_MODES = 2


@dataclass(frozen=True, eq=False)
class Stage:
    """The expected shape at an age, its (v, c) spread, and its (v, d) change in a year."""

    age: float
    shape: Floats
    sd: Floats
    rate: Floats


def run_growth(
    request: Request,
    age: str = "age",
    sex: str = "sex",
    scan: str | None = None,
    to_age: float | None = None,
) -> Summary:
    """The expected face by age and sex, a norms file, and one `scan` aged `to_age`."""
    if (scan is None) != (to_age is None):
        raise CannotStart("To age a face, give both --scan and --to-age.")
    with writing(request) as results:
        data, matching = load(request, [age], [sex]), Matching(age=age, sex=sex)
        ages, sexes = matching.ages(data), matching.sexes(data)
        index = None if scan is None else data.index_of(scan)
        if not np.ptp(ages):
            raise CannotStart(
                f"{age} is {ages[0]:g} for every scan, so there is no growth to find."
            )
        aligned = superimpose(data.sample, request.remove_size, in_place=True)
        norms = fit_norms(aligned, ages, sexes).norms
        if lacking := sorted(set(sexes) - set(norms.curves.by_sex)):
            data.roll.note(
                f"There are no norms for {', '.join(lacking)}: a sex needs {FEWEST_PEOPLE} people "
                "or more, some of like age."
            )
        findings = [f"Norms from {describe_cover(norms.curves)}."]
        named = []
        if index is not None and to_age is not None:
            named = [data.names[index]]
            findings.append(
                _write_aged(results, data, aligned, norms, index, ages[index], sexes[index], to_age)
            )
        paths = {name: _stages(norms, curve) for name, curve in norms.curves.by_sex.items()}
        paths = {name: stages for name, stages in paths.items() if stages}
        for name, stages in paths.items():
            _write_stages(results, data, norms, name, stages)
        _write_trajectories(results, data, aligned, paths, ages, sexes, named)
        results.coverage(data, aligned.mean)

        measures = fit_measure_norms(data, ages, sexes, common_size(data, request.remove_size))
        size = float(data.sizes.mean())
        shared = SharedNorms(norms, data.base, data.vertices, measures.names, measures.curves, size)
        write_norms(results.path(NORMS_FILE), shared)
        findings.append(f"{NORMS_FILE} holds these norms as aggregates, for dsm analyse signature.")
        method = {
            "Method": "local linear regression for each sex, with a Gaussian kernel in "
            "log(age + 2) whose width best predicts people left out"
        }
        return results.finish(
            "Growth", data, findings, method, identifiable=bool(named), named=named
        )


def _stages(norms: Norms, curve: Curve) -> list[Stage]:
    """Round ages that the curve covers, closer together in childhood."""
    ages = np.exp(np.linspace(curve.knots[0], curve.knots[-1], SLIDER_AGES)) - AGE_SHIFT_YEARS
    digits = 1 if np.ptp(ages) > 2 else 2
    ages = np.unique(
        np.clip(ages, ages[0] + 0.5 / 10**digits, ages[-1] - 0.5 / 10**digits).round(digits)
    )
    stages, reach = [], np.diff(curve.knots)[0] / 2
    for age in filter(curve.covers, ages.tolist()):
        around = (
            np.exp(np.clip(log_age(age) + np.array([-reach, reach]), *curve.knots[[0, -1]]))
            - AGE_SHIFT_YEARS
        )
        before, after = (curve.at(each).mean[:, : norms.mean.shape[1]] for each in around)
        expected = curve.at(age)
        stages.append(
            Stage(age, norms.shape_of(expected), expected.sd, (after - before) / np.ptp(around))
        )
    return stages


def _spread(norms: Norms, stage: Stage) -> Floats:
    """The standard deviation along the normal or, for landmarks, in all directions."""
    return lengths(stage.sd) if norms.normals is None else stage.sd[:, -1]


def _write_stages(
    results: Results, data: Dataset, norms: Norms, sex: str, stages: list[Stage]
) -> None:
    def values(stage: Stage) -> dict[str, Floats]:
        spread = {f"sd_{axis}_mm": sd for axis, sd in zip("xyz", stage.sd.T, strict=False)}
        rates = movement(stage.rate, norms.normals, "yearly_")
        return {"sd_mm": _spread(norms, stage), **rates, **spread}

    stem, picks = results.stem(sex), np.linspace(0, len(stages) - 1, PICTURED_AGES).round()
    shown = [stages[index] for index in np.unique(picks).astype(int)]
    results.slider(
        f"age_{stem}", data, ((s.age, f"{s.age:g} years", s.shape, values(s)) for s in stages)
    )
    files = [results.mesh(f"expected_{stem}_{s.age:g}", data, s.shape, values(s)) for s in shown]
    rates = [signed_lengths(stage.rate, norms.normals) for stage in shown]
    spreads = [_spread(norms, stage) for stage in shown]

    def panels(maps: list[Floats] | list[None]) -> list[Panel]:
        return [Panel(f"{s.age:g} years", s.shape, own) for s, own in zip(shown, maps, strict=True)]

    rows = [
        Row(panels([None] * len(shown)), heading="Expected shape"),
        Row(panels(rates), movement_scale(data, rates, "/year"), "Rate of change"),
        Row(
            panels(spreads),
            Scale.fitting("Standard deviation (mm)", spreads),
            "Spread between people",
        ),
    ]
    results.figure(
        f"growth_{stem}",
        face_figure(rows, norms.triangles),
        "Growth" if sex == EVERYONE else f"Growth: {sex}",
        "The expected shape at each age, how fast it is changing, and how much people of that "
        "age differ.",
        files,
    )


def _write_trajectories(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    paths: dict[str, list[Stage]],
    ages: Floats,
    sexes: tuple[str, ...],
    named: list[str],
) -> None:
    model = principal_modes(aligned.offsets, aligned.people, SOUGHT_MODES).leading(TRAJECTORY_MODES)
    root = np.sqrt(len(aligned.mean))

    def describe(offsets: Floats, sizes: Floats, when: Floats) -> Floats:
        return np.column_stack([when, sizes / root, mode_scores(model, offsets) / root])

    lines = {
        sex: describe(
            np.array([stage.shape - aligned.mean for stage in stages]),
            np.array([centroid_size(stage.shape) for stage in stages]),
            np.array([stage.age for stage in stages]),
        )
        for sex, stages in paths.items()
    }
    points = describe(aligned.offsets, aligned.sizes, ages)
    labels = ["Radius (mm)", *(f"Mode {k + 1} (mm)" for k in range(len(model.modes)))]
    plots = [
        Scatter(
            "Age (years)",
            label,
            points[:, [0, k]],
            {s: line[:, [0, k]] for s, line in lines.items()},
        )
        for k, label in enumerate(labels, 1)
    ][aligned.size_removed :]
    header = ("age", "radius_mm", *(f"mode{k + 1}_mm" for k in range(len(model.modes))))
    scores = zip(data.names, sexes, *points.T, strict=True)
    files = [
        results.table(
            "trajectories", ("sex", *header), ((s, *row) for s in lines for row in lines[s])
        ),
        results.table(
            "scores",
            ("scan", "sex", *header),
            (row for row in scores if not named or row[0] in named),
        ),
    ]
    results.figure(
        "trajectories",
        scatter_chart(plots, None if EVERYONE in lines else Colouring("Sex", sexes)),
        "Trajectories",
        "Dots are scans, and lines the expected shape. Radius is the points' root-mean-square "
        "distance from their centre, and the modes are principal components, on the same scale.",
        files,
    )


def _write_aged(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    norms: Norms,
    index: int,
    age: float,
    sex: str,
    to_age: float,
) -> str:
    name, shape = data.names[index], aligned.mean + aligned.offsets[index]
    try:
        aged = norms.aged(shape, age, to_age, sex)
    except NotCovered as error:
        raise NotCovered(f"{name} cannot be aged: {error}.") from None
    faces = {f"At {age:g}": shape, f"Aged to {to_age:g}": aged}
    panels = [
        Panel(t, p, degrees=turn, origin=shape) for turn in (0, SIDE) for t, p in faces.items()
    ]
    stem = f"aged_{results.stem(name)}"
    results.figure(
        stem,
        face_figure([Row(panels)], norms.triangles),
        f"{name}, aged",
        "The scan, moved as the expected face moves. Its own departures from that face stay as "
        "they are.",
        [results.mesh(stem, data, aged, movement(aged - shape, norms.normals))],
    )
    return f"{name} was aged from {age:g} to {to_age:g} years."
