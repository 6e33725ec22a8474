"""Undo and redo on the page. Each records the reverse of a step, so nothing is ever erased."""

from dataclasses import dataclass

from msgspec.structs import replace

from pal.project.events import Answer, Flagged, Marked, OnPage, Phrases
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.history import Step


@dataclass(frozen=True)
class Reversal:
    answers: list[Answer]  # as they are now
    sentences: list[str]  # the ids of all that it changed
    passed_over: int  # sentences that have changed since, and are left as they are
    is_flag: bool


def reverse(book: AnswerBook, old: Step, step: str) -> Reversal:
    """Undo a step or, if it was itself an undoing, redo what it undid."""
    new: list[OnPage] = []
    sentences: list[str] = []
    size = 0
    for event in reversed(old):
        if isinstance(event, Answer):
            size += 1
            if _still_stands(book, event):
                new.append(answer := _before(book, event))
                sentences.append(answer.subject)
        elif isinstance(event, Marked):
            size += len(event.phrases)
            if marked := [phrases for phrases in event.phrases if _is_still_marked(book, phrases)]:
                swapped = tuple(replace(p, marks=p.unmarked, unmarked=p.marks) for p in marked)
                new.append(Marked(annotator=event.annotator, phrases=swapped))
                sentences += (phrases.id for phrases in marked)
        elif isinstance(event, Flagged):
            size += 1
            if flag := _flag_before(book, event):
                new.append(flag)
                sentences.append(flag.sentence.id)
    undoes, redoes = ("", old[0].step) if old[0].undoes else (old[0].step, "")
    new = [replace(event, step=step, undoes=undoes, redoes=redoes) for event in new]
    if new:
        book.save(new)
    answers = [event for event in new if isinstance(event, Answer)]
    return Reversal(answers, sentences, size - len(sentences), isinstance(old[0], Flagged))


def _flag_before(book: AnswerBook, flag: Flagged) -> Flagged | None:
    """Return the event that puts back what this one changed, unless that has changed again."""
    present = book.ledger.flags.get(flag.place)
    if (present.note if present else None) != (flag.note if flag.clears is None else None):
        return None
    blank, owner = Flagged(annotator=flag.annotator, sentence=flag.sentence), flag.place[1]
    if earlier := book.history.earlier_flags[flag.key]:
        return replace(blank, note=earlier.note, restores=owner)
    return replace(blank, clears=owner)


def _is_still_marked(book: AnswerBook, phrases: Phrases) -> bool:
    line = book.lines.find(phrases.id)
    return bool(line and line.is_unread and set(phrases.marks) <= set(line.marks))


def _still_stands(book: AnswerBook, answer: Answer) -> bool:
    """Whether an answer's sentences are as it left them, so that reversing it harms nothing."""
    ledger, earlier = book.ledger, book.history.priors[answer.key].answer
    if not answer.tokens:
        return False
    for made in answer.judgements:
        if made not in (ledger.standing.get(made.slot), ledger.replaced_by(made, answer.id)):
            return False
    written = {opinion.version_key: opinion for opinion in answer.opinions}
    if any(
        ledger.opinions.get(version_key) != written.get(version_key)
        for version_key in (*answer.retracted, *written)
    ):
        return False
    if not answer.judgements and not answer.withdrawn and answer.sentence in ledger.labelled:
        keys = {opinion.key for opinion in answer.opinions}  # it is a second version
        return all(keys.isdisjoint(label.settles) for label in ledger.labels(answer.sentence))
    is_first = not any(label.file for label in ledger.displaced[answer.key])
    if is_first and any(len(ledger.authors(label.id)) > 1 for label in answer.judgements):
        return False  # the second annotator's version would have no sentence to be of
    batch = ledger.batches.get(answer.batch or "")
    if batch and batch.is_closed and not (answer.stands and earlier and earlier.stands):
        return False  # its sentence would be in no batch to go back to
    if book.under_review(answer.batch, answer.sentence):
        return True
    judged = {judgement.id for judgement in answer.judgements}
    for id_ in {ref.id for ref in answer.after} - judged or (
        {answer.sentence} if not judged else ()
    ):
        if not (line := book.lines.find(id_)) or not line.is_unread:
            return False
        if id_ == answer.sentence and line.batch is not batch:
            return False
        if not (line.batch or line.is_test or book.lines.is_in_pool(line.ref)):
            return False
        if line.is_test and not line.batch and not _was_test(book, answer):
            return False
    return True


def _was_test(book: AnswerBook, answer: Answer) -> bool:
    """Whether what it took back was in the test set, or was a skip."""
    folder = book.project.relative(book.project.evaluation_dir)
    return all(not j.file or j.file.startswith(folder) for j in book.ledger.displaced[answer.key])


def _before(book: AnswerBook, answer: Answer) -> Answer:
    """Return the event that reverses an answer. One that is taken back keeps its marks."""
    earlier, level = book.history.priors[answer.key]
    displaced = tuple(book.ledger.displaced[answer.key])
    kept = {judgement.slot for judgement in displaced}
    opinions = tuple(book.ledger.displaced_opinions.get(answer.key, ()))
    back = {ref.id for ref in answer.before}
    return replace(
        earlier if earlier and earlier.stands else replace(answer, status="withdrawn"),
        types=(),
        seconds=0.0,
        level=level,
        judgements=displaced,
        withdrawn=tuple(j.slot for j in answer.judgements if j.slot not in kept),
        opinions=opinions,
        retracted=tuple(opinion.version_key for opinion in answer.opinions),
        recut=tuple(ref.id for ref in answer.after if ref.id not in back),
        before=answer.after,
        after=answer.before,
    )
