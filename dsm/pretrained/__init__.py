"""Models that need no scans of the user's: the built-in one, and ICT-FaceKit."""
