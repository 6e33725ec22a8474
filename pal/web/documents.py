"""The screen for one whole document: its text, its pre-annotations, and saving what is read."""

from itertools import chain, islice, zip_longest

import msgspec

from pal.errors import PalError, counted
from pal.project import events, ids
from pal.web import requests
from pal.web.catalogue import Catalogue
from pal.web.dealer import Dealer
from pal.web.suggester import Suggester
from pal.web.views import View, Viewer, lines_of
from pal.workflow.page.answers import Verdict, answer_for
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.lines import Line
from pal.workflow.page.marks import under, written

# Of a longer document, a reply has a part.
_MOST_SENTENCES, _MOST_BYTES = 1_500, 700_000


class Documents:
    def __init__(self, book: AnswerBook, dealer: Dealer, suggester: Suggester) -> None:
        self.book = book
        self.dealer = dealer
        self.suggester = suggester

    def view(self, request: requests.Document) -> View:
        """Return a document's sentences, or only those changed since the tab last asked."""
        viewer, key = Viewer(self.book, request.annotator), request.key
        if key not in self.book.lines.library.numbers:
            raise PalError("That document is no longer in the project.")
        catalogue = Catalogue(self.dealer)
        view: View = {
            "document": viewer.document(key) | catalogue.people(key),
            "sentences": catalogue.size(key),
            "done": catalogue.done(key),
            # Whoever has the plain address may have come only to look.
            "is_annotator": self.book.viewer.is_confined or catalogue.is_begun(key),
        }
        if (changed := self._changed(request)) is not None:
            return view | {"changed": [viewer.line(line) for line in changed]}
        return view | self._part(viewer, key, request.around)

    def _part(self, viewer: Viewer, key: str, around: int | None) -> View:
        """Return as many sentences as fit a reply, on both sides of an offset."""
        lines, rows = self.book.lines, self.book.lines.rows(key)
        if around is None:
            middle = next(filter(self._is_unread, rows), rows.start)
        else:
            there = lines.register.overlapping(ids.in_text(key, max(around, 0), max(around, 0) + 1))
            middle = there[0] if there else rows[-1]
        pairs = zip_longest(range(middle, rows.stop), range(middle - 1, rows.start - 1, -1))
        outwards = (row for row in chain.from_iterable(pairs) if row is not None)
        taken: dict[int, tuple[Line, View]] = {}
        size = 0
        for row in islice(outwards, _MOST_SENTENCES):
            taken[row] = (line := lines.at(row)), viewer.line(line)
            if (size := size + len(msgspec.json.encode(taken[row][1]))) > _MOST_BYTES:
                break
        first, last = min(taken), max(taken)
        for row in range(first + 1, last + 1):
            if taken[row - 1][0].may_join(taken[row][0]):
                taken[row][1]["joins"] = True
        return {
            "lines": [taken[row][1] for row in range(first, last + 1)],
            "around": ids.stretch(taken[middle][0].id)[0],
            "before": first - rows.start,
            "after": rows.stop - last - 1,
        }

    def _is_unread(self, row: int) -> bool:
        id_ = self.book.lines.register.id_of(row)
        if self.book.ledger.is_judged(id_) and id_ not in self.book.overlap:
            return False
        return (line := self.book.lines.at(row)).is_unread and not line.is_locked

    def _changed(self, request: requests.Document) -> list[Line] | None:
        """Return the changed lines, or None if the change cannot be told sentence by sentence."""
        log, changed = self.book.ledger.events, set[str]()
        if not 0 <= request.since <= len(log):
            return None
        for event in log[request.since :]:
            match event:
                case events.Answer() if not event.recut:
                    versions = (*event.judgements, *event.opinions)
                    changed |= {event.sentence, *(version.id for version in versions)}
                    changed |= {id_ for id_, _ in event.retracted}
                case events.Marked():
                    changed |= {phrases.id for phrases in event.phrases}
                case events.Flagged():
                    changed.add(event.sentence.id)
                case events.Assigned():
                    pass
                case _:
                    return None
        in_text = [id_ for id_ in sorted(changed) if ids.stem(id_) == request.key]
        lines = list(map(self.book.lines.find, in_text))
        return list(filter(None, lines)) if all(lines) and len(lines) < _MOST_SENTENCES else None

    def suggest(self, request: requests.Suggest) -> View:
        """Return pre-annotations for the sentences that are unread, and in no test set or audit."""
        book, dealer = self.book, self.dealer
        present = filter(None, map(book.lines.find, request.sentences))
        lines = [line for line in present if line.is_unread and not line.is_locked]
        lines = [line for line in lines if not line.is_sample]
        questions, suggestions = dealer.seats.questions(), dict[str, View]()
        for label in (label for line in lines for label in book.ledger.labels(line.id)):
            if (shown := book.overlap.preannotation(label)) is not None:
                marks = dealer.as_suggested(label.ref, shown)
                suggestions[label.id] = {"marks": written(marks), "doubts": []}
        # The model has learnt the first annotator's answer, and would repeat it for a copy too.
        blind = {label.tokens for label in dealer.awaited()}
        blind |= {task.ref.tokens for task in dealer.seats.tasks() if task.mode == "overlap"}
        lines = [line for line in lines if not (line.is_second or book.lines.is_blind(line))]
        lines = [line for line in lines if line.ref.tokens not in blind]
        short_forms = book.lines.short_forms(ids.stem(lines[0].id)) if lines else {}
        ready = self.suggester.suggest([line.ref.tokens for line in lines], short_forms)
        for line in lines:
            if task := questions.get(line.ref.tokens):  # its best would give the choice away
                marks, doubts = task.suggested or (), task.disputed
                marks = marks if task.ref.id == line.id else dealer.for_both(line.ref, marks)
            elif suggestion := ready.get(line.ref.tokens):
                marks, doubts = book.lines.suggested(line.ref, suggestion[0]), suggestion.doubts
                dealer.revealed[request.annotator, "correct"].add(line.ref.tokens)
            else:
                continue
            if book.overlap.has_document(line.id):
                marks = dealer.for_both(line.ref, marks)
            marks = under(book.lines.marks(line), marks)
            suggestions[line.id] = {"marks": written(marks), "doubts": doubts}
        is_pending = self.suggester.is_busy and any(line.id not in suggestions for line in lines)
        return {"suggestions": suggestions, "pending": is_pending, "fault": self.suggester.failure}

    def save(self, request: requests.Save) -> str:
        """Return a notice, if there is more to say than that it is saved."""
        book, answers, seen, overtaken = self.book, [], set[str](), 0
        for passage in request.passages:
            lines = self._beside_others(passage)
            overtaken += bool(lines and passage.marks is not None)
            lines = lines or lines_of(book, passage)
            if seen.intersection(line_ids := [line.id for line in lines]):
                raise PalError("A sentence can be answered only once at a time.")
            seen.update(line_ids)
            is_revision = all(line.state == "labelled" for line in lines)
            focus = next((number for number, line in enumerate(lines) if line.is_unread), 0)
            was_shown = lines[focus].is_sample and self.dealer.has_seen(
                request.annotator, lines[focus].ref
            )
            verdict = Verdict(
                lines,
                passage.marks,
                "revise" if is_revision else "document",
                request.seconds / len(request.passages),
                focus,
                None if is_revision else passage.suggested,
                passage.layers,
                is_second_look=request.is_second_look,
                prompted=not is_revision and (passage.suggested is not None or was_shown),
                plan="" if is_revision else book.overlap.plan_in_document(lines[focus].id),
            )
            answers.append(answer_for(book, verdict, request.annotator, request.step))
        if answers:
            book.save(answers)
        return bool(overtaken) * (
            f"Someone else had answered {counted(overtaken, 'sentence')} meanwhile. Yours is saved "
            "beside theirs, as a second version."
        )

    def _beside_others(self, passage: requests.Passage) -> list[Line]:
        """Return a passage's lines for a further version, if others have labelled them since."""
        lines = self.book.lines
        current = [lines.find(id_) if passage.was_unread else None for id_, _ in passage.lines]
        taken = [
            line
            for line in current
            if line and not line.is_second and lines.is_only_others(line.id)
        ]
        is_tilted = passage.suggested is not None and any(line.is_sample for line in taken)
        return (
            list(map(lines.beside, taken)) if len(taken) == len(current) and not is_tilted else []
        )
