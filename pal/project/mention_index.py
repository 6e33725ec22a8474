"""Finding the two ends of the relations that reach from one sentence into another."""

from collections import defaultdict
from collections.abc import Sequence

from pal.project.events import Event


class MentionIndex:
    """It reads the events only once it is asked, and names every sentence that ever fitted."""

    def __init__(self, history: Sequence[Event]) -> None:
        self._history, self._read = history, 0
        self._homes: dict[str, dict[str, None]] = defaultdict(dict)
        self._pointers: dict[str, dict[str, None]] = defaultdict(dict)

    def homes(self, id_: str) -> list[str]:
        """Return the sentences that may have the mention or relation with this id."""
        self.follow()
        return list(self._homes.get(id_, ()))

    def pointers(self, id_: str) -> list[str]:
        """Return the sentences that may have a relation to it, although it is not theirs."""
        self.follow()
        return list(self._pointers.get(id_, ()))

    def follow(self) -> None:
        """Read the events that are new to it."""
        for event in self._history[self._read :]:
            for judgement in (
                j for j in (*event.judgements, *event.opinions, *event.drafts) if j.mentions
            ):
                annotation = judgement.annotation
                for id_ in annotation.by_id():
                    self._homes[id_][judgement.id] = None
                for id_ in annotation.outside_ends:
                    self._pointers[id_][judgement.id] = None
        self._read = len(self._history)
