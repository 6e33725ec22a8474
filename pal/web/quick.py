"""Labelled sentences with a mention that is open in a layer, to be asked about one by one."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from pal.annotation.layers import NESTED
from pal.project.events import Judgement
from pal.project.ledger import Ledger
from pal.web.supply import Retrainer
from pal.web.tasks import Task
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.marks import open_layers


class QuickSource:
    """The source of quick questions, which follows the ledger by itself."""

    def __init__(self, book: AnswerBook, retrainer: Retrainer) -> None:
        self.book = book
        self.retrainer = retrainer
        self._ledger: Ledger | None = None
        self._read = 0
        self._open: dict[str, set[str]] = {}  # the authors of each sentence
        self._counts: Counter[str] = Counter()  # by author

    def __contains__(self, id_: str) -> bool:
        self._follow()
        return id_ in self._open

    def __len__(self) -> int:
        """Count the open sentences: for a confined viewer, only those that they annotated."""
        self._follow()
        viewer = self.book.viewer
        return self._counts[viewer.name] if viewer.is_confined else len(self._open)

    def tasks(self) -> Iterator[Task]:
        """Yield the viewer's, less those that are out in a review. The most useful come first."""
        self._follow()
        lines, (name, is_confined) = self.book.lines, self.book.viewer
        out = {id_ for offer in self.book.ledger.waiting("review") for id_, _ in offer.revises}
        for id_ in chain(self.retrainer.supply.lacking, self._open):
            if id_ not in self._open or id_ in out or (is_confined and name not in self._open[id_]):
                continue
            if (line := lines.find(id_)) and open_layers(lines.marks(line)):
                yield Task("quick", line.ref)

    def _follow(self) -> None:
        ledger = self.book.ledger
        if not set(self.book.lines.schema.layers) - {NESTED}:
            return
        if ledger is not self._ledger:
            self._ledger, self._open, self._counts = ledger, {}, Counter()
            changed = list(ledger.labelled)
        else:
            new = ledger.events[self._read :]
            changed = [j.id for event in new for j in (*event.judgements, *event.opinions)]
            changed += (id_ for event in new for id_, _ in (*event.withdrawn, *event.retracted))
        self._read = len(ledger.events)
        for id_ in changed:
            self._counts.subtract(self._open.pop(id_, ()))
            if any(map(self._is_open, ledger.labels(id_)[:1])):
                self._open[id_] = ledger.authors(id_) | ledger.readers(id_)
                self._counts.update(self._open[id_])

    def _is_open(self, label: Judgement) -> bool:
        book, schema = self.book, self.book.lines.schema
        is_covered = not set(schema.layers).difference(label.layers, [NESTED])
        if not label.spans or (is_covered and not any(m.unchecked for m in label.mentions)):
            return False
        if label.id in book.disputes or label.id in book.overlap:
            return False
        has_others = book.ledger.opinions.on(label.id)
        said = book.contents.view.case(label).settled if has_others else label.annotation
        return bool(open_layers(book.lines.as_label(said)))
