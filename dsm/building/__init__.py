"""Building a model from scans: `stages` is the outline, and `classic` the classic steps."""
