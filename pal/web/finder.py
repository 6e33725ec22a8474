"""The screen for finding sentences again: by a search, by their flags, or as likely mistakes."""

from collections import defaultdict
from dataclasses import fields
from itertools import islice

from pal.actions.check import Finding, likely_mistakes, older_than_types
from pal.annotation.layers import NOTES, reported
from pal.errors import PalError
from pal.project.access import preview
from pal.project.events import Flagged, Judgement
from pal.project.folders import Project
from pal.web import requests
from pal.web.jobs import Job
from pal.web.supply import new_worker
from pal.web.views import View, Viewer, as_seen
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.fixing import describe_all, mark_all
from pal.workflow.page.found_table import found_as_csv
from pal.workflow.page.search import Mention, Query, fields_of, search

_DOCUMENTS_FOR_FIELDS = 200


class Finder:
    def __init__(self, book: AnswerBook) -> None:
        self.book = book
        self.job: Job[list[Finding]] = Job(new_worker())
        self._findings: list[Finding] | None = None

    def filters(self) -> View:
        """Return the layers and fields to filter by. Only the first documents' fields count."""
        library, usage = self.book.lines.library, self.book.contents.view.usage
        documents = islice(library.documents(), _DOCUMENTS_FOR_FIELDS)
        names = dict.fromkeys(name for document in documents for name in fields_of(document))
        has_notes = any(map(_has_notes, self.book.ledger.standing.values()))
        return {"layers": reported(usage.layers) + [NOTES] * has_notes, "fields": list(names)}

    def search(self, request: requests.Search) -> View:
        query = Query(*(getattr(request, field.name) for field in fields(Query)))
        if request.download:
            return {"table": found_as_csv(self.book, query)}
        hits = list(islice(search(self.book.lines, query), request.limit + 1))
        viewer = Viewer(self.book, request.annotator)
        rows = [
            viewer.row(mention.line)
            | {
                "start": mention.start,
                "end": mention.end,
                "about": mention.about,
                "types": mention.types,
                "nested": mention.is_inner,
                "free": mention.may_be_marked(self.book.lines),
            }
            for mention in hits[: request.limit]
        ]
        return {"mentions": rows, "more": len(hits) > request.limit}

    def fix(self, request: requests.Fix | requests.Describe) -> int:
        book = self.book
        mentions = [
            Mention(as_seen(book, id_, version), start, end)
            for id_, version, start, end in request.mentions
        ]
        if isinstance(request, requests.Describe):
            return describe_all(book, mentions, request.layer, request.value, request.step)
        return mark_all(book, mentions, request.type, request.annotator, request.step)

    def flags(self, request: requests.Flags) -> View:
        """Return the flagged sentences, latest first, and then the skipped ones."""
        ledger, lines, (name, is_confined) = self.book.ledger, self.book.lines, self.book.viewer
        viewer = Viewer(self.book, name, request.all_notes)
        flagged = filter(None, map(lines.nearest, reversed(viewer.flags)))
        skips = (s for s in reversed(ledger.skipped) if s.annotator == name or not is_confined)
        skipped = filter(None, (lines.find(skip.id) for skip in skips))
        return {
            "flagged": list(map(viewer.row, flagged)),
            "set_aside": [viewer.row(line) for line in skipped if line.state == "skipped"],
        }

    def flag(self, request: requests.Flag) -> None:
        book = self.book
        if book.viewer.is_confined and request.clears not in (None, request.annotator):
            raise PalError("You can clear only your own flags.")
        earlier = book.ledger.flags.get((request.sentence, request.clears or request.annotator))
        line = None if earlier else book.lines.find(request.sentence)
        if not (sentence := earlier.sentence if earlier else line and line.ref):
            raise PalError("That sentence is no longer in the project.")
        flag = Flagged(
            annotator=request.annotator,
            step=request.step,
            sentence=sentence,
            note=request.note.strip(),
            clears=request.clears,
        )
        book.save([flag])

    def check(self, request: requests.Check) -> View:
        """Return the findings of the latest look, less those whose sentences have changed since.

        A sentence has one row with all its findings, since to settle it is to have reviewed it.
        """
        # They are found by comparing everyone's labels.
        self.book.viewer.require_lead("look for likely mistakes")
        if (result := self.job.result()) is not None:
            self._findings = result
        is_first = self._findings is None and not self.job.failure
        if not self.job.busy and (request.again or is_first):
            self.job.start(_find_mistakes, self.book.project)
        by_label: dict[Judgement, list[Finding]] = defaultdict(list)
        for finding in self._findings or ():
            if self.book.ledger.standing.get(finding.judgement.slot) == finding.judgement:
                by_label[finding.judgement].append(finding)
        lines = ((label, self.book.lines.find(label.id)) for label in by_label)
        # A line with another label is one whose finding the viewer is not to see.
        current = (line for label, line in lines if line and line.judgement == label)
        viewer = Viewer(self.book, request.annotator)
        shown = list(islice(current, request.limit + 1))
        rows = [
            viewer.row(line)
            | {"chunks": line.marks, "places": [self._place(f) for f in by_label[line.judgement]]}
            for line in shown[: request.limit]
            if line.judgement
        ]
        return {
            "findings": rows,
            "more": len(shown) > request.limit,
            "pending": self.job.busy,
            "fault": self.job.failure,
        }

    def _place(self, finding: Finding) -> View:
        """Return a finding's place, with the chunks that its suggestion takes away and adds."""
        label, respell = finding.judgement, self.book.contents.listed.respell
        offsets, (start, end) = label.offsets(), finding.stretch
        sentences = map(respell, (label.sentence, finding.proposed))
        old, new = (set(label.as_marks(sentence.spans)) for sentence in sentences)
        return {
            "reason": finding.reason + f". Suggested: {finding.contexts[1]}" * bool(finding.layer),
            "start": offsets[start],
            "end": offsets[end],
            "going": sorted(old - new),
            "coming": sorted(new - old),
        }


def _has_notes(label: Judgement) -> bool:
    return any(mention.details.notes for mention in label.mentions)


def _find_mistakes(project: Project) -> list[Finding]:
    """Return what `pal check` lists, and then what it lists with --new-types."""
    contents = preview(project)
    return [*likely_mistakes(contents, lambda layer: True), *older_than_types(contents)]
