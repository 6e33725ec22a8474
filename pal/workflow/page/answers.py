"""Turning what an annotator has marked into the events that say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from secrets import token_urlsafe

from msgspec.structs import replace

from pal.annotation.matching import shared_part
from pal.annotation.moving import joined
from pal.annotation.records import Annotation, without_loose_ends
from pal.errors import PalError, quote
from pal.formats.standoff import marks as standoff
from pal.formats.standoff.alignment import Grid, align
from pal.project import ids
from pal.project.events import Answer, Judgement, Marked, Offer, Plan, Ref, Status
from pal.project.opinions import as_opinion
from pal.project.recutting import carried
from pal.text.sentences import Sentence, Span
from pal.workflow.batches.reviews import revised
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.lines import Line
from pal.workflow.page.marks import Mark, Marks, as_marks, chunks_of, plain, shifted
from pal.workflow.page.statements import UNFIT, stated
from pal.workflow.training.method import method_of


@dataclass(frozen=True)
class Verdict:
    """What an annotator says of a sentence, or of several that a mark crosses."""

    lines: Sequence[Line]
    marks: Sequence[Mark] | None  # counted from the start of the first; None to skip it
    mode: str
    seconds: float = 0.0
    focus: int = 0  # the line that was asked about
    suggested: Sequence[Mark] | None = None  # counted likewise
    layers: Sequence[str] | None = None  # that were on offer; None if the marks are only chunks
    choice: str | None = None
    level: float | None = None  # if it changes
    answer_id: str = ""  # by default the annotator's earlier answer's, or a new one
    review: str | None = None  # the stamp of the review that it answers
    is_second_look: bool = False  # so that pal check does not raise it again
    is_whole: bool = True  # all of it was read, and not just one phrase
    is_late: bool = False  # someone else was first, so it is only logged
    prompted: bool = False  # the annotator has seen a model's tagging of it
    is_active: bool | None = False  # a model chose it for being hard; None if that is not known
    strategy: str = ""  # by which the page chose it from the pool, if that is known
    plan: Plan = ""
    settles: tuple[str, ...] = ()  # the opinions that an adjudicator was shown
    chosen: Annotation | None = None  # the version that they took, counted from the `focus`
    chosen_types: frozenset[str] = frozenset()  # that it was checked for


def answer_for(book: AnswerBook, verdict: Verdict, annotator: str, step: str) -> Answer:
    line = verdict.lines[verdict.focus]
    ref, spans = _cut(book, verdict)
    others = [] if line.is_unread else list(book.history.answers_to(line.id))
    mine = (a for a in others if a.annotator == annotator and review_of(book, a) == verdict.review)
    earlier_version = None if verdict.settles else next(mine, None)
    suggested = None
    if verdict.suggested is not None:
        suggested = ref.as_spans(_chunks(book, verdict.suggested, ids.characters(ref.tokens)))
    if earlier_version and earlier_version.suggested is not None:
        suggested = ref.as_spans(
            Ref("", earlier_version.tokens).as_marks(earlier_version.suggested)
        )
        suggested = (
            suggested if earlier_version.tokens == line.ref.tokens and ref.id == line.id else None
        )
    status: Status = "skipped" if verdict.marks is None else "labelled"
    answer = Answer(
        id=earlier_version.id if earlier_version else verdict.answer_id or token_urlsafe(9),
        annotator=annotator,
        step=step,
        mode=verdict.mode,
        seconds=round(verdict.seconds, 1),
        status=status,
        choice=verdict.choice,
        level=round(book.history.levels[annotator] if verdict.level is None else verdict.level, 6),
        sentence=earlier_version.sentence if earlier_version else line.id,
        tokens=ref.tokens,
        spans=spans,
        suggested=suggested,
        batch=earlier_version.batch
        if earlier_version
        else verdict.review or (line.batch.stamp if line.batch else None),
        is_active=verdict.is_active,
        method=method_of(book.project.settings, verdict.strategy) if verdict.strategy else None,
    )
    if verdict.is_late:
        return replace(answer, id=token_urlsafe(9), status="superseded")
    if line.is_second:
        return _opine(book, answer, verdict, ref)
    if offer := book.under_review(verdict.review, line.id):
        return _review(book, answer, offer, _said(book, verdict, ref))
    batches = (book.ledger.batches.get(other.batch or "") for other in others)
    was_test = any(batch and batch.purpose == "evaluation" for batch in batches)
    return _judge(book, answer, verdict, ref, line.is_test or was_test)


def _chunks(book: AnswerBook, marks: Sequence[Mark], text: str) -> tuple[Span, ...]:
    if not all(0 <= mark.start < mark.end <= len(text) for mark in marks):
        raise PalError(UNFIT)
    return chunks_of(marks, text, book.project.settings.types)


def _said(book: AnswerBook, verdict: Verdict, ref: Ref) -> Annotation | None:
    """Return all that an answer says of the sentence it makes, if that is more than chunks."""
    if verdict.chosen:
        return _decided(book, verdict, ref)
    if verdict.layers is None or verdict.marks is None:
        return None
    focus, parts = verdict.lines[verdict.focus], []
    for line in verdict.lines:
        case = book.disputes.get(line.id) if verdict.settles and line is focus else None
        parts.append(carried(case.shared if case else book.lines.annotation(line), line.ref, ref))
    is_first = any(line.state != "labelled" for line in verdict.lines) and not verdict.settles
    is_whole = is_first or bool(verdict.review)
    said = stated(verdict.marks, joined(parts), book.lines.schema, verdict.layers, is_whole)
    return None if said.is_flat and not said.layers else said


def _cut(book: AnswerBook, verdict: Verdict) -> tuple[Ref, tuple[Span, ...]]:
    """Return the one sentence that the marks make of the lines, and its chunks."""
    lines, given = verdict.lines, verdict.marks or ()
    if any(line.is_locked for line in lines) and not verdict.is_late:
        if any(line.state == "taken" for line in lines):
            raise PalError("Someone else has answered that sentence.")
        raise PalError("That sentence was deleted, or is in a batch that has lost its record.")
    if len(lines) > 1 and (verdict.review or not all(a.may_join(b) for a, b in pairwise(lines))):
        raise PalError("A mark cannot cross between these sentences.")
    text = "".join(ids.characters(line.ref.tokens) for line in lines)
    marks, types = _chunks(book, given, text), set(book.project.settings.types)
    if unlisted := {mark.type for mark in given} - types:
        present = list(map(book.lines.annotation, lines))
        if verdict.settles:
            present += (vote.annotation for vote in book.disputes[lines[verdict.focus].id].votes)
        unlisted -= {mention.type for annotation in present for mention in annotation.mentions}
        unlisted -= {mark.type for mark in verdict.suggested or ()}
    may_nest = verdict.layers is not None and book.lines.schema.nested
    if unlisted or (len(marks) < len(given) and not (may_nest or verdict.is_late)):
        raise PalError(UNFIT)
    whole = {number for number, line in enumerate(lines) if line.is_whole}
    grid = Grid(text, [line.ref.tokens for line in lines], range(len(text)), whole, (), False)
    findings = standoff.Findings()
    aligned = align(grid, [standoff.Mark("", t, ((a, b),), "") for a, b, t in marks], findings)
    if findings.notes or findings.problems:
        raise PalError(UNFIT)
    if len(aligned.sentences) != 1:
        raise PalError("Of marks that overlap, only the longest can cross into the next sentence.")
    sentence, first = aligned.sentences[0], lines[0].ref
    if len(lines) == 1:
        return Ref(first.id, sentence.tokens, first.edges), sentence.spans
    start, end = ids.stretch(first.id)[0], ids.stretch(lines[-1].id)[1]
    return Ref(ids.in_text(ids.stem(first.id), start, end), sentence.tokens), sentence.spans


def _judge(book: AnswerBook, answer: Answer, verdict: Verdict, ref: Ref, is_test: bool) -> Answer:
    """Return the answer with a judgement that moves its sentence to where the answer puts it."""
    lines = verdict.lines
    old = [line.judgement for line in lines if line.judgement]
    if verdict.marks is None and len(book.ledger.authors(ref.id)) > 1:
        raise PalError("Someone else has annotated that sentence too, so it cannot be skipped.")
    hidden = [j for line in lines for j in book.lines.judgements(line.id) if not j.file]
    file = ""
    if answer.status == "labelled":
        file = next((label.file for label in old if label.file), "") or book.file(is_test)
    judgement = Judgement(
        ref.id,
        ref.tokens,
        ref.edges,
        file,
        answer.spans,
        _types_checked(book, verdict),
        "adjudication" if verdict.settles else "review" if verdict.is_second_look else "page",
        answer.annotator,
        prompted=bool(file) and (verdict.prompted or _has_others_phrases(book, answer, lines)),
        plan=verdict.plan if file else "",
        settles=verdict.settles,
    )
    if said := _said(book, verdict, ref):
        judgement = judgement.saying(said, book.project.settings.types)
    slots = dict.fromkeys(label.slot for label in (*old, *hidden) if label.slot != judgement.slot)
    answer = replace(answer, judgements=(judgement,), withdrawn=tuple(slots))
    before = tuple(line.ref for line in lines)
    if before == (ref,):
        return answer
    recut = tuple(piece.id for piece in before if piece.id != ref.id)
    return replace(answer, before=before, after=(ref,), recut=recut)


def _types_checked(book: AnswerBook, verdict: Verdict) -> tuple[str, ...]:
    """Return the types that all of a verdict's lines were checked for, before or now."""
    labels = [line.judgement for line in verdict.lines]
    each = [
        label.types if label and line.state != "skipped" else sorted(verdict.chosen_types)
        for line, label in zip(verdict.lines, labels, strict=True)
    ]
    earlier = (type_ for type_ in each[0] if all(type_ in types for types in each))
    now = (
        book.project.settings.types
        if verdict.is_whole
        else sorted(verdict.chosen_types) * (len(each) == 1)
    )
    return tuple(dict.fromkeys([*earlier, *now]))


