"""Cross-validated classification of groups by shape."""
