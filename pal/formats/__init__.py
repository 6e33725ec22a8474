"""File formats: text to sentences and back. Nothing here changes a file."""
