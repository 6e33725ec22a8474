"""Choosing the sentences most worth labelling."""
