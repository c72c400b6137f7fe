"""The WebGL client, and the pages and data that it is given."""
