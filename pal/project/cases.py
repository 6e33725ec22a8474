"""A labelled sentence with all its versions, and where they differ in any layer.

Offsets count the sentence's characters, less spaces, so versions compare however they are cut.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import NamedTuple

from msgspec.structs import replace

from pal.annotation.directions import Directions
from pal.annotation.facts import MENTION, Fact, Locate, facts_of
from pal.annotation.layers import ATTRIBUTE, NOTES, RELATION, of_mentions
from pal.annotation.moving import shifted
from pal.annotation.patching import patched, undisputed
from pal.annotation.records import Annotation, Mention, merged, without_loose_ends
from pal.project import ids
from pal.project.events import Judgement
from pal.project.labelled import ListedLabels
from pal.project.ledger import Ledger
from pal.project.opinions import as_opinion
from pal.project.people import numbered_name
from pal.project.recutting import annotation_on
from pal.text.placed import Extent, tokens_at
from pal.text.sentences import Span

Marks = tuple[Span, ...]
Spelling = Callable[[str], str]


@dataclass(frozen=True)
class Version:
    """One annotator's own annotation. A mention that crosses an end of the sentence is whole."""

    annotator: str
    annotation: Annotation
    types: frozenset[str]  # that were looked for
    prompted: bool
    keys: tuple[str, ...]  # of the opinions that it is made of; none if the files have it
    unread: tuple[Extent, ...] = ()  # if the annotator had only a part of the sentence
    locate: Locate = field(default=str, compare=False)  # for its relations into other sentences
    contested: frozenset[str] = frozenset()  # types and layers: compared, though partly unchecked
    number: int = field(default=0, compare=False)  # of the event that wrote it

    @property
    def compared(self) -> Annotation:
        """The version's annotation, as if it were checked for the contested layers."""
        more = {name for name in self.contested if name.startswith((ATTRIBUTE, RELATION))}
        said = self.annotation
        return replace(said, layers=said.layers | more) if more else said


class Vote(NamedTuple):
    """A version as it would stand in the corpus. Where it has not looked, it agrees with that."""

    annotator: str
    annotation: Annotation
    facts: frozenset[Fact]
    marks: Marks
    types: frozenset[str]


