"""Numba kernels for learning. Importing one loads Numba."""
