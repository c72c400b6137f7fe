"""`dsm view` and `dsm landmark`: what the viewer shows of folders, and what it writes there."""
