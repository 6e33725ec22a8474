"""Every sentence of the corpus once, with its text, and every document with its text and group."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Judgement, Unit
from pal.project.library import text_numbers
from pal.project.register import LABELLED
from pal.text.corpus import Array, Corpus, scramble

_SIGNS = re.compile(r"\t(?:[^\w\t]|_)+(?=\t)")  # a token with no letter or digit


def count_words(tokens: str) -> int:
    """Return how many tokens have a letter or a digit. Tabs or line ends divide them."""
    line = "\t" + tokens.replace("\n", "\t") + "\t"
    return line.count("\t") - 1 - len(_SIGNS.findall(line)) if tokens else 0


def table_of(rows: Array, columns: Array, shape: tuple[int, int], values: Any = 1.0) -> csr_array:
    """Return the sum of the values at each place, less those with a row or a column of -1."""
    kept = (rows >= 0) & (columns >= 0)
    return csr_array(
        (np.broadcast_to(values, kept.shape)[kept], (rows[kept], columns[kept])), shape
    )


class Facts(NamedTuple):
    """What takes reading the documents."""

    words: Array  # of each text
    fields: dict[str, dict[int, Any]]  # each one's value, by document


class Census:
    """Documents with the same text share its sentences. The labelled sentences come first.

    After the library's texts and documents come made-up ones, for the sentences of no document:
    one for each document that a column file marks, and then one for all the rest.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents, view, library = contents, contents.view, contents.library
        self.labels: list[Judgement] = [row.label for row in view.rows.values()]
        marked: dict[str, int] = {}  # the documents of column files, by name
        texts = []
        for label, _, labelled_file, number in view.rows.values():
            if library.has(label.id):
                texts.append(library.numbers[ids.stem(label.id)])
            elif labelled_file.columns.documents:
                name = (
                    f"{labelled_file.columns.path.stem}_{labelled_file.columns.documents[number]}"
                )
                texts.append(marked.setdefault(name, len(library.texts) + len(marked)))
            else:
                texts.append(-1)
        self.text_count = len(library.texts) + len(marked) + 1
        register, pool = contents.register, contents.pool
        self.unlabelled_rows = np.flatnonzero(register.states != LABELLED)  # of the register
        self._aside = Corpus.of(ref.tokens for ref in view.set_aside)
        self.fingerprints: Array = np.concatenate(
            [
                Corpus.of(label.tokens for label in self.labels).fingerprints,
                register.fingerprints[self.unlabelled_rows],
                pool.corpus.fingerprints[pool.bare],
                self._aside.fingerprints,
            ]
        )
        placed = np.append(
            np.array(texts, int), text_numbers(register.starts[self.unlabelled_rows])
        )
        self.texts: Array = np.full(len(self.fingerprints), self.text_count - 1)
        self.texts[: len(placed)] = placed % self.text_count

        made_up = [*marked, ""]
        self.names = [*(name for name, _ in library.records), *made_up]
        self.groups = [*map(library.group_of, library.records), *[""] * len(made_up)]
        numbers = [library.numbers[key] for _, key in library.records]
        self.document_texts = np.array([*numbers, *range(len(library.texts), self.text_count)])
        is_loose = [parts[0][1].loose for parts in library.records.values()]
        self.is_document = ~np.array([*is_loose, *[False] * len(marked), True])

    def by_document(
        self, sentences: Array, columns: Array, width: int, weights: Any = 1.0
    ) -> csr_array:
        """Return how many of these sentences each document has in each column."""
        by_text = table_of(self.texts[sentences], columns, (self.text_count, width), weights)
        return by_text[self.document_texts]

    def units(self, unit: Unit) -> Array:
        """Return the number of each document's unit. One with no group is a unit by itself."""
        groups = self.groups if unit == "group" else [""] * len(self.groups)
        firsts: dict[str, int] = {}
        return np.array([firsts.setdefault(g, n) if g else n for n, g in enumerate(groups)])

    def unit_keys(self, unit: Unit) -> Array:
        """Return a key for each document's unit. It changes only with the texts in that unit."""
        copies, keys = Counter[str](), np.zeros(len(self.names), np.uint64)
        for number, (_, key) in enumerate(self.contents.library.records):
            keys[number] = int(key, 16) ^ copies[key]
            copies[key] += 1
        units, sums = self.units(unit), np.zeros_like(keys)
        np.add.at(sums, units, scramble(keys))
        unit_keys: Array = sums[units]
        return unit_keys

    @cached_property
    def facts(self) -> Facts:
        """The words and fields. Words are counted as first cut, so no annotation changes them."""
        library, pool = self.contents.library, self.contents.pool
        words, fields = np.zeros(self.text_count, int), defaultdict[str, dict[int, Any]](dict)
        for number, document in enumerate(library.documents()):
            if not words[text := self.document_texts[number]]:
                words[text] = count_words(document.tokens)
            for name, value in document.fields.items():
                fields[name][number] = value
        for label, text in zip(self.labels, self.texts.tolist(), strict=False):
            if text >= len(library.texts):
                words[text] += count_words("\t".join(label.tokens))
        words[-1] += _words_in([pool.corpus.pick(pool.bare), self._aside])
        return Facts(words, dict(fields))


def _words_in(corpora: Iterable[Corpus]) -> int:
    return sum(
        int(corpus.word_counts() @ np.array(list(map(count_words, corpus.words)), int))
        for corpus in corpora
        if len(corpus)
    )
