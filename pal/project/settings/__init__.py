"""A project's settings.py: its values, and loading it."""
