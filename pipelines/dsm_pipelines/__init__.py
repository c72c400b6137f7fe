"""Runs over folders of scans, and the command line."""
