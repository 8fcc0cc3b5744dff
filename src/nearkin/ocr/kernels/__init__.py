"""Numba kernels for reading text. Importing one loads Numba."""
