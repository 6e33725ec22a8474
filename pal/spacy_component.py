"""A saved model in a spaCy pipeline: nlp.add_pipe("pal", config={"model": "model.npz"}).

spaCy imports this module, by its entry point, for every pipeline that it makes.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from pal.errors import PalError

if TYPE_CHECKING:
    from pal.tagger import Chunk, Tagger

_FILE = "model.npz"
_GROUP = "pal"  # of the spans at any depth
_LAYERS = ("attributes", "code", "candidates", "confidences", "relations")


class Component:
    """Sets `doc.ents`, each with `._.confidence`. Entities that a Doc already has come first."""

    def __init__(self, model: str | None) -> None:
        self._path = model
        self._tagger: Tagger | None = None
        for name in ("confidence", *_LAYERS):
            if not Span.has_extension(name):
                Span.set_extension(name, default=None)

    @property
    def tagger(self) -> "Tagger":
        """Read when first needed, since a saved pipeline has a copy and the file may be gone."""
        if self._tagger is None:
            if self._path is None:
                raise PalError('Name a saved model: nlp.add_pipe("pal", config={"model": FILE})')
            self._tagger = self._read(Path(self._path))
        return self._tagger

    @property
    def labels(self) -> tuple[str, ...]:
        """spaCy asks while it loads a pipeline, when there may be no model yet."""
        is_there = self._tagger or (self._path and Path(self._path).is_file())
        return self.tagger.types if is_there else ()

    def __call__(self, doc: Doc) -> Doc:
        return self._annotated(doc, self.tagger.tag(doc.text))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        ahead, behind = tee(docs)
        tagged = self.tagger.pipe((doc.text for doc in ahead), batch_size)
        return map(self._annotated, behind, tagged)

    def _annotated(self, doc: Doc, chunks: Sequence["Chunk"]) -> Doc:
        _set_entities(doc, chunks)
        if self.tagger.describer.layers:
            _set_layers(doc, chunks)
        return doc

    def to_bytes(self, **_: Any) -> bytes:
        return self.tagger.to_bytes()

    def from_bytes(self, content: bytes, **_: Any) -> "Component":
        self._tagger = self._read(content)
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        content = self.to_bytes()
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _FILE).write_bytes(content)

    def from_disk(self, path: str | Path, **_: Any) -> "Component":
        self._tagger = self._read(Path(path, _FILE))
        return self

    def _read(self, source: Path | bytes) -> "Tagger":
        """A pipeline's copy of the model also looks for its encoder where the original lay."""
        from pal.learning import archive
        from pal.tagger import Tagger

        near = archive.places_around(Path(self._path)) if self._path else []
        return Tagger(*archive.from_file(source, near))


def make_component(nlp: Language, name: str, model: str | None) -> Component:
    return Component(model)


Language.factory(
    "pal",
    default_config={"model": None},
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "doc.spans"],
    retokenizes=True,
    func=make_component,
)


def _around(doc: Doc, chunk: "Chunk") -> Span:
    return doc.char_span(chunk.start, chunk.end, chunk.type, alignment_mode="expand")


def _set_layers(doc: Doc, chunks: Sequence["Chunk"]) -> None:
    """The values are plain lists and dictionaries, so that spaCy can store the Doc."""
    numbers = {id(chunk): number for number, chunk in enumerate(chunks)}
    doc.spans[_GROUP] = spans = [_around(doc, chunk) for chunk in chunks]
    for span, chunk in zip(spans, chunks, strict=True):
        span._.confidence, span._.confidences = chunk.confidence, dict(chunk.confidences)
        span._.attributes, span._.code = dict(chunk.attributes), chunk.code and chunk.code._asdict()
        span._.candidates = [code._asdict() for code in chunk.candidates]
        span._.relations = [
            relation._asdict() | {"target": numbers[id(relation.target)]}
            for relation in chunk.relations
        ]


def _set_entities(doc: Doc, chunks: Sequence["Chunk"]) -> None:
    free = [chunk for chunk in chunks if not any(token.ent_type for token in _around(doc, chunk))]
    # To cut a token would spoil what a tagger or parser has said of it, so there a chunk grows.
    if not any(map(doc.has_annotation, ("TAG", "POS", "DEP"))):
        _cut_tokens(doc, [edge for chunk in free for edge in chunk[:2]])
    spans: list[Span] = []
    for chunk in (chunk for chunk in free if not chunk.is_inner):
        span = _around(doc, chunk)
        if not spans or spans[-1].end <= span.start:
            span._.confidence = chunk.confidence
            spans.append(span)
    doc.set_ents([*doc.ents, *spans], default="outside")


def _cut_tokens(doc: Doc, edges: Iterable[int]) -> None:
    """Cut the tokens, so that none reaches across any of these offsets."""
    inside: dict[int, set[int]] = {}
    for edge in edges:
        for token in doc.char_span(edge, edge + 1, alignment_mode="expand") or ():
            if 0 < edge - token.idx < len(token):
                inside.setdefault(token.i, set()).add(edge - token.idx)
    if not inside:
        return
    with doc.retokenize() as retokenizer:
        for number, cuts in inside.items():
            token = doc[number]
            pieces = [token.text[a:b] for a, b in pairwise([0, *sorted(cuts), len(token)])]
            retokenizer.split(token, pieces, heads=[(token, n) for n in range(len(pieces))])
