"""`dsm analyse`: from a study to tables, figures, meshes and a page. A module for each verb."""
