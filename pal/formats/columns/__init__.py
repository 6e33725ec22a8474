"""Column files: a token on each line, with or without a label."""
