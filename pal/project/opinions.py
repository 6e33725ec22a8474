"""The annotators' own versions that the column files do not hold."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from pal.annotation.facts import facts_of
from pal.annotation.layers import Usage, of_mentions
from pal.annotation.patching import patched
from pal.annotation.records import Annotation
from pal.project import ids
from pal.project.events import Event, Judgement, OnPage, Slot, VersionKey
from pal.project.people import OTHER_CLONE
from pal.project.recutting import annotation_on

# What a correction settles if another clone has decided otherwise: it is no opinion's key.
NOTHING = ("contested",)


def as_opinion(judgement: Judgement) -> Judgement:
    """Return a judgement as an opinion. Its key follows from what it says, in any clone."""
    marks = [tuple(mark) for mark in judgement.chunks]
    key = ids.key_of(
        ascii((judgement.id, judgement.annotator, marks)) + details_key(judgement.annotation)
    )
    return replace(judgement, key=key, settles=())


def details_key(annotation: Annotation) -> str:
    """Return a digest of what it says besides its chunks, whatever the types are called."""
    facts = () if annotation.is_flat else facts_of(annotation, with_notes=True)
    said = sorted(
        ascii((f.layer, [m.runs for m in f.about], f.value)) for f in facts if not f.is_flat
    )
    return ids.key_of("".join(said)) if said else ""


def statement(said: Annotation | Judgement) -> Hashable:
    """Return what is the same in two annotations of a sentence that say the same."""
    annotation = said.annotation if isinstance(said, Judgement) else said
    return annotation.chunks, details_key(annotation)


def say_the_same(new: Judgement, old: Judgement) -> bool:
    """Whether two judgements of one text say the same, however it is cut."""
    return statement(annotation_on(new, [old], clip=False)) == statement(new)


def looked_for(labels: Sequence[Judgement]) -> tuple[str, ...]:
    """Return the types that all of the labels were checked for."""
    return tuple(
        t for first in labels[:1] for t in first.types if all(t in j.types for j in labels)
    )


def after_clash(
    old: Judgement, new: Judgement, base: Judgement | None
) -> tuple[Judgement, tuple[Judgement, ...]]:
    """Return a judgement that was made without knowing of the old, and the opinion to keep.

    The new one revises `base`. No merge of the files shows details, so those are merged here.
    """
    is_version = not old.settles and (old.annotator != new.annotator or bool(new.settles))
    is_contested = old.sentence != new.sentence
    has_details = [_has_new_details(j, base) for j in (old, new)]
    if base and any(has_details):
        is_contested = is_contested and base.sentence not in (old.sentence, new.sentence)
        chunks = old if new.sentence == base.sentence else new
        details = new if has_details[1] else old
        if (chunks, details) != (new, new):
            flat = Annotation.of_chunks(chunks.chunks)
            new = new.with_only(chunks.sentence).saying(patched(flat, details.annotation))
    theirs = patched(Annotation.of_chunks(new.chunks), old.annotation)
    if all(has_details) and _findings(theirs) != _findings(new.annotation):
        is_contested = True
        if not is_version or old.annotator == new.annotator:
            old = replace(old, annotator=f"{old.annotator} {OTHER_CLONE}".lstrip())
            is_version = True
    if new.settles and is_contested:
        new = replace(new, settles=NOTHING)
    return new, (as_opinion(old),) * is_version


def _has_new_details(label: Judgement, base: Judgement | None) -> bool:
    """Whether it says more than its chunks would have inherited."""
    chunks = Annotation.of_chunks(label.chunks)
    inherited = patched(chunks, base.annotation) if base else chunks
    return _findings(label.annotation) != _findings(inherited)


def _findings(annotation: Annotation) -> Hashable:
    """Return its details, and where someone has looked for some: to find none is an answer too."""
    layers = set(of_mentions(annotation.layers))
    looked = ((m.runs, layer) for m in annotation.mentions for layer in layers - set(m.unchecked))
    return details_key(annotation), frozenset(looked)


class Opinions:
    """A version that a label overrules counts no longer than that label does."""

    def __init__(
        self, labelled: Mapping[str, Sequence[str]], standing: Mapping[Slot, Judgement]
    ) -> None:
        self._labelled, self._standing = labelled, standing
        self._lapsed: dict[VersionKey, list[str]] = {}  # the sentences where such a label has gone
        self._by_id: dict[str, dict[str, Judgement]] = {}
        self._places = ids.Places()
        self.numbers: dict[VersionKey, int] = {}  # of the events that made them

    def __bool__(self) -> bool:
        return bool(self._by_id)

    def __iter__(self) -> Iterator[Judgement]:
        return (opinion for by_name in self._by_id.values() for opinion in by_name.values())

    def get(self, version_key: VersionKey) -> Judgement | None:
        opinion = self._by_id.get(version_key[0], {}).get(version_key[1])
        return opinion if opinion and self._counts(opinion, opinion.id) else None

    def on(self, id_: str) -> list[Judgement]:
        """Return the opinions of a sentence, and then those of any other cut of its text."""
        if not self._by_id:
            return []
        near = (n for n in self._places.overlapping(id_) if n != id_ and n not in self._labelled)
        opinions = (j for place in (id_, *near) for j in self._by_id.get(place, {}).values())
        return [opinion for opinion in opinions if self._counts(opinion, id_)]

    def _counts(self, opinion: Judgement, id_: str) -> bool:
        gone = self._lapsed.get(opinion.version_key)
        if not gone or not ids.Places(gone).overlapping(id_):
            return True
        labels = (self._standing[id_, file] for file in self._labelled.get(id_, ()))
        return any(opinion.key in label.settles for label in labels)  # it is put back

    def lapse(self, labels: Iterable[Judgement], unlabelled: Iterable[str]) -> None:
        """Take note of withdrawn labels, and of the sentences that they have left with none."""
        settled = {key for label in labels for key in label.settles}
        for id_ in unlabelled if settled else ():
            for opinion in self.on(id_):
                if opinion.key in settled:
                    self._lapsed.setdefault(opinion.version_key, []).append(id_)

    def apply(self, event: Event) -> None:
        for id_, annotator in event.retracted:
            if (by_name := self._by_id.get(id_)) and by_name.pop(annotator, None) and not by_name:
                del self._by_id[id_]
        for opinion in event.opinions:
            self._by_id.setdefault(opinion.id, {})[opinion.annotator] = opinion
            self._places.add(opinion.id)
            self._lapsed.pop(opinion.version_key, None)
            is_new = event.sources or (
                isinstance(event, OnPage) and event.annotator == opinion.annotator
            )  # and not just a label that has left the files
            self.numbers[opinion.version_key] = event.number if is_new else 0

    def change_each(self, change: Callable[[Judgement], Judgement]) -> None:
        for by_name in self._by_id.values():
            by_name.update({name: change(opinion) for name, opinion in by_name.items()})


def redrafted(new: Judgement, old: Annotation) -> Judgement | None:
    """Return a file's marks in an unchecked sentence as a draft, unless it had just those.

    Its mentions keep their earlier ids, which relations in other sentences may use.
    """
    said = new.as_drafted()
    old = replace(new, mentions=old.mentions, relations=old.relations).as_drafted()
    if not said.mentions or statement(said) == statement(old):
        return None
    said = patched(replace(said, layers=frozenset(Usage.of([said, old]).layers)), old)
    mentions = tuple(replace(mention, is_inner=True) for mention in said.mentions)
    return replace(new, source="draft", mentions=mentions, relations=said.relations, layers=())
