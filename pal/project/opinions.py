"""The annotators' own versions that the column files do not hold."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator

from msgspec.structs import replace

from pal.project import ids
from pal.project.events import Event, Judgement, Ref, Voice
from pal.text.sentences import Span


def as_opinion(judgement: Judgement) -> Judgement:
    """Its key follows from what it says, so that two clones give it the same."""
    marks = [tuple(mark) for mark in marks_on(judgement, judgement)]
    key = ids.key_of(ascii((judgement.id, judgement.annotator, marks)))
    return replace(judgement, key=key, settles=())


def marks_on(sentence: Ref, judgement: Judgement) -> tuple[Span, ...]:
    """The judgement's marks that touch a sentence, in the sentence's offsets.

    The two may be cut differently, so a mark can reach beyond the sentence.
    """
    if ids.is_bare(sentence.id) or (sentence.id, sentence.edges) == (judgement.id, judgement.edges):
        return judgement.as_marks(judgement.spans)
    (first, last), own = ids.stretch(sentence.id), judgement.stretches()
    marks = (Span(own[a][0], own[b - 1][1], type_) for a, b, type_ in judgement.spans)
    touching = [mark for mark in marks if mark.start < last and first < mark.end]
    if not sentence.edges:
        return tuple(Span(a - first, b - first, type_) for a, b, type_ in touching)
    # Its tokens have been respelt, so a mark takes all of each token that it touches.
    offsets, (starts, ends) = sentence.offsets(), zip(*sentence.edges, strict=True)
    found = (
        Span(offsets[bisect_right(ends, a)], offsets[bisect_right(starts, b - 1)], type_)
        for a, b, type_ in touching
    )
    return tuple(mark for mark in found if mark.start < mark.end)


class Opinions:
    def __init__(self, labelled: Container[str]) -> None:
        self._labelled = labelled
        self._by_id: dict[str, dict[str, Judgement]] = {}
        self._astray: dict[str, list[str]] | None = None  # by text: ids that no label has

    def __bool__(self) -> bool:
        return bool(self._by_id)

    def __iter__(self) -> Iterator[Judgement]:
        return (opinion for own in self._by_id.values() for opinion in own.values())

    def get(self, voice: Voice) -> Judgement | None:
        return self._by_id.get(voice[0], {}).get(voice[1])

    def on(self, id_: str) -> list[Judgement]:
        """Those of a sentence, and then those of any other cut of its text."""
        if not self._by_id:
            return []
        if self._astray is None:
            self._astray = defaultdict(list)
            for own in self._by_id:
                if own not in self._labelled and not ids.is_bare(own):
                    self._astray[ids.stem(own)].append(own)
        near = () if ids.is_bare(id_) else self._astray.get(ids.stem(id_), ())
        others = (own for own in near if own != id_ and ids.overlap(own, id_))
        return [j for own in (id_, *others) for j in self._by_id.get(own, {}).values()]

    def apply(self, event: Event) -> None:
        self._astray = None
        for id_, annotator in event.retracted:
            if (own := self._by_id.get(id_)) and own.pop(annotator, None) and not own:
                del self._by_id[id_]
        for opinion in event.opinions:
            self._by_id.setdefault(opinion.id, {})[opinion.annotator] = opinion

    def change_each(self, change: Callable[[Judgement], Judgement]) -> None:
        for own in self._by_id.values():
            own.update({name: change(opinion) for name, opinion in own.items()})