def _decided(book: AnswerBook, verdict: Verdict, ref: Ref) -> Annotation:
    """Return the chosen version, and what the lines that it joins have besides."""
    assert verdict.chosen
    focus = verdict.lines[verdict.focus]
    parts = [chosen := carried(verdict.chosen, focus.ref, ref)]
    for line in verdict.lines:
        if line is not focus and (label := line.judgement):
            said = carried(book.contents.view.case(label).settled, label, ref)
            rest = tuple(
                mention
                for mention in said.mentions
                if not any(
                    mention.place == m.place
                    or (shared_part(mention, m) and not (mention.is_inner or m.is_inner))
                    for m in chosen.mentions
                )
            )
            parts.append(replace(said, mentions=rest))
    return joined(parts)


def _has_others_phrases(book: AnswerBook, answer: Answer, lines: Sequence[Line]) -> bool:
    """Whether the annotator began from phrases that someone else had marked in bulk."""
    shown = {(line.id, mark) for line in lines if line.is_unread for mark in line.marks}
    return bool(shown) and any(
        (phrases.id, mark) in shown
        for event in book.ledger.in_force(Marked)
        if event.annotator != answer.annotator
        for phrases in event.phrases
        for mark in phrases.marks
    )


def _opine(book: AnswerBook, answer: Answer, verdict: Verdict, ref: Ref) -> Answer:
    """Return the answer as an opinion, beside the files. A skip leaves it to someone else."""
    name, lines = answer.annotator, verdict.lines
    old = [present for line in lines if (present := book.ledger.opinions.get((line.id, name)))]
    answer = replace(
        answer, sentence=lines[0].id, retracted=tuple(label.version_key for label in old)
    )
    if answer.status != "labelled":
        return answer
    earlier = [line.judgement for line in lines if line.judgement]
    prompted = verdict.prompted or any(label.prompted for label in earlier)
    marked = Judgement(
        ref.id, ref.tokens, ref.edges, "", answer.spans, _types_checked(book, verdict)
    )
    if said := _said(book, verdict, ref):
        marked = marked.saying(said, book.project.settings.types)
    opinion = as_opinion(replace(marked, source="page", annotator=name, prompted=prompted))
    return replace(answer, opinions=(opinion,))


