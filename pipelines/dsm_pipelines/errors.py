"""Why a run stops before it has begun."""

from dsm.errors import DsmError


class CannotStart(DsmError):
    """The command, as typed, cannot be carried out. Nothing has been changed."""
