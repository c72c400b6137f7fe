"""The version of the distribution, and the generation of its registration."""

__version__ = "0.2.0"

# Raised when one scan's landmarks or correspondence change by enough to bias a comparison.
GENERATION = 2
FIRST_GENERATION = 1  # that of studies and norms which name none
