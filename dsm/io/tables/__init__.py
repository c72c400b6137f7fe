"""Tables of subjects and results."""
