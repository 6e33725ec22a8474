"""Predicting all that an export would, for an audit to be about."""

from collections.abc import Callable, Iterator

import numpy as np

from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.errors import PalError
from pal.evaluation.bounds import weights_of
from pal.learning.layers.describer import Describer
from pal.learning.layers.tables import Tabulator
from pal.learning.passages import Passages
from pal.project import events
from pal.project.contents import Contents
from pal.project.events import Ref
from pal.project.pool import among
from pal.project.predictions import Late, Layers, Predictions, tabulate
from pal.project.register import LABELLED, POOL
from pal.text.characters import look_up
from pal.text.corpus import Array, Corpus
from pal.workflow.audit.late import Alike, late_sentences
from pal.workflow.audit.state import declared_now
from pal.workflow.batches.reviews import busy_slots
from pal.workflow.output.predicting import TOKENS_AT_ONCE, ProjectPredictor
from pal.workflow.training.layers import examples_of, passages_of, pool_passages


class Unlabelled:
    """Every unlabelled sentence: the pool's, and then those held out, skipped, deleted or out."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._pool, register = contents, contents.pool, contents.register
        rows = np.flatnonzero(~np.isin(register.states, (POOL, LABELLED))).tolist()
        self._others = [*map(register.ref, rows), *contents.view.set_aside]
        self.corpus = self._pool.corpus.plus(Corpus.of(ref.tokens for ref in self._others))
        self._prints, self._positions = np.unique(self.corpus.fingerprints, return_index=True)

    def positions(self, fingerprints: Array) -> Array:
        """Return the position of the first copy of each fingerprint."""
        if ((places := look_up(fingerprints, self._prints)) < 0).any():
            raise PalError("The pool file is missing or out of date. Restore it, and draw again.")
        positions: Array = self._positions[places]
        return positions

    def refs(self, positions: list[int]) -> list[Ref]:
        size = len(self._pool.corpus)
        pooled = iter(self._pool.refs([n for n in positions if n < size]))
        return [next(pooled) if n < size else self._others[n - size] for n in positions]

    def parts(self, positions: Array) -> Iterator[Passages]:
        """Yield the sentences at these rising positions, with what their documents define."""
        is_pooled = positions < len(self._pool.corpus)
        pooled = pool_passages(self._contents, positions[is_pooled])
        others = passages_of(self._contents, self.refs(positions[~is_pooled].tolist()))
        for passages in filter(len, (pooled, others)):
            yield from passages.parts(TOKENS_AT_ONCE)


def predict_all(
    contents: Contents, unlabelled: Unlabelled, shows: Callable[[str], bool]
) -> Predictions:
    """Predict all that an export would, and weigh each sentence for the draw.

    A labelled sentence can be drawn only if the sample's tool `shows` a layer that it lacks.
    """
    (fingerprints, copies), types = contents.repeats.unread, contents.project.settings.types
    positions = unlabelled.positions(fingerprints)
    predictor = ProjectPredictor(contents, suspects=True)
    rows = np.argsort(positions)  # which keeps each document together
    blocks = map(predictor, unlabelled.parts(positions[rows]))
    doubts, chunks, confidences, suspects, guesses = tabulate(blocks, rows, types)
    out = contents.ledger.waiting(*events.FROM_POOL)
    is_free = ~among(fingerprints, Corpus.of(offer.tokens for offer in out).fingerprints)
    schema = contents.view.schema.only(predictor.describer.layers.__contains__)
    groups = late_sentences(contents, schema)
    late_doubts, tabulator = _complete(contents, predictor.describer, list(groups.values()))
    late_copies = np.array([alike.copies for alike in groups.values()], np.int32)
    busy = busy_slots(contents)
    is_able = [a.can_go_out(busy) and any(map(shows, a.layers)) for a in groups.values()]
    weights = weights_of(
        np.append(doubts, late_doubts).astype(float), np.append(copies, late_copies)
    )
    weights = (weights * np.append(is_free, is_able)).astype(np.float32)
    layers = None
    if contents.view.schema:
        late = Late(
            np.array(list(groups), np.uint64),
            late_copies,
            np.array([len(alike.first.tokens) for alike in groups.values()], np.int32),
            late_doubts,
            weights[len(copies) :],
            _open_table(list(groups.values()), schema),
            tabulator.tables(),
        )
        layers = Layers(declared_now(contents), schema, guesses, late)
    sizes = copies.astype(np.int32), unlabelled.corpus.lengths[positions].astype(np.int32)
    facts = *sizes, doubts, weights[: len(copies)], chunks, confidences, suspects
    return Predictions(np.array(types), fingerprints, *facts, layers=layers)


def _complete(
    contents: Contents, describer: Describer, groups: list[Alike]
) -> tuple[Array, Tabulator]:
    """Return the doubt about each of these sentences, and their guesses."""
    view, tabulator, doubts = contents.view, Tabulator(), np.zeros(len(groups), np.float32)
    rows = sorted(range(len(groups)), key=lambda row: groups[row].first.id)  # by document
    labels = [groups[row].first for row in rows]
    examples = [
        example._replace(annotation=Annotation(said.mentions, said.relations, view.coverage(said)))
        for said, example in zip(
            (groups[row].annotation for row in rows),
            examples_of(contents, ((label, label.sentence) for label in labels)),
            strict=True,
        )
    ]
    completed = describer.complete(examples, contents.project.settings.types) if examples else []
    for row, (annotation, doubt) in zip(rows, completed, strict=True):
        doubts[row] = doubt
        tabulator.add(row, annotation)
    return doubts, tabulator


def _open_table(groups: list[Alike], schema: Schema) -> Array:
    table = [[layer in alike.layers for layer in schema.layers] for alike in groups]
    return np.array(table, bool).reshape(len(groups), len(schema.layers))
