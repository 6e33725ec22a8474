"""Spans to tags and back. IOB2 is written; IOB1, IOB2, IOE, BIOES, BILOU and IO are read."""

from collections.abc import Iterable
from dataclasses import dataclass

from pal.text.sentences import Sentence, Span

# What each prefix says about its token: B begins, I goes on, E ends, S stands alone.
_ROLES = {"B-": "B", "I-": "I", "M-": "I", "E-": "E", "L-": "E", "S-": "S", "U-": "S"}
_OUTSIDE = ("O", "o", "0")
BARE = "bare"  # the role of a label with no prefix, which is read like I


@dataclass(frozen=True)
class TagStyle:
    """How a project spells its tags. The usual spellings are understood as well."""

    beginning: str = "B-"
    inside: str = "I-"
    outside: str = "O"

    def tags(self, sentence: Sentence) -> list[str]:
        tags = [self.outside] * len(sentence)
        for start, end, type_ in sentence.spans:
            tags[start:end] = [self.beginning + type_] + [self.inside + type_] * (end - start - 1)
        return tags

    def parse(self, tag: str) -> tuple[str, str]:
        """Return the tag's role (O, B, I, E, S or BARE) and its type."""
        if tag == self.outside or tag in _OUTSIDE:
            return "O", ""
        for prefix, role in ((self.beginning, "B"), (self.inside, "I")):
            if tag.startswith(prefix) and tag != prefix:
                return role, tag[len(prefix) :]
        if len(tag) > 2 and tag[:2].upper() in _ROLES:
            return _ROLES[tag[:2].upper()], tag[2:]
        return BARE, tag

    def spans(self, tags: Iterable[str]) -> tuple[Span, ...]:
        spans: list[Span] = []
        open_type = None
        for position, (role, type_) in enumerate(map(self.parse, tags)):
            if role in ("I", "E", BARE) and type_ == open_type:
                spans[-1] = spans[-1]._replace(end=position + 1)
            elif role != "O":
                spans.append(Span(position, position + 1, type_))
            open_type = type_ if role in ("B", "I", BARE) else None
        return tuple(spans)