@dataclass(frozen=True)
class Case:
    judgement: Judgement  # as the files have it
    filed: Version  # the same, whether it is its author's own version or a correction
    versions: list[Version]
    people: Mapping[str, str | None]  # behind each version's name, if that is known
    far_end: Callable[[str], str] = field(default=str, compare=False)  # as `Fact.in_words` takes it

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for version in self.versions for key in version.keys)

    @cached_property
    def independent(self) -> dict[str, Version]:
        """The latest version by each of those who are known to be different people."""
        latest: dict[str, Version] = {}
        for version in self.versions:
            person = self.people[version.annotator]
            if person is not None and version.number > latest.setdefault(person, version).number:
                latest[person] = version
        return latest

    @property
    def is_doubled(self) -> bool:
        return len(self.independent) > 1

    @cached_property
    def _rivals(self) -> list[Version]:
        """The other versions that nobody has overruled, unless they are the very same."""
        settled, filed = set(self.judgement.settles), self.filed.annotation
        return [
            v for v in self.versions if not settled.issuperset(v.keys) and v.annotation != filed
        ]

    @cached_property
    def _compared(self) -> Annotation:
        return reduce(patched, (rival.compared for rival in self._rivals), self.filed.compared)

    @cached_property
    def _base(self) -> Annotation:
        return self._as_checked(self._compared)

    def _as_checked(self, annotation: Annotation) -> Annotation:
        """Return it less the contested layers that nobody has checked in full."""
        checked = (version.annotation.layers for version in (self.filed, *self.versions))
        unchecked = annotation.layers.difference(*checked)
        return (
            replace(annotation, layers=annotation.layers - unchecked) if unchecked else annotation
        )

    @cached_property
    def settled(self) -> Annotation:
        """The files' annotation, with the layers that only others have looked at.

        If all versions agree, it has everyone's notes too.
        """
        annotation = self._base
        for rival in () if self.is_open else self._rivals:
            unnoted = replace(annotation, layers=annotation.layers - {NOTES})
            annotation = replace(patched(unnoted, rival.annotation), layers=annotation.layers)
        return annotation

    @cached_property
    def votes(self) -> list[Vote]:
        """The files' vote comes first. Those who have overruled nobody each have one."""
        filed, base, settled = self.filed, self._base, set(self.judgement.settles)
        first = Vote(
            filed.annotator, base, frozenset(facts_of(base, filed.locate)), base.chunks, filed.types
        )
        open_ = (version for version in self.versions if not settled.issuperset(version.keys))
        return [first, *(self._vote(version, first) for version in open_)]

    def _vote(self, version: Version, first: Vote) -> Vote:
        said, base = version.compared, self._compared
        types = (first.types | self.filed.contested) & (version.types | version.contested)
        judged = [mention for mention in said.mentions if mention.type in types]
        chunks = [run for mention in judged if not mention.is_inner for run in mention.runs]
        unjudged = [
            replace(mention, unchecked=of_mentions(base.layers))
            for mention in base.mentions
            if mention.type not in types or _touches(mention.extent, version.unread)
            if mention.is_inner or not any(_touches(run, chunks) for run in mention.runs)
        ]
        known = {mention.place for mention in unjudged}
        more = [m for m in said.mentions if m.type not in types and m.place not in known]

        def completed(mentions: Iterable[Mention], gone: Iterable[str] = ()) -> Annotation:
            relations = without_loose_ends(said.relations, set(gone))
            whole = Annotation(tuple(mentions), relations, said.layers)
            return self._as_checked(patched(whole.less_loose_ends(said), base))

        more_ids = Annotation(tuple(more)).by_id()  # which an unjudged one that overlaps may have
        annotation = completed([*judged, *unjudged], more_ids)
        facts = frozenset(facts_of(annotation, version.locate))
        is_alike = all(fact.layer != MENTION for fact in facts ^ first.facts)
        marks = first.marks if is_alike else annotation.chunks
        # Types that only this version has looked for are in no dispute, but win with it.
        if more:
            annotation = completed([*judged, *(m for m in unjudged if m.id not in more_ids), *more])
        return Vote(version.annotator, annotation, facts, marks, first.types | version.types)

    @cached_property
    def is_open(self) -> bool:
        return bool(self._rivals and self.differing)

    @cached_property
    def differing(self) -> frozenset[Fact]:
        """The facts that some votes have and others lack."""
        each = [vote.facts for vote in self.votes]
        return frozenset.union(*each) - frozenset.intersection(*each)

    @property
    def alternatives(self) -> list[Vote]:
        """The first vote for each way of annotating the sentence."""
        return list({vote.facts: vote for vote in reversed(self.votes)}.values())[::-1]

    def in_words(self, vote: Vote, place: Extent | None = None) -> list[str]:
        """Return what a vote has that others lack, and that its chunks do not show."""
        facts = (fact for fact in vote.facts if fact in self.differing and not fact.is_flat)
        there = (fact for fact in facts if not place or _touches(fact.extent, [place]))
        return sorted(fact.in_words(self.judgement.tokens, self.far_end) for fact in there)

    @property
    def had_differences(self) -> bool:
        """Whether the annotators' own versions differ, even if that has been settled."""
        unsettled = replace(self.judgement, settles=())
        return Case(unsettled, self.versions[0], self.versions, self.people).is_open

    def rivals_keys(self) -> list[str]:
        """Return the keys of the opinions that dispute what the files have."""
        names = {vote.annotator for vote in self.votes[1:] if vote.facts != self.votes[0].facts}
        return [
            key for version in self._rivals if version.annotator in names for key in version.keys
        ]

    @cached_property
    def undisputed(self) -> Annotation:
        """What a new tagging by an adjudicator inherits."""
        return reduce(undisputed, (vote.annotation for vote in self.votes))

    @cached_property
    def shared(self) -> Annotation:
        """The mentions that all versions have, with the details that they agree on."""
        facts = self.votes[0].facts - self.differing
        places = {fact.subject for fact in facts if fact.layer == MENTION}
        mentions = tuple(mention for mention in self.undisputed.mentions if mention.place in places)
        return replace(self.undisputed, mentions=mentions).less_loose_ends(self.undisputed)

    @cached_property
    def shared_marks(self) -> Marks:
        return tuple(
            mark for mark in self.votes[0].marks if all(mark in v.marks for v in self.votes)
        )

    @cached_property
    def differences(self) -> list[Extent]:
        return merged((fact.extent for fact in self.differing), touching=False)

    def tokens_of(self, extents: Iterable[Extent]) -> tuple[Extent, ...]:
        offsets = self.judgement.offsets()
        return tuple(merged((tokens_at(offsets, extent) for extent in extents), touching=False))

    @property
    def disputed_tokens(self) -> tuple[Extent, ...]:
        """The runs of tokens whose chunks are in dispute."""
        marks = {mark for vote in self.votes for mark in vote.marks}.difference(self.shared_marks)
        return self.tokens_of(mark[:2] for mark in marks)

    @cached_property
    def majority(self) -> Annotation | None:
        """The annotation that has, in each place of difference, what more than half have there.

        Nobody counts twice, or counts for what another version of theirs lacks. To join sentences
        is left to a person.
        """
        if self.judgement.settles:  # a correction is not one vote among others
            return None
        unasked = (v.contested - v.types - v.annotation.layers for v in self.versions)
        if any(names & (self.filed.types | self._base.layers) for names in unasked):
            return None  # some would vote on a part of a merged type that they never looked for
        winners, voters = [], [self.people[vote.annotator] for vote in self.votes]
        for stretch in self.differences:
            there = [
                frozenset(f for f in vote.facts if _is_in(f.extent, stretch)) for vote in self.votes
            ]
            ((facts, _),) = Counter(there).most_common(1)
            against = [voter for voter, said in zip(voters, there, strict=True) if said != facts]
            if len(set(voters) - {None, *against}) <= len(against):
                return None
            winners.append((stretch, self.votes[there.index(facts)].annotation))

        def source_of(extent: Extent) -> Annotation:
            return next((won for stretch, won in winners if _is_in(extent, stretch)), self._base)

        mentions, relations = [], []
        for source in {id(a): a for a in (self._base, *(won for _, won in winners))}.values():
            mentions += [m for m in source.mentions if source_of(m.extent) is source]
            items = source.by_id()
            for relation in source.relations:
                ends = tuple(m for m in map(items.get, relation.ends) if isinstance(m, Mention))
                relations += [relation] * (source_of(Fact("", "", ends=ends).extent) is source)
        result = Annotation(tuple(mentions), tuple(relations), self._base.layers)
        width = self.judgement.offsets()[-1]
        return result if all(_is_in(m.extent, (0, width)) for m in mentions) else None


