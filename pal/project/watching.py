"""Noticing the rounds and imports that other commands make while the annotation page is open."""

import os

from pal.project.batches import Batch, read_batches
from pal.project.folders import Project
from pal.project.history import read_history
from pal.text.sentences import Tokens


class BatchWatch:
    """`own` is the batch that the page works through, if it does not work on the pool."""

    def __init__(self, project: Project, own: Batch | None) -> None:
        self.project, self.own = project, own
        self._listing: set[tuple[str, int]] | None = None
        self._sent_out: set[Tokens] = set()
        self.own_is_open = True
        self.refresh()

    def refresh(self) -> bool:
        """Whether anything has happened since the last call. The page must be locked."""
        folder = self.project.state_dir / "history"
        entries = os.scandir(folder) if folder.exists() else ()
        listing = {(entry.name, entry.inode()) for entry in entries if entry.name[0] != "."}
        if listing == self._listing:
            return False
        batches = read_batches(self.project, read_history(self.project))
        self._listing = listing
        self._sent_out = {tokens for batch in batches for tokens in batch.texts - batch.returned}
        own = [batch for batch in batches if self.own and batch.stamp == self.own.stamp]
        self.own_is_open = not any(batch.is_imported or batch.is_undone for batch in own)
        return True

    def allows(self, tokens: Tokens) -> bool:
        return self.own_is_open if self.own else tokens not in self._sent_out
