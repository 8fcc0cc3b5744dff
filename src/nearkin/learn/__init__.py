"""Fitted models, votes and scoring, without scikit-learn."""
