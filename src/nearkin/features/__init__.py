"""Things turned into numbers."""
