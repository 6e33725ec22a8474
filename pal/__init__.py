"""Pre-annotation and active learning for marking chunks in text."""

__version__ = "1.0.0"
