"""Using a saved model from Python."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pal.learning import archive
from pal.learning.models.model import Model
from pal.text.corpus import Corpus
from pal.text.placed import Placed
from pal.text.segmentation import segment


class Chunk(NamedTuple):
    start: int
    end: int  # exclusive
    type: str
    text: str
    confidence: float


@dataclass(frozen=True)
class Tagger:
    model: Model
    language: str

    def __repr__(self) -> str:
        return f"<PAL model for {', '.join(self.model.states.types)}, language {self.language}>"

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Tagger":
        return cls(*archive.from_file(Path(path)))

    def to_bytes(self) -> bytes:
        return archive.to_bytes(self.model, self.language)

    def tag(self, text: str) -> list[Chunk]:
        """The chunks of a raw text. Start and end count its characters."""
        placed: Sequence[Placed] = segment(text, self.language)
        chunks = []
        for own, found in zip(placed, self.tag_tokens(p.tokens for p in placed), strict=True):
            for chunk in found:
                start, end = own.extents[chunk.start][0], own.extents[chunk.end - 1][1]
                chunks.append(chunk._replace(start=start, end=end, text=text[start:end]))
        return chunks

    def tag_tokens(self, sentences: Iterable[Sequence[str]]) -> list[list[Chunk]]:
        """The chunks of each sentence. Start and end count its tokens."""
        listed = list(sentences)
        if any(isinstance(s, str) or not all(t and "\n" not in t for t in s) for s in listed):
            raise ValueError(
                "Each sentence must be a list of tokens: not empty, and with no line break."
            )
        tagged = iter(self.model.tag_with_confidence(Corpus.of(filter(None, listed))))
        results: list[list[Chunk]] = []
        for tokens in listed:
            sentence, chances = next(tagged) if tokens else (None, [])
            spans = zip(sentence.spans if sentence else (), chances, strict=True)
            results.append([Chunk(*s, " ".join(tokens[s.start : s.end]), p) for s, p in spans])
        return results
