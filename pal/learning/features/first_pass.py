"""Pre-annotation with no model: from suggestions, lexicons and patterns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pal.learning.features.lexicons import Lexicons
from pal.learning.features.patterns import Patterns
from pal.learning.features.suggestions import Suggestions, translated
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence


@dataclass(frozen=True, eq=False)
class FirstPass:
    sources: Sequence[Suggestions]
    matchers: Sequence[Lexicons | Patterns]

    @property
    def name(self) -> str:
        kinds = [
            "lexicons" if isinstance(matcher, Lexicons) else "patterns" for matcher in self.matchers
        ]
        return " and ".join(["suggestions"] * bool(self.sources) + kinds)

    def __call__(self, corpus: Corpus) -> list[Sentence]:
        """Tag a corpus with the project's types. Where chunks overlap, the first listed stays."""
        tagged = [Sentence(tokens) for tokens in corpus]
        for source in self.sources:
            for number, guess in enumerate(source.tag(corpus)):
                if guess:
                    tagged[number] = tagged[number].plus(translated(guess, source.named).spans)
        for matcher in self.matchers:
            pairs = zip(tagged, matcher.tag(corpus), strict=True)
            tagged = [sentence.plus(marks.spans) for sentence, marks in pairs]
        return tagged

    def marked_tokens(self, corpus: Corpus) -> Array:
        """Return the tokens in any chunk: of the project's types, if a source has those."""
        matches = [mark for matcher in self.matchers for mark in matcher.matches(corpus)]
        for source in self.sources:
            wanted = [not source.named or type_ in source.named for type_ in source.types]
            matches += (mark for mark in source.find(corpus)[1] if wanted[mark[2]])
        is_marked = np.zeros(len(corpus.ids), bool)
        for start, end, _ in matches:
            is_marked[start:end] = True
        return np.flatnonzero(is_marked)
