"""Which tab is holding which sentence."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from pal.text.sentences import Tokens
from pal.web.tasks import Task

ABANDONED_AFTER = 300.0  # seconds without a sign of life from a tab
QUIET_AFTER = 10.0  # then its sentence goes to a tab that has no other. A tab asks every 1.5 s.


@dataclass(eq=False)
class Seat:
    annotator: str = ""
    seen: float = 0.0
    has_left: bool = False  # its tab has closed, or is reloading
    task: Task | None = None
    opened: Task | None = None  # shown in front of the task
    aside: list[Task] = field(default_factory=list)  # displaced by an undo, and next in turn
    passed: set[str] = field(default_factory=set)  # disputes that it has left for later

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

    def held(self, but: Seat | None = None, within: float = ABANDONED_AFTER) -> set[Tokens]:
        return {task.ref.tokens for task in self.tasks(but, within)}

    def tasks(self, but: Seat | None = None, within: float = ABANDONED_AFTER) -> list[Task]:
        """Those of the tabs that have been heard from within so many seconds."""
        return [
            seat.task
            for seat in self.by_tab.values()
            if seat.task and seat is not but and not seat.has_left
            if self.clock() - seat.seen < within
        ]

    def questions(self) -> dict[Tokens, Task]:
        """The choices that are on someone's screen, or will be again."""
        tasks = (task for seat in self.by_tab.values() for task in (seat.task, *seat.aside))
        return {task.ref.tokens: task for task in tasks if task and task.question}

    def left_behind(self, annotator: str) -> list[Seat]:
        """This annotator's closed tabs, of which the sentences may have unsaved marks."""
        seats = self.by_tab.values()
        return [s for s in seats if s.has_left and s.task and s.annotator == annotator][::-1]
