"""Predicted ratings and lists of items, from who rated or watched what."""
