"""Numba kernels for features. Importing one loads Numba."""
