"""The models behind scikit-learn's estimator protocol."""
