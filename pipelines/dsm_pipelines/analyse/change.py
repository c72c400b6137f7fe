"""`dsm analyse change`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis import AnalysisError, change
from dsm.analysis.agreement import mean_interval
from dsm.analysis.alignment import vertex_areas
from dsm.analysis.regions import WHOLE, regional_means
from dsm.arrays import Floats, Mask, lengths
from dsm_pipelines.analyse.loading.dataset import Dataset, load
from dsm_pipelines.analyse.loading.visits import visit_pairs
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import (
    MOST_MESHES,
    Results,
    Summary,
    movement,
    movement_scale,
    writing,
)
from dsm_pipelines.errors import CannotStart
from dsm_viewer.figures.charts import strip_chart
from dsm_viewer.figures.faces import Panel, Row, around, face_figure

PICTURED_PAIRS = 4
MM3_PER_ML = 1000
REMAINDER = "elsewhere"
HEADER = ("person", "before", "after", "region", "signed_mm", "moved_mm", "volume_ml", "stable_mm")
MEAN_COLUMNS = {
    "region": "Region", "people": "People",
    "signed_mm": "Signed (mm)", "signed_low": "From", "signed_high": "To",
    "volume_ml": "Volume (ml)", "volume_low": "From", "volume_high": "To",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Pair:
    """Two scans of a person. `figures` has each region's signed mm, mm moved, and volume in ml.

    The first few pairs keep their shapes, to be drawn.
    """

    person: str
    names: tuple[str, str]
    figures: Floats
    stable_mm: float
    signed_mm: Floats
    shapes: tuple[Floats, Floats] | None


def run_change(
    request: Request,
    before: str | None = None,
    after: str | None = None,
    time: str | None = None,
    order: str | None = None,
    stable: str | None = None,
) -> Summary:
    """From the scan `before` to the scan `after`, or from each person's first `time` to last."""
    if bool(before) != bool(after) or bool(before) == bool(time):
        raise CannotStart("Name two scans with --before and --after, or give --subject and --time.")
    with writing(request, stable) as results:
        named = [name for name in (before, after) if name]
        whole = load(request, [time] if time else [], whole=True, only=named)
        if before and after:
            scans = [(whole.index_of(before), whole.index_of(after))]
            if scans[0][0] == scans[0][1]:
                raise CannotStart("--before and --after name the same scan.")
        else:
            scans = visit_pairs(whole, time or "", order)
        keep = whole.mask(request.region or WHOLE)
        data = whole.part(keep, request.region or "")
        data = replace(data, regions=_with_remainder(data.regions))
        pairs = _measure(results, whole, data, scans, whole.mask(stable) if stable else None)
        whole.roll.keep_only({name for pair in pairs for name in pair.names}, "not in a pair")

        rows = [
            (pair.person, *pair.names, region, *figures, pair.stable_mm)
            for pair in pairs
            for region, figures in zip(data.regions, pair.figures, strict=True)
        ]
        table, figures = results.table("change", HEADER, rows), np.array([p.figures for p in pairs])
        if len(pairs) > 1:
            maps = np.array([pair.signed_mm for pair in pairs])
            counts = np.isfinite(maps).sum(axis=0)
            mean = np.nansum(maps, axis=0) / np.where(counts, counts, np.nan)
            _write_group(results, data, figures, mean, table)
            _write_pairs(results, data, pairs)
            results.coverage(data, data.reference, counts)
            who = f"In {len(pairs):,} people, on average,"
        else:
            _write_pairs(results, data, pairs)
            results.show(
                "By region",
                "Means over each region's area, and the volume gained. The first row is the whole, "
                "and the volumes of any others add up to it.",
                ("Region", "Signed (mm)", "Moved (mm)", "Volume (ml)"),
                [row[3:7] for row in rows],
                table,
            )
            who = "From {} to {},".format(*pairs[0].names)
        moved, volume = (mean_interval(figures[:, 0, column])[0] for column in (1, 2))
        finding = f"{who} points of the {next(iter(data.regions))} moved by {moved:.2f} mm"
        finding += f" and the volume changed by {volume:+.2f} ml." if data.is_surface else "."
        if not stable:
            data.roll.note(
                "The scans were aligned on the half that moved least. If most of the face changed, "
                "as in growth, name a stable region, as in --stable forehead."
            )
        method = {"Aligned on": stable or "the half that moved least, by robust least squares"}
        own = pairs[0].names if len(pairs) == 1 else ()
        return results.finish("Change", whole, [finding], method, data.is_surface, own)


