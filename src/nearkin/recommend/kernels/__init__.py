"""The recommender's compiled loops. Importing any of them loads Numba."""
