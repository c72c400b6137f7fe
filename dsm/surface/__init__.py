"""Triangle meshes, and points on them."""
