"""Forecasts from similar past days, and honest tests of them."""
