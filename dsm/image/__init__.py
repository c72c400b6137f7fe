"""The 2D sublibrary."""
