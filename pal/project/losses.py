"""Naming the details, relations and nested mentions that a change takes out of the corpus."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from pal.annotation.facts import MENTION, Fact, facts_of, phrase_of
from pal.annotation.records import Annotation, Mention
from pal.annotation.renaming import renamed_details, renamed_relations
from pal.errors import REMOVED, listed, quote
from pal.project.events import Judgement, Ref
from pal.project.ledger import Ledger
from pal.text.placed import Extent, phrase_at
from pal.text.sentences import Span

Loss = tuple[str, Extent, str]  # a sentence's id, a place in it, and what is lost in words


class Losses:
    """It is told what stood before a change and what stands after it, and compares them by id."""

    def __init__(self) -> None:
        self._before: list[tuple[Ref, Annotation, Annotation | None]] = []
        self._after: list[Judgement] = []
        self._surfaced: list[str] = []

    def before(self, sentence: Ref, annotation: Annotation) -> None:
        """Take note of what a sentence had. It is kept if any judgement has it afterwards."""
        if not annotation.is_flat:
            self._before.append((sentence, annotation, None))

    def revised(
        self, sentence: Ref, old: Annotation, new: Annotation, names: Mapping[str, str] = {}
    ) -> None:
        """Take note of a change within one version. What only gets new `names` is kept."""
        self._before.append((sentence, _renamed(old, names), new))

    def after(self, judgement: Judgement) -> None:
        if judgement.mentions:
            self._after.append(judgement)

    def surfaced(self, sentence: Ref, chunks: Iterable[Span]) -> None:
        """Take note of inner mentions that have become chunks."""
        self._surfaced += (
            f"{t} {quote(phrase_at(sentence.tokens, (a, b)))}" for a, b, t in sorted(chunks)
        )

    def notes(self, ledger: Ledger) -> list[str]:
        """Put the losses in words. The ledger must have the change by now."""
        notes = []
        # Several versions of a sentence may lose one fact, and several sentences the same words.
        counts = Counter(words for _, _, words in dict.fromkeys(self._removed(ledger)))
        if removed := [words + f" ({n:,} times)" * (n > 1) for words, n in counts.items()]:
            notes.append(f"{REMOVED}: {listed(removed)}.")
        if self._surfaced:
            notes.append(f"No longer inside another mention: {listed(self._surfaced)}.")
        return notes

    def _removed(self, ledger: Ledger) -> Iterator[Loss]:
        after = [judgement.annotation for judgement in self._after] if self._before else []
        every = (*(new for *_, new in self._before if new), *after)
        present = {id_: item.id for annotation in every for id_, item in annotation.by_id().items()}

        def identity(id_: str) -> str:
            return present.get(id_, id_)

        def facts(annotation: Annotation) -> list[Fact]:
            def identify(mention: Mention) -> Hashable:
                return identity(mention.id) or mention.place

            return facts_of(annotation, identity, identify, with_notes=True)

        in_any = {fact for annotation in after for fact in facts(annotation)}
        for sentence, annotation, successor in self._before:
            kept = in_any if successor is None else set(facts(successor))
            for fact in facts(annotation):
                if fact not in kept and not fact.is_flat:
                    yield sentence.id, fact.extent, fact.in_words(sentence.tokens, ledger.far_end)
                if fact not in kept and fact.layer == MENTION:
                    yield from _pointing_at(
                        fact.about[0], phrase_of(fact.about[0], sentence.tokens), ledger
                    )


def _renamed(annotation: Annotation, names: Mapping[str, str]) -> Annotation:
    """Return an annotation with the new names, but with nothing dropped or made one."""
    if not (names := {old: new for old, new in names.items() if new}):
        return annotation
    mentions = (
        replace(m, details=renamed_details(replace(m.details, attributes=one), names))
        for m in annotation.mentions
        for one in (m.details.attributes[n : n + 1] for n in range(len(m.details.attributes) or 1))
    )
    return Annotation(tuple(mentions), renamed_relations(annotation.relations, names))


def _pointing_at(mention: Mention, phrase: str, ledger: Ledger) -> Iterator[Loss]:
    """Yield the relations of other sentences that have lost this mention as an end."""
    for id_ in filter(None, (mention.id, *mention.aliases)):
        for label in (
            label for home in ledger.mention_index.pointers(id_) for label in ledger.labels(home)
        ):
            pointing = tuple(relation for relation in label.relations if id_ in relation.ends)
            for fact in facts_of(Annotation(label.mentions, pointing)):
                if None in fact.ends:
                    yield label.id, fact.extent, fact.in_words(label.tokens, lambda _: phrase)
