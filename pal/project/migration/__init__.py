"""Bringing projects of earlier formats up to date."""
