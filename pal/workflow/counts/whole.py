"""Drawing whole documents, or whole groups, for an audit. Each has the same chance."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from pal.errors import PalError, counted
from pal.evaluation.bounds import draw
from pal.project.contents import Contents
from pal.project.events import Ref, Unit
from pal.project.predictions import Predictions
from pal.text.characters import look_up
from pal.text.corpus import Array
from pal.workflow.audit.late import late_sentences
from pal.workflow.counts.census import Census, table_of


class Taken(NamedTuple):
    """The rows are in the order of their text, and each has its unit's number."""

    rows: Array
    clusters: Array
    units: Array
    time: float | None
    refs: list[Ref]  # of the rows that are unread


def require_documents(census: Census) -> None:
    is_placed = np.zeros(census.text_count, bool)
    is_placed[census.document_texts[census.is_document]] = True
    is_unread = look_up(census.fingerprints, census.contents.repeats.unread[0]) >= 0
    if loose := int(np.count_nonzero(is_unread & ~is_placed[census.texts])):
        raise PalError(
            f"A sample of documents cannot stand for the {counted(loose, 'unread sentence')} "
            "in no document. Draw sentences, or add the text as documents."
        )


class Units:
    """The documents or groups with sentences that a draw may send out."""

    def __init__(self, census: Census, predictions: Predictions, unit: Unit) -> None:
        self._census, self._predictions = census, predictions
        self._keys = census.unit_keys(unit)
        self._rows = predictions.rows(census.fingerprints)  # of each sentence
        self._rows[: len(census.labels)] = -1
        if late := _late_rows(census.contents, predictions):
            repeats, labels = census.contents.repeats, census.labels
            copied = np.array(list(repeats.repeated), np.uint64)
            copies = filter(None, map(repeats.copy, repeats.repeated))
            of_copies = np.array([*(late.get(copy.label.id, -1) for copy in copies), -1])
            self._rows = np.maximum(self._rows, of_copies[look_up(census.fingerprints, copied)])
            self._rows[: len(labels)] = [late.get(label.id, -1) for label in labels]

    def _members(self, keys: Array) -> tuple[Array, Array]:
        """Return each sentence that has a row, with its unit's number among these."""
        census, sentences = self._census, np.flatnonzero(self._rows >= 0)
        units = np.where(census.is_document, look_up(self._keys, keys), -1)
        documents = table_of(units, np.arange(len(units)), (len(keys), len(units)))
        members = (documents @ census.by_document(sentences, sentences, len(self._rows))).tocoo()
        return members.col, members.row

    def weighted(self) -> Predictions:
        """Return the predictions with these units, and a row's weight as the units that have it."""
        stored, keys = self._predictions, np.unique(self._keys)
        sentences, units = self._members(keys)
        is_able = stored.every("weights") > 0
        having = table_of(units, self._rows[sentences], (len(keys), len(is_able))) > 0
        weights = (having.sum(axis=0) * is_able).astype(np.float32)
        if layers := stored.layers:
            late = structs.replace(layers.late, weights=weights[len(stored) :])
            layers = structs.replace(layers, late=late)
        keys = keys[having @ weights > 0]
        return replace(stored, weights=weights[: len(stored)], layers=layers, units=keys)

    def take(
        self,
        keys: Array,
        earlier: list[int],
        is_able: Array,
        uniform: Callable[[Array], Array],
        size: int,
    ) -> Taken:
        """Draw `size` more units. A sentence that several of them have goes out once."""
        weights = np.ones(len(keys))
        weights[earlier] = 0
        drawn, time = draw(weights, uniform(keys), size)
        sentences, units = self._members(keys)
        kept = np.flatnonzero(np.isin(units, drawn) & is_able[self._rows[sentences]])
        kept = kept[np.lexsort((sentences[kept], units[kept]))]
        kept = kept[np.sort(np.unique(self._rows[sentences[kept]], return_index=True)[1])]
        census, rows = self._census, self._rows[sentences[kept]]
        unread = sentences[kept][rows < len(self._predictions)] - len(census.labels)
        refs = list(map(census.contents.register.ref, census.unlabelled_rows[unread].tolist()))
        return Taken(rows, units[kept], np.sort(drawn), time, refs)


def _late_rows(contents: Contents, predictions: Predictions) -> dict[str, int]:
    """Return the row of each labelled sentence that has guesses, by its id."""
    rows = {}
    if layers := predictions.layers:
        for key, alike in late_sentences(contents, layers.schema).items():
            if (row := layers.late.row(key)) >= 0:
                rows.update({label.id: len(predictions) + row for label in alike.labels})
    return rows
