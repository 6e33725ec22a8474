"""Knowing a file that has been imported when it comes again."""

from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256

from pal.annotation.records import Annotation
from pal.project.contents import Contents
from pal.project.events import Imported, Part
from pal.project.opinions import details_key
from pal.project.store import records
from pal.text.sentences import Sentence
from pal.workflow.corrections.marks import Correction


def text_digest(correction: Correction) -> str:
    return _of_sentences(Sentence(sentence.tokens) for sentence in correction.sentences)


def digest(correction: Correction) -> str:
    return _of_annotated(correction.sentences, [item.annotation for item in correction.items])


def _of_sentences(sentences: Iterable[Sentence]) -> str:
    rows = sorted((sentence.tokens, list(map(tuple, sentence.spans))) for sentence in sentences)
    return sha256(ascii(rows).encode()).hexdigest()


def _of_annotated(sentences: Sequence[Sentence], annotations: Sequence[Annotation]) -> str:
    """Return a digest. With no details it is that of the sentences alone, as in format 1."""
    flat = _of_sentences(sentences)
    details = sorted(filter(None, map(details_key, annotations)))
    inner = sorted(m.type for annotation in annotations for m in annotation.mentions if m.is_inner)
    return sha256(records.encode([flat, details, inner])).hexdigest() if details else flat


class PastImports:
    def __init__(self, contents: Contents) -> None:
        self._project, self._renamings = contents.project, contents.ledger.renamings
        imports = contents.ledger.in_force(Imported)
        self._events = {part.name: event for event in imports for part in event.parts}
        self._digest_of_file = cache(records.digest_of)

    def has_brought(self, part: Part, correction: Correction) -> bool:
        """Whether a correction says just what that part of an import did."""
        if part.digest == (new := digest(correction)):
            return True
        # That digest is of the types as they were then, and in format 2 of other records.
        event = self._events[part.name]
        if not (self._renamings or event.old_layers) or part.text_digest != text_digest(correction):
            return False
        as_read = event.sources.get(self._project.relative(correction.source))
        if event.format > 1 and as_read and as_read == self._digest_of_file(correction.source):
            return True
        made = (j for j in (*event.judgements, *event.opinions) if j.file == part.target)
        labels = [self._renamings.as_today(label, event) for label in made]
        return new == _of_annotated([j.sentence for j in labels], [j.annotation for j in labels])
