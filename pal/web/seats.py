"""Which tab is holding which sentence."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from pal.text.sentences import Tokens
from pal.web.tasks import Task

ABANDONED_AFTER = 300.0  # seconds without a sign of life from a tab
QUIET_AFTER = 10.0  # then its sentence goes to a tab that has no other. A tab asks every 1.5 s.
_READING_LAPSES_AFTER = 90.0  # a tab in the background may ask only once a minute


@dataclass(eq=False)
class Seat:
    annotator: str = ""
    seen: float = 0.0
    has_left: bool = False  # its tab has closed, or is reloading
    task: Task | None = None
    opened: Task | None = None  # shown in front of the task
    aside: list[Task] = field(default_factory=list)  # displaced by an undo, and next in turn
    passed: set[str] = field(default_factory=set)  # disputes that it has left for later
    # Those tasks, each with the annotator's last step before it, so that undo keeps the order
    postponed: list[tuple[Task, str]] = field(default_factory=list)

    @property
    def shown(self) -> Task | None:
        return self.opened or self.task

    @property
    def ticket(self) -> str:
        return self.shown.ticket if self.shown else ""


class Seats:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.by_tab: dict[str, Seat] = {}
        self._reading: dict[str, tuple[str, str, float]] = {}  # by tab: who, which text, and when

    def note_reading(self, tab: str, annotator: str, key: str) -> None:
        """Note which document a tab has open. An empty key stands for none."""
        self._reading.pop(tab, None)
        if key:
            self._reading[tab] = annotator, key, self.clock()

    def readers(self) -> dict[str, set[str]]:
        """Return who has each document open just now, by the key of its text."""
        names = defaultdict(set)
        for annotator, key, seen in self._reading.values():
            if self.clock() - seen < _READING_LAPSES_AFTER:
                names[key].add(annotator)
        return names

    def held(self, but: Seat | None = None, within: float = ABANDONED_AFTER) -> set[Tokens]:
        return {task.ref.tokens for task in self.tasks(but, within)}

    def tasks(self, but: Seat | None = None, within: float = ABANDONED_AFTER) -> list[Task]:
        """Return the tasks of the tabs that have been heard from within so many seconds."""
        return [
            seat.task
            for seat in self.by_tab.values()
            if seat.task and seat is not but and not seat.has_left
            if self.clock() - seat.seen < within
        ]

    def questions(self) -> dict[Tokens, Task]:
        """Return the choices that are on someone's screen, or will be again."""
        tasks = (task for seat in self.by_tab.values() for task in (seat.task, *seat.aside))
        return {task.ref.tokens: task for task in tasks if task and task.is_choice}

    def left_behind(self, annotator: str) -> list[Seat]:
        """Return this annotator's closed tabs, whose sentences may have unsaved marks."""
        seats = self.by_tab.values()
        return [s for s in seats if s.has_left and s.task and s.annotator == annotator][::-1]
