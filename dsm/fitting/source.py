"""The source of a registration: a template, with all that is the same for every scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsm.arrays import Floats, Mask
from dsm.fitting.assess import MeanMeasures, measure_mean
from dsm.fitting.connectivity import Connectivity, connectivity
from dsm.fitting.pose import PoseFinder, pose_finder
from dsm.fitting.settings import DEFAULT, FitSettings
from dsm.fitting.solve import LandmarkTerm
from dsm.fitting.uncertainty import Uncertainty, uncertainty
from dsm.model.prior import Prior
from dsm.model.template import Template


@dataclass(frozen=True, eq=False)
class Source:
    """A `template` and the `settings` of its fits. What each step needs is made on first use."""

    template: Template
    settings: FitSettings = DEFAULT

    @property
    def prior(self) -> Prior:
        """The template's."""
        return self.template.prior

    @cached_property
    def landmarks(self) -> Floats:
        """The mean's (m, 3) landmarks, in the prior's frame."""
        return self.template.surface_landmarks.interpolate(self.prior.surface.vertices)

    @cached_property
    def pose_finder(self) -> PoseFinder:
        """For the search."""
        return pose_finder(self.prior, self.settings.pose)

    @cached_property
    def connectivity(self) -> Connectivity:
        """For the projection."""
        return connectivity(self.prior.surface)

    @cached_property
    def measures(self) -> MeanMeasures:
        """For the assessment."""
        return measure_mean(self.connectivity, self.settings.quality)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """For the result."""
        return uncertainty(self.prior, self.settings)

    def landmark_term(self, targets: Floats) -> LandmarkTerm | None:
        """What holds a fit to those of the (m, 3) `targets` that are not NaN."""
        used = np.isfinite(targets[:, 0])
        if not used.any():
            return None
        return LandmarkTerm(targets[used], self.landmarks[used], self._landmark_modes[used])

    def covered_controls(self, covered: Mask) -> Mask | None:
        """The control points under these vertices. What covers any may cover the margin too."""
        if not covered.any():
            return None
        moved = covered @ self.prior.interpolation
        return np.asarray(self.prior.controls.margin | (moved > self.settings.hair.covered))

    @cached_property
    def _landmark_modes(self) -> Floats:
        """(m, 3, k)."""
        modes, places = self.prior.modes, self.template.surface_landmarks.places
        corners = self.prior.interpolation[places.corners.ravel()] @ modes.reshape(len(modes), -1)
        shaped = corners.reshape(*places.corners.shape, *modes.shape[1:])
        return np.asarray(np.einsum("mc,mcdk->mdk", places.weights, shaped))
