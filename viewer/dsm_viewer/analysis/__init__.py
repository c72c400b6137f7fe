"""The figures and pages of the analyses, drawn with no GL library."""
