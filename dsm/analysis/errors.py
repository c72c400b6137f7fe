"""Why an analysis cannot be made."""

from dsm.errors import DsmError


class AnalysisError(DsmError):
    """These subjects, or this question, allow no sound answer."""


class NotCovered(AnalysisError):
    """The controls include too few people of a subject's age and sex."""
