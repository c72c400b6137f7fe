"""Directional and fluctuating asymmetry."""
