"""From an audit's answers to the evidence about the corpus."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pal.actions.audit.answers import Answers, Reading
from pal.actions.audit.state import Audit
from pal.actions.predicting import undisputed
from pal.evaluation.bounds import Errors, Evidence, chances_of
from pal.learning.suspects import Prediction
from pal.project.events import Ref
from pal.text.corpus import Array
from pal.text.sentences import Span

Types = Collection[str]


class _Pair(NamedTuple):
    """A sentence as predicted and as read, both counted in its `offsets`."""

    chunks: set[Span]
    suspects: tuple[Span, ...]
    reading: Reading

    @classmethod
    def of(cls, guess: Prediction, reading: Reading) -> "_Pair":
        ref = Ref("", guess.sentence.tokens)
        return cls(set(ref.as_marks(guess.sentence.spans)), ref.as_marks(guess.suspects), reading)


Compare = Callable[[_Pair, Types], Errors]


def _count(spans: Iterable[Span], types: Types) -> int:
    return sum(span.type in types for span in spans)


def of_chunks(pair: _Pair, types: Types) -> Errors:
    """Where annotators disagree, by the version that finds most fault."""
    versions = pair.reading.versions
    return Errors(
        max(_count(own - pair.chunks, types) for own in versions),
        max(_count(pair.chunks - own, types) for own in versions),
    )


def of_masks(pair: _Pair, types: Types) -> Errors:
    """Missed is what is not wholly masked. Spurious makes the chunks add up to the others."""
    masks = (own for own in (*pair.chunks, *pair.suspects) if own.type in types)
    covered = {place for start, end, _ in masks for place in range(start, end)}
    wanted = [range(a, b) for a, b, type_ in pair.reading.identifiers if type_ in types]
    masked = sum(map(covered.issuperset, wanted))
    return Errors(len(wanted) - masked, _count(pair.chunks, types) - masked)


class Findings:
    """A sentence that ought to have been read and was not counts as the worst that it could be.

    All its predicted chunks are then wrong, and it misses as many as any read sentence has.
    """

    def __init__(self, audit: Audit) -> None:
        assert audit.predictions
        self.audit, self.predictions = audit, audit.predictions
        self.answers = answers = Answers(audit)
        self._pairs = [
            reading and _Pair.of(guess, reading)
            for guess, reading in zip(answers.guesses, answers.readings, strict=True)
        ]
        self.chances = chances_of(self.predictions.weights.astype(float), audit.draw.time)
        self.undrawn = self.chances > 0  # and so to be estimated
        self.undrawn[audit.rows] = False
        self.unreachable = np.flatnonzero((self.chances == 0) & (audit.unread > 0))

    @cached_property
    def _read_since(self) -> list[tuple[int, _Pair]]:
        """The predictions that later reading has replaced, each with its copies."""
        audit, stored, found = self.audit, self.predictions, []
        for row in np.flatnonzero(self.undrawn & (audit.unread == 0)).tolist():
            label = audit.census.repeats.label(int(stored.fingerprints[row]))
            if label and len(label.tokens) == stored.lengths[row]:
                pair = _Pair.of(stored.at(row, label.tokens), self.answers.of_copy(label))
                found.append((int(stored.copies[row]), pair))
        return found

    @cached_property
    def _disputes(self) -> list[tuple[int, _Pair]]:
        contents, found = self.audit.contents, []
        for id_, sentence in undisputed(contents).items():
            reading = self.answers.of_copy(contents.disputes[id_].judgement)
            pair = _Pair.of(Prediction(sentence, []), reading)
            # A redaction masks what any version has.
            found.append(
                (self.audit.census.times(id_), pair._replace(suspects=(*reading.identifiers,)))
            )
        return found

    @cached_property
    def _densest(self) -> list[Counter[str]]:
        parts = self.audit.contents.all_labelled
        kinds = {tuple(sorted(s.type for s in own.spans)) for p in parts for own in p.sentences}
        return list(map(Counter, kinds))

    def _worst(self, types: Types) -> Array:
        """(rows, 2): the most that each prediction can miss, and its chunks."""
        stored = self.predictions
        is_wanted = np.isin(stored.types, list(types))[stored.chunks[:, 3]]
        predicted = np.bincount(stored.chunks[is_wanted, 0], minlength=len(stored))
        most = max([1, *(sum(own[type_] for type_ in types) for own in self._densest)])
        return np.stack([np.clip(most, predicted, stored.lengths), predicted], axis=1)

    def evidence(self, types: Types, compare: Compare = of_chunks) -> Evidence:
        def total(pairs: Iterable[tuple[int, _Pair]]) -> Array:
            each = (copies * np.array(compare(pair, types)) for copies, pair in pairs)
            return sum(each, np.zeros(2))

        rows, unread, copies = self.audit.rows, self.audit.unread, self.predictions.copies
        worst = self._worst(types)
        errors = worst[rows].astype(float)
        for place, pair in enumerate(self._pairs):
            if pair:
                errors[place] = compare(pair, types)
        known = unread[rows] @ errors + unread[self.unreachable] @ worst[self.unreachable]
        known += total(self._disputes)
        blank = rows[sorted(self.answers.blank)]  # which are exported with no chunk at all
        known[0] += (copies - unread)[blank] @ worst[blank, 0]
        predicted = int(unread @ worst[:, 1])
        is_left = bool(unread[self.undrawn].any())  # or else there is nothing to estimate
        heaviest = (copies[self.undrawn] / self.chances[self.undrawn]).max(initial=0)
        return Evidence(
            chunks=sum(self.audit.census.marked[type_] for type_ in types) + predicted,
            predicted=predicted,
            chances=self.chances[rows],
            copies=copies[rows] * is_left,
            missed=errors[:, 0],
            spurious=errors[:, 1],
            heaviest=float(heaviest) * is_left,
            known=Errors(*known.tolist()),
            corrected=Errors(*(total(self._read_since) * is_left).tolist()),
        )
