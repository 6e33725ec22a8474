"""Taking annotators' versions along when a hand respells, splits or joins a sentence.

A document's sentence keeps its place in the text, by which its versions are found. Any other is
known only by its tokens.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from pal.annotation.moving import joined
from pal.annotation.patching import patched, without_repeats
from pal.annotation.records import Annotation
from pal.project import ids, recutting
from pal.project.events import Judgement
from pal.project.opinions import Opinions, as_opinion, looked_for, statement
from pal.project.recutting import by_tokens
from pal.text.sentences import Span


def inheriting(new: Judgement, sources: Sequence[Judgement], types: Collection[str]) -> Judgement:
    """Return a hand's chunks, read as a patch on the labels that the sentence was made from."""
    if all(source.is_flat for source in sources):
        return new
    earlier = joined([by_tokens(source.annotation, source, new) for source in sources])
    return new.saying(patched(new.annotation, earlier), types)


def rejoined(old: Judgement, pieces: Sequence[Judgement], types: Collection[str]) -> Judgement:
    """Return a sentence that was once cut up: as its pieces are now, and elsewhere as it was."""
    pieces = sorted(pieces, key=lambda piece: ids.stretch(piece.id))
    covered = [
        recutting.carried(Annotation.of_chunks([Span(0, j.offsets()[-1], "")]), j, old).chunks[0]
        for j in pieces
    ]
    parts = [recutting.carried(piece.annotation, piece, old) for piece in pieces]
    if sum(end - start for start, end, _ in covered) < old.offsets()[-1]:
        was, pieces = old.annotation, [*pieces, old]
        rest = [m for m in was.mentions if not any(map(Span(*m.extent, "").overlaps, covered))]
        named = Annotation(tuple(rest)).by_id().keys()
        relations = tuple(r for r in was.relations if not named.isdisjoint(r.ends))
        parts.append(Annotation(tuple(rest), relations, was.layers))
    annotation = without_repeats(joined(parts)).less_loose_ends(old.annotation)
    new = replace(old, types=looked_for(pieces)).saying(annotation, types)
    is_same = new.tokens == old.tokens and statement(new) == statement(old)
    return new if is_same else replace(new, source="hand", annotator="")


def carried(
    new: Judgement, sources: Sequence[Judgement], opinions: Opinions, types: Collection[str]
) -> tuple[Judgement, list[Judgement]]:
    """Return the sentence as a correction of its sources, and all their versions on its tokens."""
    parts, open_names = defaultdict(list), set()
    for label in sources:
        for version in [label] * (not label.settles) + opinions.on(label.id):
            parts[version.annotator].append(version)
            is_same = version.tokens == label.tokens and statement(version) == statement(label)
            if version.key not in label.settles and not is_same:
                open_names.add(version.annotator)
    versions = [
        as_opinion(
            replace(theirs[0], id=new.id, tokens=new.tokens).saying(
                joined([by_tokens(part.annotation, part, new) for part in theirs]), types
            )
        )
        for theirs in parts.values()
    ]
    settles = tuple(version.key for version in versions if version.annotator not in open_names)
    return replace(new, settles=settles or sources[0].settles), versions
