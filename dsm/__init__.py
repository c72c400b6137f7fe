"""Dense surface models."""
