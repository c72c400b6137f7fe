"""Norms by age and sex, and z-scores against them."""
