"""Readers for users' files, and the model file."""
