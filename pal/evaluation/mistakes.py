"""Likely annotation mistakes: what cross-validated models dispute, and uneven labelling."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pal.corpus import Array, Corpus
from pal.errors import quote
from pal.evaluation.assessment import Difference, differences
from pal.learning.chain import Lattice
from pal.learning.model import Model
from pal.learning.training import Trainer
from pal.sentences import Sentence, Span, Tokens

_LONGEST_PHRASE = 8
_LEAST_SCORE = 0.5  # below this, the labels are likelier right than wrong
# Models and annotators often differ over where a chunk ends without either being careless.
_TRUST_IN_BOUNDARIES = 0.9


@dataclass(frozen=True)
class Suspect:
    difference: Difference  # from the labels to the suggestion
    score: float  # from 0 to 1; it orders suspects, and is not a calibrated probability
    reasons: tuple[str, ...]


def find_suspects(trainer: Trainer, labelled: Sequence[Sentence]) -> list[Suspect]:
    """Most likely first. Where both kinds of evidence point at one place, they add up."""
    merged: dict[int, list[Suspect]] = defaultdict(list)
    for suspect in (*_disputed(trainer, labelled), *_uneven(labelled)):
        own, new = merged[suspect.difference.number], suspect.difference
        for place, old in enumerate(own):
            if old.difference.start < new.end and new.start < old.difference.end:
                score = 1 - (1 - old.score) * (1 - suspect.score)
                own[place] = replace(old, score=score, reasons=old.reasons + suspect.reasons)
                break
        else:
            own.append(suspect)
    suspects = (
        suspect for own in merged.values() for suspect in own if suspect.score >= _LEAST_SCORE
    )
    return sorted(suspects, key=lambda s: (-s.score, s.difference.number, s.difference.start))


def _disputed(trainer: Trainer, labelled: Sequence[Sentence]) -> Iterator[Suspect]:
    for model, positions in trainer.folds(labelled):
        held_out = [labelled[position] for position in positions]
        readings = _read(model, held_out)
        for found in differences(held_out, [tagged for tagged, _ in readings]):
            gold = model.states.encode([held_out[found.number].only(model.states.types)])
            tokens = np.arange(found.start, found.end)
            score = 1 - float(readings[found.number][1][tokens, gold[tokens]].min())
            score *= _TRUST_IN_BOUNDARIES if found.kind == "wrong boundary" else 1
            if all(span.type in model.states.types for span in found.first.spans):
                reason = "a model trained without this sentence disagrees"
                yield Suspect(replace(found, number=positions[found.number]), score, (reason,))


def _read(model: Model, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Array]]:
    """Each best tagging, with each token's probability of each state."""

    def read(block: Corpus, lattice: Lattice) -> Iterator[tuple[Sentence, Array]]:
        tagged = model.read_path(block, lattice.best_path)
        return zip(tagged, np.split(lattice.marginals, block.starts[1:-1]), strict=True)

    return [
        pair for block in model.scan(Corpus.of(s.tokens for s in sentences), read) for pair in block
    ]


def _uneven(labelled: Sequence[Sentence]) -> Iterator[Suspect]:
    """Occurrences of a phrase that are not marked as most of its occurrences are."""
    phrases = {s.tokens[a:b] for s in labelled for a, b, _ in s.spans if b - a <= _LONGEST_PHRASE}
    places: dict[Tokens, list[tuple[int, Span]]] = defaultdict(list)  # type "" where it is unmarked
    for number, sentence in enumerate(labelled):
        marked = {token for span in sentence.spans for token in range(span.start, span.end)}
        for span in sentence.spans:
            places[sentence.tokens[span.start : span.end]].append((number, span))
        for start in range(len(sentence)):
            for end in range(start + 1, min(start + _LONGEST_PHRASE, len(sentence)) + 1):
                if end - 1 in marked:
                    break
                if sentence.tokens[start:end] in phrases:
                    places[sentence.tokens[start:end]].append((number, Span(start, end, "")))
    for phrase, own in places.items():
        usual, count = Counter(span.type for _, span in own).most_common(1)[0]
        how = f"marked as {usual}" if usual else "unmarked"
        reason = f"{quote(' '.join(phrase))} is {how} in {count} of {len(own)} places"
        # A word that is mostly unmarked often has a second sense, so that is weaker evidence.
        score = count / (len(own) + 1) * (1 if usual else 0.6)
        for number, span in own:
            if span.type != usual:
                sides = ([s] if s.type else [] for s in (span, span._replace(type=usual)))
                yield Suspect(
                    Difference(number, *map(labelled[number].with_spans, sides)), score, (reason,)
                )
