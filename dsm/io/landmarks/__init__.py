"""Landmark files. A format is a function from a file's bytes to its `Specimen`s."""