def _with_remainder(regions: dict[str, Mask]) -> dict[str, Mask]:
    """The whole, its regions, and what those leave of it, so that their volumes add up."""
    whole, *parts = regions.values()
    rest = whole & ~np.any(parts, axis=0)
    return regions | {REMAINDER: rest} if parts and rest.any() else regions


def _measure(
    results: Results,
    whole: Dataset,
    data: Dataset,
    scans: Sequence[tuple[int, int]],
    stable: Mask | None,
) -> list[Pair]:
    """Align the `whole` shapes, measure the part that is `data`, and write the first meshes."""
    sample, keep, pairs = whole.sample, data.vertices, list[Pair]()
    areas = vertex_areas(data.reference, data.sample.triangles)
    for first, last in scans:
        names = whole.names[first], whole.names[last]
        seen = sample.seen[first] & sample.seen[last]
        before, after = (
            np.where(np.isfinite(points), points, whole.reference)
            for points in sample.points[[first, last]]
        )
        try:
            own = change(before, after, sample.triangles, seen, stable, results.request.remove_size)
        except AnalysisError:
            whole.roll.leave_out(names, "the part to align on was not seen")
            continue
        signed, is_drawn = own.signed_mm[keep], len(pairs) < PICTURED_PAIRS
        means = [
            regional_means(v, areas, data.regions) for v in (signed, lengths(own.movement[keep]))
        ]
        volumes = np.array(
            [np.nansum(own.volumes_mm3[keep][mask]) for mask in data.regions.values()]
        )
        volumes[np.isnan(means[0]) | (not data.is_surface)] = np.nan
        if len(pairs) < MOST_MESHES:
            values = {
                "signed_mm": signed,
                **movement(own.movement[keep], None),
                "stable": own.stable[keep],
            }
            name = "faces/" * (not is_drawn) + f"change_{results.stem(names[1])}"
            results.mesh(name, data, own.after[keep], values)
        figures = np.column_stack([*means, volumes / MM3_PER_ML])
        shapes = (before[keep], own.after[keep]) if is_drawn else None
        pairs.append(
            Pair(
                whole.persons[first],
                names,
                figures,
                own.stable_mm,
                signed.astype(np.float32),
                shapes,
            )
        )
    if not pairs:
        raise CannotStart("No two scans both show the part to align them on.")
    return pairs


def _write_pairs(results: Results, data: Dataset, pairs: Sequence[Pair]) -> None:
    drawn = {pair: pair.shapes for pair in pairs if pair.shapes}
    scale, rows = movement_scale(data, [pair.signed_mm for pair in drawn]), []
    for pair, (before, after) in drawn.items():
        panels = [Panel("Before", before), Panel("After", after, origin=before)]
        panels += around(Panel("Change", after, pair.signed_mm))
        rows.append(Row(panels, scale, " to ".join(pair.names)))
    results.figure(
        "change",
        face_figure(rows, data.sample.triangles),
        "The change" if len(drawn) == len(pairs) else f"The first {len(drawn)} people",
        "Red has moved outwards, and blue inwards." if data.is_surface else "How far each moved.",
        [f"change_{results.stem(pair.names[1])}.ply" for pair in drawn],
    )


def _write_group(
    results: Results, data: Dataset, figures: Floats, mean: Floats, table: str
) -> None:
    row = Row(around(Panel("", data.reference, mean)), movement_scale(data, mean))
    results.figure(
        "mean_change",
        face_figure([row], data.sample.triangles),
        "The mean change",
        f"Of {len(figures):,} people.",
        results.maps("mean_change", data, data.reference, {"signed_mm": mean}),
    )
    by_region = dict(zip(data.regions, figures.swapaxes(0, 1), strict=True))
    results.figure(
        "regions",
        strip_chart(
            {name: own[:, 0] for name, own in by_region.items()}, "Mean signed change (mm)"
        ),
        "By region",
        "Each dot is a person, and each bar their mean.",
        [table],
    )
    rows = [
        (
            name,
            int(np.isfinite(own[:, 0]).sum()),
            *mean_interval(own[:, 0]),
            *mean_interval(own[:, 2]),
        )
        for name, own in by_region.items()
    ]
    results.tabulate("regions", MEAN_COLUMNS, rows, "Means", "With 95% intervals.")
