"""Mesh and point cloud files: a module for each format."""