def _review(book: AnswerBook, answer: Answer, offer: Offer, said: Annotation | None) -> Answer:
    """Add a review's corrections of every copy to its answer.

    A skip takes them back, except from a copy that was corrected since.
    """
    ledger = book.ledger
    if answer.status == "labelled":
        sentence = Sentence(answer.tokens, answer.spans)
        new = revised(ledger, offer, sentence, book.project.settings.types, answer.annotator)
        if not new:
            raise PalError(f"{quote(' '.join(offer.tokens))} is no longer in the labelled data.")
        if said:
            new = [c.saying(said if c.id == offer.id else _for_copy(book, said, c)) for c in new]
        return replace(answer, judgements=tuple(new))
    old = ledger.batches[answer.batch or ""].answers.get(answer.sentence)
    if not old or old.id != answer.id or old.status != "labelled":
        return answer
    reviewed = Sentence(old.tokens, old.spans)
    restored = (
        before
        for before in ledger.overwritten.get(answer.id, ())
        if (present := ledger.standing.get(before.slot)) and present.sentence == reviewed
    )
    return replace(answer, judgements=tuple(restored))


def _for_copy(book: AnswerBook, said: Annotation, copy: Judgement) -> Annotation:
    """Return a review for a copy, which keeps its own relations into other sentences."""
    present = book.ledger.standing[copy.slot].annotation
    near = without_loose_ends(said.relations, set(said.outside_ends))
    far = (r for r in present.relations if not set(r.ends).isdisjoint(present.outside_ends))
    return replace(said, relations=(*near, *far))


