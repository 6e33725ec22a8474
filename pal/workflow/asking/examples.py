"""Sentences as their documents write them, and the labelled ones that may serve as examples."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pal.annotation.layers import CODES
from pal.learning.features.design import Matrix
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Judgement, Ref
from pal.project.library import text_numbers
from pal.text.corpus import Array
from pal.text.forms import composed
from pal.text.placed import as_line
from pal.text.segmentation import positions
from pal.text.sentences import Sentence, Tokens
from pal.workflow.asking.prompts import Shown

_TEXTS_AT_HAND = 2_000


class Examples:
    def __init__(self, contents: Contents) -> None:
        self._contents, view = contents, contents.view
        self._document = lru_cache(_TEXTS_AT_HAND)(self._read)
        tested, part = set(map(_wording, view.tested)), view.training
        usable = {
            sentence.tokens: (label, sentence)
            for label, sentence in zip(part.judgements, part.sentences, strict=True)
            if _wording(sentence.tokens) not in tested and self._is_complete(label, sentence)
        }
        self._labels = [label for label, _ in usable.values()]

    def _is_complete(self, label: Judgement, sentence: Sentence) -> bool:
        """Whether a reply can be made of it that leaves nothing out."""
        view = self._contents.view
        if sentence.unknown or label.id in view.disputes or view.lacking(label) - {CODES}:
            return False
        return all(len(m.runs) == 1 and not m.is_part for m in view.annotation(label).mentions)

    def text_of(self, ref: Ref) -> str:
        """Return a sentence with its document's spacing, or else with spaces between its tokens."""
        if self._contents.library.has(ref.id):
            (text, at), (start, end) = self._document(ids.stem(ref.id)), ids.stretch(ref.id)
            if "".join([text[n] for n in at[start:end]]) == ids.characters(ref.tokens):
                return text[at[start] : at[end - 1] + 1]
        return as_line(ref.tokens)

    def _read(self, key: str) -> tuple[str, Array]:
        text = self._contents.library.text(key).text or ""
        return text, np.array(positions(text), np.int32)

    def like(self, ref: Ref, count: int) -> list[Shown]:
        """Return the most similar first. None is from a document or group with the sentence."""
        if not (count and self._labels):
            return []
        vectoriser, matrix = self._vectors
        likeness = (vectoriser.transform([ref.tokens]) @ matrix).toarray()[0]
        for unit in self._units_of(ref.tokens):
            likeness[self._by_unit.get(unit, [])] = -1
        best = np.argsort(-likeness, kind="stable")[:count]
        labels = (self._labels[number] for number in best if likeness[number] >= 0)
        return [
            Shown(self.text_of(label), self._contents.view.annotation(label)) for label in labels
        ]

    @cached_property
    def _vectors(self) -> tuple[Any, Matrix]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectoriser = TfidfVectorizer(analyzer=lambda tokens: map(str.lower, tokens), binary=True)
        return vectoriser, vectoriser.fit_transform(j.tokens for j in self._labels).T.tocsr()

    @cached_property
    def _by_unit(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, label in enumerate(self._labels):
            for unit in self._units_of(label.tokens):
                numbers[unit].append(number)
        return numbers

    def _units_of(self, tokens: Tokens) -> set[str]:
        """Return a key of its text, and those of all the documents and groups that have a copy."""
        library, (hashes, texts) = self._contents.library, self._copies
        wanted = hash(wording := _wording(tokens))
        rows = slice(*(np.searchsorted(hashes, wanted, side) for side in ("left", "right")))
        keys = (library.texts[number][1].key for number in np.unique(texts[rows]).tolist())
        units = {*map(library.unit, keys), *self._labelled_in.get(wording, ())}
        return units - {""} | {"\t" + wording}

    @cached_property
    def _copies(self) -> tuple[Array, Array]:
        """The hash of each sentence's wording, in rising order, and the number of its text."""
        library = self._contents.library
        sentences = (tokens for text in library.texts for tokens in library.read(*text).sentences())
        order = np.argsort(hashes := np.fromiter(map(hash, map(_wording, sentences)), np.int64))
        return hashes[order], text_numbers(library.ends[order])

    @cached_property
    def _labelled_in(self) -> dict[str, set[str]]:
        """The units of the labelled sentences, which someone may have split or joined."""
        units = defaultdict(set)
        for sentence in (s for part in self._contents.view.parts for s in part.sentences):
            units[_wording(sentence.tokens)].add(sentence.group)
        return units


def _wording(tokens: Tokens) -> str:
    """Return what copies have in common. One reply serves them all, however they are spaced."""
    return composed(ids.characters(tokens)).casefold()
