"""Changing many sentences in one step: a type, a value in a layer, or to their majorities."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pal.annotation.layers import ATTRIBUTE, CODES, short_name
from pal.annotation.records import Link
from pal.errors import PalError
from pal.project.cases import Case
from pal.project.events import Marked, OnPage, Phrases
from pal.text.sentences import Span
from pal.workflow.page.answers import Verdict, answer_for
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.marks import Mark, More, overlaid, plain
from pal.workflow.page.search import Mention
from pal.workflow.page.statements import UNFIT

Value = str | bool | Sequence[Link]  # False stands for none


def mark_all(
    book: AnswerBook, mentions: Iterable[Mention], type_: str, annotator: str, step: str
) -> int:
    """Give the mentions this type or none, in place of what they overlap, and count the changes.

    It says nothing of the rest of a sentence, so one that was unread stays in the pool.
    """
    if type_ and type_ not in book.project.settings.types:
        raise PalError(UNFIT)
    by_line, changed = defaultdict(list), 0
    for mention in mentions:
        if (
            not mention.may_be_marked(book.lines)
            or not 0 <= mention.start < mention.end <= mention.line.width
        ):
            raise PalError(UNFIT)
        wanted = [Span(mention.start, mention.end, type_)] if type_ else []
        if mention.marks != wanted:
            changed += 1
            by_line[mention.line.id].append((mention, wanted))
    events: list[OnPage] = []
    phrases = []
    for hits in by_line.values():
        line, going = hits[0][0].line, {mark for mention, _ in hits for mark in mention.marks}
        marks: Sequence[Span] = [mark for mark in line.marks if mark not in going]
        for _, wanted in hits:
            marks = overlaid(marks, wanted)
        if line.judgement:
            verdict = Verdict([line], plain(marks), "revise", is_whole=False)
            events.append(answer_for(book, verdict, annotator, step))
        else:
            new = tuple(mark for mark in marks if mark not in line.marks)
            gone = tuple(mark for mark in line.marks if mark not in marks)
            phrases.append(Phrases(line.id, line.ref.tokens, line.ref.edges, new, gone))
    if phrases:
        events.append(Marked(annotator=annotator, step=step, phrases=tuple(phrases)))
    if events:
        book.save(events)
    return changed


def describe_all(
    book: AnswerBook, mentions: Iterable[Mention], layer: str, value: Value, step: str
) -> int:
    """Give this value to each that can have it, and return how many that changed.

    They count as checked in that layer. All else in their sentences stays as it was.
    """
    schema, by_line = book.lines.schema, defaultdict(list)
    is_attribute = layer.startswith(ATTRIBUTE) and isinstance(value, str | bool)
    if not (is_attribute or (layer == CODES and not isinstance(value, str) and value is not True)):
        raise PalError(UNFIT)
    for mention in mentions:
        if mention.line.state != "labelled":
            raise PalError("Only a mention in a labelled sentence can get a value.")
        by_line[mention.line.id].append(mention)
    answers, changed = [], 0
    for hits in by_line.values():
        line = hits[0].line
        chosen = {(mention.start, mention.end) for mention in hits}
        said = book.lines.annotation(line).mentions
        places = {(*m.runs[0], m.type) for m in said if m.runs and m.extent in chosen}
        before = book.lines.marks(line)
        after = [
            _with_value(mark, layer, value)
            if mark[:3] in places and layer in schema.asked_of(mark.type)
            else mark
            for mark in before
        ]
        if count := sum(old != new for old, new in zip(before, after, strict=True)):
            changed += count
            verdict = Verdict([line], after, "revise", layers=[layer], is_whole=False)
            answers.append(answer_for(book, verdict, book.viewer.name, step))
    if answers:
        book.save(answers)
    return changed


def _with_value(mark: Mark, layer: str, value: Value) -> Mark:
    more, name = mark.more or More(), short_name(layer)
    more = replace(more, open=tuple(other for other in more.open if other != layer))
    if layer == CODES:
        more = replace(more, codes=() if isinstance(value, str | bool) else tuple(value))
    elif isinstance(value, str | bool):
        others = {key: old for key, old in more.values.items() if key != name}
        more = replace(more, values=others | ({name: value} if value else {}))
    return mark._replace(more=None if more == More() else more)


def with_majority(book: AnswerBook) -> list[Case]:
    return [case for case in book.disputes.values() if case.majority is not None]


def accept_all(book: AnswerBook, step: str) -> int:
    book.viewer.require_lead("settle disagreements")
    answers = []
    for case in with_majority(book):
        line = book.lines.in_corpus(case.judgement.ref)
        verdict = Verdict(
            [line],
            plain(case.majority.chunks) if case.majority else None,
            "adjudicate",
            choice="majority",
            is_whole=False,
            settles=case.keys,
            chosen=case.majority,
        )
        answers.append(answer_for(book, verdict, book.viewer.name, step))
    if answers:
        book.save(answers)
    return len(answers)
