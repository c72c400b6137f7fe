"""Scenes, and the browser app and the window that show them."""
