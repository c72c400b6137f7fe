"""Loading what an analysis works on: shapes, subjects and controls."""
