"""Distances, angles and ratios between landmarks, and their reliability."""
