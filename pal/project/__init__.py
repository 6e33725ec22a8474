"""A project's state: its settings, its documents, the ledger, and the column files.

`access.py` is the way in. It reads the files, has `reconcile` turn hand edits into events, and
gives `Contents`. `change.py` is the way out: it records an event and rewrites the files to match.
"""
