"""Pictures of meshes, maps and charts, drawn with no GL library."""
