"""Taking annotators' versions along when a hand respells, splits or joins a sentence.

A document's sentence keeps its place in the text, by which its versions are found. Any other is
known only by its tokens.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from pal.project.events import Judgement
from pal.project.opinions import Opinions, as_opinion
from pal.text.sentences import Sentence, Span, Tokens


def carried(
    new: Judgement, sources: Sequence[Judgement], opinions: Opinions
) -> tuple[Judgement, list[Judgement]]:
    """The sentence as a correction of its sources, and all their versions on its tokens."""
    parts, open_names = defaultdict(list), set()
    for label in sources:
        for own in [label] * (not label.settles) + opinions.on(label.id):
            parts[own.annotator].append(own)
            if own is not label and own.key not in label.settles and own.sentence != label.sentence:
                open_names.add(own.annotator)
    versions = []
    for first, *rest in parts.values():
        moved = Sentence(new.tokens)
        for span in (span for part in (first, *rest) for span in _moved(part, new.tokens)):
            moved = moved.plus([span])
        versions.append(as_opinion(replace(first, id=new.id, tokens=new.tokens, spans=moved.spans)))
    settles = tuple(own.key for own in versions if own.annotator not in open_names)
    return replace(new, settles=settles or sources[0].settles), versions


def _moved(old: Judgement, tokens: Tokens) -> Iterator[Span]:
    places: list[range] = []  # of each old token among the new
    for _, a, b, c, d in SequenceMatcher(None, old.tokens, tokens, False).get_opcodes():
        is_even = b - a == d - c
        places += (range(c + n, c + n + 1) if is_even else range(c, d) for n in range(b - a))
    for start, end, type_ in old.spans:
        if kept := [number for own in places[start:end] for number in own]:
            yield Span(kept[0], kept[-1] + 1, type_)
