"""Finding points on a scan by its colour and relief."""
