"""The models' compiled loops. Importing any but `constants` loads Numba."""
