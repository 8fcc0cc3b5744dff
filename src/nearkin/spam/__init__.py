"""A naive Bayes filter for mail and text messages."""
