"""All that an analysis works on: shapes, and what the table says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis import Sample, face_regions
from dsm.analysis.alignment import FEWEST_POINTS
from dsm.analysis.regions import WHOLE, has_face_landmarks
from dsm.analysis.sample import numbered
from dsm.arrays import Floats, Ints, Mask
from dsm.landmarks import Landmarks
from dsm_pipelines.analyse.masks import region_mask
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.shapes import read_shapes
from dsm_pipelines.analyse.sources import Roll, call_roll
from dsm_pipelines.analyse.subjects import Column, Subjects, join, match_names, missing
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.pairing import listed


@dataclass(frozen=True, eq=False)
class Dataset:
    """The scans in use. `persons` names whose each is, and `prints` identify their coordinates.

    `vertices` are the sample's in the base mesh, which `base` identifies. `landmarks` (s, m, d),
    `sizes` and `mean_landmarks` are of the whole shape, whatever part the sample holds.
    """

    names: list[str]
    persons: list[str]
    prints: list[bytes]
    sample: Sample
    subjects: Subjects
    roll: Roll
    base: str
    vertices: Ints
    reference: Floats
    regions: dict[str, Mask]
    colours: Floats | None
    mean_landmarks: Landmarks
    landmarks: Floats
    sizes: Floats
    to_mm: Floats

    @property
    def people(self) -> int:
        return int(self.sample.people.max()) + 1

    @property
    def is_surface(self) -> bool:
        return bool(len(self.sample.triangles))

    def column(self, name: str) -> Column:
        """A column of the table, with a value for each scan."""
        return self.subjects.column(name, self.names)

    def index_of(self, name: str) -> int:
        """The place of the scan that a user names."""
        (found,) = match_names([name], [*self.names, *self.roll.left_out])
        if found is None:
            raise CannotStart(f"There is no scan {name}. There are: {listed(self.names)}.")
        if found in self.roll.left_out:
            raise CannotStart(f"{found} cannot be used: {self.roll.left_out[found]}.")
        return self.names.index(found)

    def mask(self, region: str) -> Mask:
        """The vertices of a region, or of a mask file."""
        labels = () if self.is_surface else self.mean_landmarks.labels
        return region_mask(region, self.regions, len(self.vertices), labels)

    def scans(self, chosen: Ints) -> "Dataset":
        """Some of the scans."""
        return replace(
            self,
            names=[self.names[index] for index in chosen],
            persons=[self.persons[index] for index in chosen],
            prints=[self.prints[index] for index in chosen],
            sample=self.sample.scans(chosen),
            landmarks=self.landmarks[chosen],
            sizes=self.sizes[chosen],
            to_mm=self.to_mm[chosen],
        )

    def part(self, keep: Mask, name: str) -> "Dataset":
        """Some of the vertices, on the scans that show them."""
        if keep.all():
            return self
        shown = self.sample.seen[:, keep].sum(axis=1) >= FEWEST_POINTS
        self.roll.leave_out([self.names[i] for i in np.flatnonzero(~shown)], f"{name} not seen")
        if not shown.any():
            raise CannotStart(f"No scan shows {name}.")
        part = replace(
            self,
            sample=self.sample.part(keep),
            vertices=self.vertices[keep],
            reference=self.reference[keep],
            regions=regions_within(self.regions, keep, name),
            colours=None if self.colours is None else self.colours[keep],
        )
        if self.is_surface and not part.is_surface:
            raise CannotStart(f"The region {name} holds no whole triangle.")
        return part if shown.all() else part.scans(np.flatnonzero(shown))


def regions_within(regions: dict[str, Mask], keep: Mask, name: str) -> dict[str, Mask]:
    """A part under its `name`, then the regions in it, each as a mask of the part's vertices."""
    inside = {n: mask[keep] for n, mask in regions.items() if n != WHOLE and mask[keep].any()}
    return {name: np.ones(keep.sum(), bool)} | inside


def load(
    request: Request,
    needed: Sequence[str] = (),
    if_present: Sequence[str] = (),
    whole: bool = False,
) -> Dataset:
    """The scans that have every `needed` column, and those of `if_present` that the table has.

    With `whole`, the request's region is left to the caller.
    """
    roll = call_roll(request.inputs, request.units, request.table)
    subjects = join(request.table, roll)

    def names() -> list[str]:
        return [source.name for source in roll.sources]

    def drop(unwanted: Mask, reason: str, noted: bool = True) -> None:
        roll.leave_out([n for n, out in zip(names(), unwanted, strict=True) if out], reason, noted)

    wanted = [*needed, *(name for name in if_present if subjects.heading(name))]
    if subjects.table and (rowless := [name for name in names() if name not in subjects.rows]):
        if wanted or request.where or request.subject or subjects.person_heading(names()):
            roll.leave_out(rowless, "no row in the table")
        else:
            roll.note_names(f"Scans with no row in the table: {listed(rowless)}.")
    for condition in request.where:
        drop(~subjects.meeting(condition, names()), f"not {condition}", noted=False)
    for name in wanted:
        drop(missing(subjects.column(name, names())), f"no value for {name}")
    person = request.subject or subjects.person_heading(names())
    if person and not request.subject:
        roll.notes.append(f"The column {person} is taken to say who each scan is of.")
    if person:
        drop(np.array(subjects.people(person, names())) == "", f"no value for {person}")
    if not roll.sources:
        reasons = "; ".join(dict.fromkeys(roll.left_out.values()))
        raise CannotStart(f"No scan is left to analyse ({reasons or 'there are none'}).")

    shapes = read_shapes(roll.sources, roll.notes)
    persons = subjects.people(person, names()) if person else names()
    persons = _join_copies(names(), persons, shapes.prints, roll)
    mean = Landmarks(shapes.labels, shapes.marks.interpolate(shapes.reference))
    count = len(shapes.reference)
    regions = face_regions(shapes.reference, mean) if has_face_landmarks(mean) else {}
    data = Dataset(
        names(),
        persons,
        shapes.prints,
        Sample(shapes.points, shapes.seen, numbered(persons), shapes.triangles),
        subjects,
        roll,
        shapes.base,
        np.arange(count),
        shapes.reference,
        {WHOLE if regions else "shape": np.ones(count, bool)} | regions,
        shapes.colours,
        mean,
        shapes.landmarks(),
        shapes.sizes,
        shapes.to_mm,
    )
    return (
        data.part(data.mask(request.region), request.region)
        if request.region and not whole
        else data
    )


def _join_copies(
    names: list[str], persons: list[str], prints: list[bytes], roll: Roll
) -> list[str]:
    """Scans with the very same coordinates are of one person, whatever the table says."""
    first: dict[bytes, int] = {}
    copies = []
    for index, own in enumerate(prints):
        original = first.setdefault(own, index)
        if persons[original] != persons[index]:
            copies.append(f"{names[index]} = {names[original]}")
            persons = [persons[original] if p == persons[index] else p for p in persons]
    if copies:
        roll.note_names(f"Identical scans count as one person: {listed(copies)}.")
    return persons
