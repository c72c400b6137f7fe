"""The HTML pages of a study and of an analysis, which open offline."""
