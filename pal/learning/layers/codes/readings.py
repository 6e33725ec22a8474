"""What mentions say, with each distinct phrase held once."""

from typing import NamedTuple

import numpy as np

from pal.learning.layers.codes.phrases import folded
from pal.learning.layers.codes.short_forms import (
    Definitions,
    defined_by_mentions,
    find_definitions,
    plain,
    spell_out,
)
from pal.learning.layers.mentions import Mentions
from pal.text.corpus import Array, fingerprints_of, ranges, scramble, starts_of


class Readings(NamedTuple):
    """A reading is a phrase in one document, however often it stands there."""

    texts: list[str]  # distinct and folded
    written: Array  # each reading's text
    spelt_out: Array  # the same, with the document's short forms replaced
    documents: Array  # of each reading, in rising order
    of_mentions: Array  # each mention's reading


def _surfaces(mentions: Mentions) -> tuple[list[str], Array]:
    """Return the distinct phrases, and each mention's."""
    corpus, lengths = mentions.corpus, mentions.ends - mentions.starts
    starts = corpus.starts[mentions.sentences] + mentions.starts
    words = scramble(corpus.ids[ranges(starts, lengths)].astype(np.uint64) + np.uint64(1))
    hashes = fingerprints_of(words, starts_of(lengths))
    _, examples, phrases = np.unique(hashes, return_index=True, return_inverse=True)
    extents = np.c_[starts, starts + lengths][examples].tolist()
    return [plain(corpus, start, end) for start, end in extents], phrases


def read_mentions(mentions: Mentions, documents: Array, given: Definitions) -> Readings:
    """Read each mention as written and spelt out. `given` has definitions from other sentences."""
    definitions: dict[int, dict[str, str]] = {}
    for source in (
        given,
        find_definitions(mentions.corpus, documents),
        defined_by_mentions(mentions, documents),
    ):
        for document, long_forms in source.items():
            definitions.setdefault(document, {}).update(long_forms)

    surfaces, phrases = _surfaces(mentions)
    keys = documents[mentions.sentences].astype(np.int64) * len(surfaces) + phrases
    keys, of_mentions = np.unique(keys, return_inverse=True)
    in_documents, phrases = np.divmod(keys, len(surfaces))
    texts: dict[str, int] = {}
    numbers = {surface: texts.setdefault(folded(surface), len(texts)) for surface in surfaces}
    written = np.array([numbers[surface] for surface in surfaces], np.int64)[phrases]

    spelt_out = written.copy()
    has_capital = np.array([surface != surface.lower() for surface in surfaces], bool)
    chosen = np.flatnonzero(has_capital[phrases] & np.isin(in_documents, list(definitions)))
    for reading, phrase, document in np.c_[chosen, phrases[chosen], in_documents[chosen]].tolist():
        if (full := spell_out(surfaces[phrase], definitions[document])) not in numbers:
            numbers[full] = texts.setdefault(folded(full), len(texts))
        spelt_out[reading] = numbers[full]
    return Readings(list(texts), written, spelt_out, in_documents, of_mentions)
