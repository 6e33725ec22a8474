"""Bringing the ledger and the column files into line, after hand edits and merges."""
