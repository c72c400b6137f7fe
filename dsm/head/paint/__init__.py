"""Skin, eyes, brows, lips and beards, painted at random as seen from the front."""