def case_of(judgement: Judgement, ledger: Ledger, listed: ListedLabels) -> Case:
    spelling, directions = listed.spelt, Directions(listed.undirected)
    first_ids: dict[Hashable, str] = {}  # so that all versions call an end elsewhere the same
    places: dict[str, Hashable] = {}
    contested = ledger.renamings.contests.on(judgement)

    def version(parts: Sequence[Judgement]) -> Version:
        annotation = respelt(annotation_on(judgement, parts, clip=False), spelling)
        locate = partial(_locate, ledger, parts[0].annotator)
        if ends := annotation.outside_ends:
            annotation = annotation.pointing(
                {end: first_ids.setdefault(locate(end), end) for end in ends}
            )
            places.update({id_: place for place, id_ in first_ids.items()})
        return Version(
            parts[0].annotator,
            directions.aligned(annotation),
            frozenset.intersection(*(frozenset(map(spelling, part.types)) for part in parts)),
            any(part.prompted for part in parts),
            tuple(part.key for part in parts if part.key),
            _unread(judgement, parts),
            lambda id_: places.get(id_, id_),
            frozenset(name for name, blind in contested.items() if parts[0].annotator not in blind),
            _number_of(parts[0], ledger),
        )

    by_name: dict[str, list[Judgement]] = defaultdict(list)
    if not judgement.settles:
        by_name[judgement.annotator].append(judgement)
    for opinion in (*ledger.opinions.on(judgement.id), *rival_labels(judgement, ledger)):
        parts = by_name[opinion.annotator]
        if not any(opinion.id == part.id or ids.overlap(opinion.id, part.id) for part in parts):
            parts.append(opinion)
    filed = version([judgement])
    versions = [filed if parts == [judgement] else version(parts) for parts in by_name.values()]
    people = ledger.people.behind([parts[0] for parts in by_name.values()])
    return Case(judgement, filed, versions, people, ledger.far_end)


