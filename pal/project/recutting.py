"""Seeing an annotation on another cut of its text: split, joined or respelt."""

from bisect import bisect_right
from collections.abc import Sequence

from pal.annotation.moving import between_tokens, joined, moved, shifted, within
from pal.annotation.records import Annotation
from pal.project import ids
from pal.project.events import Judgement, Ref
from pal.text.placed import Extent, tokens_at


def annotation_on(sentence: Ref, judgements: Sequence[Judgement], clip: bool = True) -> Annotation:
    """Return what the judgements say about a sentence, counted in its offsets.

    Without `clip`, a mention may reach beyond the sentence.
    """
    return joined([carried(old.annotation, old, sentence, clip) for old in judgements])


def carried(annotation: Annotation, old: Ref, new: Ref, clip: bool = True) -> Annotation:
    if ids.is_bare(old.id) or ids.stem(old.id) != ids.stem(new.id) or ids.is_bare(new.id):
        return by_tokens(annotation, old, new) if old.tokens else annotation
    if (old.id, old.edges) == (new.id, new.edges):
        return annotation
    start, end = ids.stretch(new.id)
    annotation = shifted(_in_text(annotation, old), -start)
    annotation = within(annotation, end - start, clip or bool(new.edges))
    if not new.edges:
        return annotation
    offsets, (starts, ends) = new.offsets(), zip(*new.edges, strict=True)

    def to_tokens(extent: Extent) -> Extent:
        """Widen an extent to all of each token that it touches, as those have been respelt."""
        first = offsets[bisect_right(ends, start + extent[0])]
        return first, max(first, offsets[bisect_right(starts, start + extent[1] - 1)])

    return moved(annotation, to_tokens)


def by_tokens(annotation: Annotation, old: Ref, new: Ref) -> Annotation:
    """Carry an annotation between sentences that have no common place in a document."""
    if ids.characters(old.tokens) == ids.characters(new.tokens):
        return annotation
    return within(moved(annotation, between_tokens(old.tokens, new.tokens)), new.offsets()[-1])


def _in_text(annotation: Annotation, ref: Ref) -> Annotation:
    if not ref.edges:
        return shifted(annotation, ids.stretch(ref.id)[0])
    offsets = ref.offsets()

    def to_text(extent: Extent) -> Extent:
        first, end = tokens_at(offsets, extent)
        start = ref.edges[min(first, len(ref.edges) - 1)][0]
        return start, ref.edges[end - 1][1] if first < end else start

    return moved(annotation, to_text)
