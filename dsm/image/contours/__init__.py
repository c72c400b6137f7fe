"""Curves that find outlines: deformable templates, snakes and level sets."""