def _number_of(version: Judgement, ledger: Ledger) -> int:
    if version.key:
        return ledger.opinions.numbers.get(version.version_key, 0)
    return writer.number if (writer := ledger.writers.get(version.slot)) else 0


def respelt(annotation: Annotation, spelling: Spelling) -> Annotation:
    if all(spelling(mention.type) == mention.type for mention in annotation.mentions):
        return annotation
    mentions = (replace(mention, type=spelling(mention.type)) for mention in annotation.mentions)
    return replace(annotation, mentions=tuple(mentions))


def _locate(ledger: Ledger, annotator: str, id_: str) -> Hashable:
    """Return where an id from another sentence stands, by preference in the annotator's version."""
    homes = ledger.mention_index.homes(id_)
    versions = [j for home in homes for j in (*ledger.labels(home), *ledger.opinions.on(home))]
    for version in sorted(
        versions, key=lambda j: (j.annotator != annotator or bool(j.settles), j.id)
    ):
        item = version.annotation.by_id().get(id_)
        if isinstance(item, Mention) and not item.is_rest:
            start = 0 if ids.is_bare(version.id) else ids.stretch(version.id)[0]
            (placed,) = shifted(Annotation((item,)), start).mentions
            return ids.text_of(version.id), item.type.casefold(), placed.runs
        if item and not isinstance(item, Mention):
            return version.id, item.type
    return id_


def rival_labels(judgement: Judgement, ledger: Ledger) -> list[Judgement]:
    """Return as opinions a sentence's other judgements in the files, which a merge brings."""
    if len(ledger.labels(judgement.id)) < 2:
        return []
    rivals, names = [], {judgement.annotator}
    for label in ledger.labels(judgement.id):
        if label.slot != judgement.slot:
            names.add(name := numbered_name(label.annotator, names))
            rivals.append(as_opinion(replace(label, annotator=name)))
    return rivals


def _unread(sentence: Judgement, parts: Collection[Judgement]) -> tuple[Extent, ...]:
    if any(part.id == sentence.id for part in parts):
        return ()
    (first, last), gaps = ids.stretch(sentence.id), []
    free = first
    for start, end in (*sorted(ids.stretch(part.id) for part in parts), (last, last)):
        if free < min(start, last):
            gaps.append((free - first, start - first))
        free = max(free, end)
    return tuple(gaps)


def _touches(extent: Extent, others: Iterable[Extent]) -> bool:
    return any(extent[0] < end and start < extent[1] for start, end in others)


def _is_in(extent: Extent, stretch: Extent) -> bool:
    return stretch[0] <= extent[0] and extent[1] <= stretch[1]
