"""Finding the labels that a second version of some sentences is a version of."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Judgement, VersionKey
from pal.text.sentences import Tokens


class Holders:
    """The project's labels, and those that an import has made so far."""

    def __init__(self, contents: Contents) -> None:
        self._by_id: dict[str, Judgement] = {}
        self._by_text: dict[str, dict[str, Judgement]] = defaultdict(dict)
        self._covered: dict[str, bytearray] = defaultdict(bytearray)  # each text's characters
        self.add(label for label in contents.ledger.standing.values() if label.file)

    def add(self, judgements: Iterable[Judgement]) -> None:
        for label in judgements:
            self._by_id[label.id] = label
            if not ids.is_bare(label.id):
                self._by_text[ids.stem(label.id)][label.id] = label
                (start, end), covered = ids.stretch(label.id), self._covered[ids.stem(label.id)]
                covered.extend(bytes(max(end - len(covered), 0)))
                covered[start:end] = b"\1" * (end - start)

    def of(self, id_: str) -> list[Judgement]:
        """Return the sentence's label, or those of another cut of its text."""
        if id_ in self._by_id:
            return [self._by_id[id_]]
        if ids.is_bare(id_) or self._covered[ids.stem(id_)].find(1, *ids.stretch(id_)) < 0:
            return []
        return [
            label for label in self._by_text[ids.stem(id_)].values() if ids.overlap(label.id, id_)
        ]

    def with_texts(
        self, sentences: Sequence[Tokens], annotator: str, known: Container[VersionKey]
    ) -> list[Judgement]:
        """Return the labels that have these sentences' text, if most of the sentences have one.

        Labels that the annotator has a version of are left out. A few that match are stock phrases
        in a new text. Of a repeated sentence, the copies come first that stand among most of the
        others.
        """
        texts = set(map(ids.characters, sentences))
        labels = self._by_id.values() if texts else ()
        free = (j for j in labels if j.annotator != annotator and (j.id, annotator) not in known)
        matching = [(text, j) for j in free if (text := ids.characters(j.tokens)) in texts]
        if 2 * len({text for text, _ in matching}) <= len(texts):
            return []
        shared = Counter(place for _, place in {(text, _place(j)) for text, j in matching})
        return sorted((j for _, j in matching), key=lambda j: -shared[_place(j)])


def _place(label: Judgement) -> str:
    """Return a label's document, or else its file."""
    return label.file if ids.is_bare(label.id) else ids.stem(label.id)
