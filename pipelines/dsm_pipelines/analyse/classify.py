"""`dsm analyse classify`."""

from itertools import product

import numpy as np

from dsm.analysis import AnalysisError, classify
from dsm.analysis.alignment import FEWEST_POINTS
from dsm.analysis.classification import FOLDS, METHODS, Classification
from dsm.analysis.roc import Roc
from dsm.analysis.sample import first_scans
from dsm.arrays import Ints
from dsm_pipelines.analyse import effects
from dsm_pipelines.analyse.loading.dataset import Dataset, load
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, writing
from dsm_viewer.figures.charts import roc_chart
from dsm_viewer.figures.faces import Panel, Row, Scale, face_figure

LEAST_SEEN_SHARE = 0.5  # of a region, for a scan to be classified by it
KEYS = {"region": "Region", "method": "Method", "group": "Group"}
ACCURACY_COLUMNS = KEYS | {
    "cases": "Cases", "auc": "AUC", "auc_low": "From", "auc_high": "To",
    "sensitivity": "Sensitivity", "specificity": "Specificity",
}  # fmt: skip


def run_classify(request: Request, group: str, covariates: str = "", folds: int = FOLDS) -> Summary:
    """Cross-validate each classifier of a column's groups, on the whole and on each region."""
    request, names = effects.for_formula(request, covariates)
    with writing(request) as results:
        data = load(request, [group, *names])
        labels, columns = data.column(group), effects.columns_of(data, covariates, names)
        found: dict[str, tuple[Ints, Classification]] = {}
        for region, mask in data.regions.items():
            if mask.sum() < FEWEST_POINTS:
                continue
            sample = data.sample if mask.all() else data.sample.part(mask)
            shown = sample.seen.sum(axis=1)
            rows = np.flatnonzero(shown >= max(LEAST_SEEN_SHARE * mask.sum(), FEWEST_POINTS))
            if len(rows) < len(shown):
                data.roll.note(
                    f"{region}: {len(shown) - len(rows):,} of the scans show less than half of "
                    "it, and are left out."
                )
            try:
                if not len(rows):
                    raise AnalysisError("No scan shows half of the region.")
                own = {name: values[rows] for name, values in columns.items()}
                sample = sample if len(rows) == len(shown) else sample.scans(rows)
                options = request.remove_size, folds, request.seed
                found[region] = rows, classify(sample, labels[rows], covariates, own, *options)
            except AnalysisError as error:
                if not found:
                    raise
                data.roll.note(f"{region} was not classified. {error}")
        by_region = {region: own for region, (_, own) in found.items()}
        _write_curves(results, by_region)
        _write_accuracy(results, by_region, _write_predictions(results, data, found))
        _write_regions(results, data, by_region)

        region, (_, whole) = next(iter(found.items()))
        findings = [
            f"{group} {name}, by {method} on the {region}: AUC {roc.auc:.2f} (95% interval "
            f"{roc.low:.2f} to {roc.high:.2f})."
            for method in METHODS
            for name, roc in _curves(whole, method).items()
            if len(whole.groups) == 2 or method == "LDA"
        ]
        facts = {
            "Covariates": covariates or "none",
            "Validation": f"{whole.folds.max() + 1} folds of people, from seed {request.seed}; "
            "alignment, PCA and adjustment are learned in each",
            "Intervals": "Newcombe's score interval, its variance doubled for cross-validation",
        }
        return results.finish(f"Classifying {group}", data, findings, facts)


def _curves(found: Classification, method: str) -> dict[str, Roc]:
    """Each group's curve against the rest. Of two groups, the second's says it all."""
    return dict(
        list(zip(found.groups, found.curves[method], strict=True))[len(found.groups) == 2 :]
    )


def _write_predictions(
    results: Results, data: Dataset, found: dict[str, tuple[Ints, Classification]]
) -> str:
    """Each case's scores, in the regions in which every group was seen."""
    groups = next(iter(found.values()))[1].groups
    rows = (
        (region, method, data.persons[scan], groups[truth], fold + 1, groups[lead.argmax()], *lead)
        for region, (scans, own) in found.items()
        if own.groups == groups
        for method, scores in own.scores.items()
        for scan, truth, fold, lead in zip(
            scans[first_scans(own.cases)], own.truth, own.folds, scores, strict=True
        )
    )
    header = ("region", "method", "person", "group", "fold", "predicted")
    return results.table("predictions", (*header, *(f"score_{name}" for name in groups)), rows)


def _write_accuracy(results: Results, found: dict[str, Classification], predictions: str) -> None:
    rows, points = [], []
    for (region, own), method in product(found.items(), METHODS):
        for name, roc in _curves(own, method).items():
            key, rates = (region, method, name), (roc.sensitivity, roc.specificity)
            rows.append((*key, len(own.truth), roc.auc, roc.low, roc.high, *rates))
            points += [
                (*key, *p) for p in zip(roc.false_positives, roc.true_positives, strict=True)
            ]
    text = (
        "On people who took no part in training. An AUC of 0.5 is chance. The best of many rows "
        "flatters: choose the region and method beforehand, or confirm them on new people."
    )
    curves = results.table("roc", (*KEYS, "false_positive_rate", "true_positive_rate"), points)
    results.tabulate("accuracy", ACCURACY_COLUMNS, rows, "Accuracy", text, curves, predictions)


def _write_curves(results: Results, found: dict[str, Classification]) -> None:
    whole = next(iter(found.values()))
    if len(whole.groups) == 2:
        panels = {region: {m: own.curves[m][1] for m in METHODS} for region, own in found.items()}
    else:
        panels = {method: _curves(whole, method) for method in METHODS}
    results.figure(
        "roc", roc_chart(panels), "ROC curves", "The numbers are the areas under the curves."
    )


def _write_regions(results: Results, data: Dataset, found: dict[str, Classification]) -> None:
    maps = {method: np.full(len(data.reference), np.nan) for method in METHODS}
    for region in list(found)[len(found) > 1 :]:
        for method, values in maps.items():
            values[data.regions[region]] = np.mean(
                [roc.auc for roc in found[region].curves[method]]
            )
    row = Row(
        [Panel(method, data.reference, values) for method, values in maps.items()],
        Scale("AUC", 0.5, 1),
    )
    named = {"auc_" + method.lower().replace(" ", "_"): own for method, own in maps.items()}
    results.figure(
        "regions",
        face_figure([row], data.sample.triangles),
        "Regions",
        "How well each region tells the groups apart by itself.",
        [results.mesh("auc", data, data.reference, named)],
    )
