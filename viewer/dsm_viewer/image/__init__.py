"""Pictures of 2D fits and models."""
