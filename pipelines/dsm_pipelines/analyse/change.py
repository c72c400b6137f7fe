"""`dsm analyse change`."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from dsm.analysis import AnalysisError, change
from dsm.analysis.alignment import vertex_areas
from dsm.analysis.change import Change
from dsm.analysis.regions import regional_means
from dsm.arrays import Floats, Mask, lengths
from dsm_pipelines.analyse.dataset import Dataset, load
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, movement, movement_scale, writing
from dsm_pipelines.analyse.visits import visit_pairs
from dsm_pipelines.errors import CannotStart
from dsm_viewer.analysis.charts import strip_chart
from dsm_viewer.analysis.faces import OBLIQUE, Panel, Row, around, face_figure

PICTURED_PAIRS = 4
MOST_MESHES = 100
MM3_PER_ML = 1000


def run_change(
    request: Request, before: str | None = None, after: str | None = None, time: str | None = None,
    order: str | None = None, stable: str | None = None,
) -> Summary:  # fmt: skip
    """From the scan `before` to the scan `after`, or from each person's first `time` to their last."""
    if bool(before) != bool(after) or bool(before) == bool(time):
        raise CannotStart("Name two scans with --before and --after, or give --subject and --time.")
    with writing(request, stable) as results:
        whole = load(request, [time] if time else [], whole=True)
        if before and after:
            pairs = [(whole.index_of(before), whole.index_of(after))]
            if pairs[0][0] == pairs[0][1]:
                raise CannotStart("--before and --after name the same scan.")
        else:
            pairs = visit_pairs(whole, time or "", order)
        keep, still = whole.mask(request.region or "face"), whole.mask(stable) if stable else None
        data = whole.part(keep, request.region or "")
        points, seen, triangles = whole.sample.points, whole.sample.seen, whole.sample.triangles
        areas, rows, figures, used = vertex_areas(data.reference, data.sample.triangles), [], [], []
        total, counts, pictured, files = np.zeros(keep.sum()), np.zeros(keep.sum(), int), [], []
        for first, last in pairs:
            names = whole.names[first], whole.names[last]
            try:
                both = seen[first] & seen[last]
                own = change(
                    points[first], points[last], triangles, both, still, request.remove_size
                )
            except AnalysisError as error:
                if len(pairs) == 1:
                    raise
                whole.roll.leave_out(names, str(error).lower().rstrip("."))
                continue
            used += names
            signed = own.signed_mm[keep]
            figures.append(_regional(data, own, keep, areas))
            rows += [(whole.persons[first], *names, region, *row, own.stable_mm)
                     for region, row in zip(data.regions, figures[-1], strict=True)]  # fmt: skip
            total, counts = total + np.nan_to_num(signed), counts + np.isfinite(signed)
            if len(figures) <= MOST_MESHES:
                is_shown = len(figures) <= PICTURED_PAIRS
                values = {
                    "signed_mm": signed,
                    **movement(own.movement[keep], None),
                    "stable": own.stable[keep],
                }
                name = "faces/" * (not is_shown) + f"change_{results.stem(names[1])}"
                files.append(results.mesh(name, data, own.after[keep], values))
                pictured += [
                    (
                        names,
                        np.nan_to_num(points[first][keep]),
                        np.nan_to_num(own.after[keep]),
                        signed,
                    )
                ] * is_shown
        if not figures:
            raise CannotStart("No pair of scans shows the part to align them on.")
        others = sorted(set(whole.names) - set(used) - set(whole.roll.left_out))
        whole.roll.leave_out(others, "not in a pair", noted=False)

        header = (
            "person",
            "before",
            "after",
            "region",
            "signed_mm",
            "moved_mm",
            "volume_ml",
            "stable_mm",
        )
        table = results.table("change", header, rows)
        if len(figures) > 1:
            _write_group(
                results, data, np.array(figures), total / np.where(counts, counts, np.nan), table
            )
        else:
            results.show(
                "By region", "Means over each region's area, and the volume gained.",
                ("Region", "Signed (mm)", "Moved (mm)", "Volume (ml)"), [row[3:7] for row in rows], table,
            )  # fmt: skip
        _write_pairs(results, data, pictured, files[:PICTURED_PAIRS], len(figures))
        if len(figures) > 1:
            results.coverage(data, data.reference, counts)
        _, moved, volume = (
            np.nanmean(np.array(figures)[:, 0], axis=0)
            if data.is_surface
            else (0, np.nanmean(np.array(figures)[:, 0, 1]), 0)
        )
        who = (
            f"In {len(figures):,} people, on average,"
            if len(figures) > 1
            else f"From {used[0]} to {used[1]},"
        )
        findings = [
            f"{who} the {next(iter(data.regions))} moved by {moved:.2f} mm"
            + f" and its volume changed by {volume:+.2f} ml" * data.is_surface + "."
        ]  # fmt: skip
        if not stable:
            data.roll.notes.append(
                "The scans were aligned on the half that moved least. If most of the face changed, "
                "as in growth, name a stable region, as in --stable forehead."
            )
        method = {
            "Aligned on": stable
            or "the half that moved least (trimmed squares, then Tukey's weights)"
        }
        return results.finish("Change", whole, findings, method, identifiable=data.is_surface)


