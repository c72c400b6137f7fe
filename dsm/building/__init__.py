"""Building a model from scans. Read `build` first; `learning` and `classic` are its two methods."""
