"""The compiled half of the search. Importing any module here imports Numba."""
