"""Reading the batches that are out, for a program that annotates them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pal.annotation.records import Annotation, Guess, Relation
from pal.formats.exports.mentions import on_text
from pal.formats.standoff.marks import Mark
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Offer, Purpose
from pal.project.library import Library
from pal.project.opinions import details_key
from pal.text.placed import Extent, Placed, as_line
from pal.text.sentences import Tokens
from pal.workflow.batches.send import Dispatch

PREDICTED = float("nan")  # the confidence of a pre-annotation, which a batch's record does not keep


class Line(NamedTuple):
    id: str
    tokens: Tokens
    text: str
    marks: list[Mark]
    relations: list[Relation]
    document: str | None  # the first that has the sentence


@dataclass(frozen=True)
class OpenBatch:
    stamp: str
    purpose: Purpose
    lines: list[Line]
    files: list[Path]


def _in_review(mark: Mark, labelled: set[tuple[Extent, str]], has_guesses: bool) -> Mark:
    """Flag what is predicted in a review's mark. Its record has the old chunks, not details."""
    is_new = not mark.is_inner and (min(mark.fragments), mark.type) not in labelled
    guess = Guess(layers=(("", PREDICTED),)) if has_guesses else None
    return replace(mark, confidence=PREDICTED if is_new else None, guess=guess)


def _line(offer: Offer, purpose: Purpose, library: Library) -> Line:
    text, said = as_line(offer.tokens), offer.shown or Annotation.of_sentence(offer.sentence)
    placed, is_review = Placed.in_line(offer.tokens), purpose == "review"
    has_guesses = not is_review or details_key(said) != offer.details_key
    marks, relations = on_text(text, [(said, placed, PREDICTED if has_guesses else None)])
    if is_review:
        labelled = {(placed.extent(span), span.type) for span in offer.before}
        marks = [_in_review(mark, labelled, has_guesses) for mark in marks]
    name = library.first_document(ids.stem(offer.id))[0] if library.has(offer.id) else None
    return Line(offer.id, offer.tokens, text, marks, relations, name)


def _lines(offers: Sequence[Offer], purpose: Purpose, library: Library) -> list[Line]:
    return [_line(offer, purpose, library) for offer in offers]


def just_sent(sent: Dispatch, purpose: Purpose) -> OpenBatch:
    return OpenBatch(sent.stamp, purpose, _lines(sent.offers, purpose, sent.library), sent.files)


def open_batches(contents: Contents) -> Iterator[OpenBatch]:
    """Yield the open batches, oldest first, with the sentences that are still to do."""
    for batch in contents.ledger.open_batches:
        lines = _lines(contents.ledger.remaining(batch), batch.purpose, contents.library)
        files = sorted(contents.project.tolabel_dir.glob(f"*_{batch.stamp}.*"))
        yield OpenBatch(batch.stamp, batch.purpose, lines, files)
