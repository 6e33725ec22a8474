"""Measuring: scores, simulated annotation, stopping, agreement and likely mistakes."""
