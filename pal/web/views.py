"""Sentences as the browser gets them. They have people's marks only, never a model's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pal.annotation.facts import code_id
from pal.errors import PalError
from pal.project import ids
from pal.web.requests import Passage
from pal.workflow.page.answers import marks_of
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.lines import Line
from pal.workflow.page.marks import Marks, overlaid, written
from pal.workflow.page.search import fields_of

View = dict[str, Any]


class Changed(PalError):
    """What the tab shows is out of date."""


def lines_of(book: AnswerBook, passage: Passage, known: Line | None = None) -> list[Line]:
    """Return a passage's sentences, which must be as the annotator saw them."""
    return [as_seen(book, id_, version, known) for id_, version in passage.lines]


def as_seen(book: AnswerBook, id_: str, version: str, known: Line | None = None) -> Line:
    line = known if known and known.id == id_ else book.lines.find(id_)
    if not line or line.version != version:
        raise Changed(
            "Not saved: a sentence was changed elsewhere meanwhile. Look at it, and save again."
        )
    return line


class Viewer:
    """Shows the project to one annotator, for one reply."""

    def __init__(self, book: AnswerBook, annotator: str, all_notes: bool = False) -> None:
        self.book = book
        self.lines = book.lines
        self.returned = book.history.returned[annotator]
        self.flags: dict[str, list[View]] = defaultdict(list)
        for (id_, owner), flag in book.ledger.flags.items():
            view: View = {"sentence": id_, "annotator": owner, "note": flag.note}
            if owner != annotator and book.viewer.is_confined:
                continue
            # A note may say what its author has marked.
            if owner != annotator and flag.note and id_ in book.overlap and not all_notes:
                view |= {"note": "", "withheld": True}
            if id_ not in book.ledger.placed and not ids.is_bare(id_):
                id_ = line.id if (line := book.lines.nearest(id_)) else id_
            self.flags[id_].append(view)

    def line(self, line: Line, previous: Line | None = None) -> View:
        (lead, spaced), marks = self.lines.spacing(line), self.lines.marks(line)
        view = {
            "id": line.id,
            "version": line.version,
            "tokens": line.ref.tokens,
            "spaced": "".join("01"[word] for word in spaced),
            "lead": lead,
            "marks": written(marks),
            "state": "unread" if line.is_unread else line.state,
        }
        returned = self.returned.get(line.id) if line.is_unread else None
        optional = {
            "test": line.is_test,
            "audit": line.is_sample and not line.is_test,
            "second": line.is_second and not line.judgement,
            "others": not line.is_unread and self.lines.is_only_others(line.id),
            "whole": line.is_whole,
            "locked": line.is_locked,
            "overlap": line.is_unread and (line.is_second or self.lines.is_blind(line)),
            "joins": previous and previous.may_join(line),
            "names": self._names(marks),
            "flags": self.flags.get(line.id),
        }
        undone = returned and self.book.history.priors[returned.key].answer
        if returned and undone and undone.status == "labelled":
            was_prompted = undone.suggested is not None or undone.mode == "choose"
            if not (line.is_sample and was_prompted):
                view["returned"] = written(overlaid(marks_of(self.book, returned), marks))
        return view | {name: value for name, value in optional.items() if value}

    def _names(self, marks: Marks) -> dict[str, str]:
        """Return the vocabulary's names for the codes that were labelled with none."""
        codes = ((m.type, c) for m in marks if m.more for c in m.more.codes if not c.name)
        return {code_id(code): self.book.name_of_code(type_, code) for type_, code in codes}

    def run(self, lines: Sequence[Line]) -> list[View]:
        """Return the views of sentences that follow each other."""
        return list(map(self.line, lines, [None, *lines]))

    def row(self, line: Line) -> View:
        """Return a line for a list, with the name of its document, if it is in one."""
        name = "" if line.row is None else self.lines.library.first_document(ids.stem(line.id))[0]
        return {"line": self.line(line), "document": name}

    def document(self, key: str) -> View:
        document = self.lines.document(key)
        return {"key": key, "name": document.name, "fields": fields_of(document)}
