"""Writing what an analysis found: tables, meshes, figures and the page."""