def _regional(data: Dataset, own: Change, keep: Mask, areas: Floats) -> Floats:
    """For each region: the mean signed change, the mean distance moved, and the volume in ml."""
    signed = regional_means(own.signed_mm[keep], areas, data.regions)
    moved = regional_means(lengths(own.movement[keep]), areas, data.regions)
    volumes = np.array([np.nansum(own.volumes_mm3[keep][mask]) for mask in data.regions.values()])
    return np.column_stack(
        [
            signed,
            moved,
            np.where(np.isnan(signed) | (not data.is_surface), np.nan, volumes / MM3_PER_ML),
        ]
    )


def _write_pairs(
    results: Results, data: Dataset, pairs: Sequence[tuple[tuple[str, str], Floats, Floats, Floats]],
    files: Sequence[str], count: int,
) -> None:  # fmt: skip
    scale = movement_scale(data, [signed for *_, signed in pairs])
    rows = [
        Row(
            [Panel("Before", before), Panel("After", after, origin=before), Panel("Change", after, signed),
             Panel("From the right", after, signed, OBLIQUE), Panel("From the left", after, signed, -OBLIQUE)],
            scale, f"{first} to {last}",
        )
        for (first, last), before, after, signed in pairs
    ]  # fmt: skip
    results.figure(
        "change", face_figure(rows, data.sample.triangles),
        "The change" if count == len(pairs) else f"The first {len(pairs)} people",
        "Red has moved outwards, and blue inwards." if data.is_surface else "How far each landmark moved.", files,
    )  # fmt: skip


def _write_group(
    results: Results, data: Dataset, figures: Floats, mean: Floats, table: str
) -> None:
    row = Row(around(Panel("", data.reference, mean)), movement_scale(data, mean))
    results.figure(
        "mean_change", face_figure([row], data.sample.triangles), "The mean change",
        f"Of {len(figures):,} people.", results.maps("mean_change", data, data.reference, {"signed_mm": mean}),
    )  # fmt: skip
    by_region = dict(zip(data.regions, figures.swapaxes(0, 1), strict=True))
    results.figure(
        "regions", strip_chart({name: own[:, 0] for name, own in by_region.items()}, "Mean signed change (mm)"),
        "By region", "Each dot is a person, and each bar their mean.", [table],
    )  # fmt: skip
    rows = [
        (name, int(np.isfinite(own[:, 0]).sum()), *_interval(own[:, 0]), *_interval(own[:, 2]))
        for name, own in by_region.items()
    ]
    header = (
        "region",
        "people",
        "signed_mm",
        "signed_low",
        "signed_high",
        "volume_ml",
        "volume_low",
        "volume_high",
    )
    results.show(
        "Means", "With 95% intervals.", ("Region", "People", "Signed (mm)", "From", "To", "Volume (ml)", "From", "To"),
        rows, results.table("regions", header, rows),
    )  # fmt: skip


def _interval(values: Floats) -> tuple[float, float, float]:
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return (float(values[0]) if len(values) else np.nan), np.nan, np.nan
    mean, reach = (
        values.mean(),
        stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5,
    )
    return float(mean), float(mean - reach), float(mean + reach)