def review_of(book: AnswerBook, answer: Answer) -> str | None:
    """Return the stamp of the answer's batch, if that is a review."""
    batch = book.ledger.batches.get(answer.batch or "")
    return batch.stamp if batch and batch.purpose == "review" else None


def line_of(book: AnswerBook, answer: Answer) -> Line | None:
    """Return an answer's sentence as it stands, or None if it was deleted or cut differently."""
    if not answer.judgements and (answer.opinions or answer.status == "skipped"):
        return book.lines.find(answer.sentence)
    offer = book.under_review(answer.batch, answer.sentence)
    slots = offer.revises if offer else [judgement.slot for judgement in answer.judgements]
    present = [id_ for id_, file in slots if (id_, file) in book.ledger.standing]
    if not present and book.ledger.opinions.get((answer.subject, answer.annotator)):
        present = [answer.subject]  # a merge has put another's label in the files
    if not present:
        return None
    return book.lines.find(answer.sentence if answer.sentence in present else present[0])


def marks_of(book: AnswerBook, undone: Answer) -> Marks:
    """Return the marks that an undo has taken back, counted from the start of their sentence.

    So one that joined an earlier sentence begins below 0.
    """
    ledger, shift = book.ledger, 0
    gone = (*ledger.displaced.get(undone.key, ()), *ledger.displaced_opinions.get(undone.key, ()))
    if label := next((label for label in gone if label.file or label.key), None):
        marks = as_marks(label.annotation, book.lines.schema)
    else:
        marks = plain(Ref("", undone.tokens).as_marks(undone.spans))
    if undone.recut:
        shift = ids.stretch(undone.after[0].id)[0] - ids.stretch(undone.sentence)[0]
    return shifted(marks, shift)
