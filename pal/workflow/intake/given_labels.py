"""The annotations that come with added documents."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

from msgspec.structs import replace

from pal.annotation.coverage import Coverage
from pal.annotation.facts import Fact, facts_of
from pal.annotation.layers import Usage
from pal.annotation.patching import patched
from pal.annotation.records import Annotation, whole
from pal.errors import counted, listed
from pal.formats import inputs
from pal.project import events, ids
from pal.project.annotators import as_known
from pal.project.contents import Contents
from pal.project.documents import laid_end_to_end
from pal.project.events import Hold, Judgement, Ref, Slot
from pal.project.index import Head
from pal.project.opinions import as_opinion, redrafted
from pal.project.recutting import annotation_on
from pal.project.store import records
from pal.text.sentences import from_text
from pal.workflow.intake.reading import Intake


class GivenLabels:
    """Turns the annotations that come with documents into an event."""

    def __init__(self, contents: Contents, stem: str, intake: Intake, annotator: str) -> None:
        self.project = project = contents.project
        self._ledger, self._annotator, annotated = contents.ledger, annotator, intake.annotated
        users = sorted({given.source.annotator for given in annotated} - {""})
        texts = {head.key for head in intake.documents.index.heads} if users else set()
        self._names = {
            user: annotator or as_known(self._ledger.name_of(user, texts), self._ledger.annotators)
            for user in users
        }
        # One user's number does not show that it is anyone but who was here before.
        self._is_team = len(set(self._names.values())) > 1
        self._first: dict[str, str] = {}  # who has labelled each text in this addition
        self._versions: dict[tuple[str, str], list[Judgement]] = defaultdict(
            list
        )  # by text and name
        for opinion in self._ledger.opinions if self._is_team else ():
            self._versions[ids.stem(opinion.id), opinion.annotator].append(opinion)
        self._labels: dict[str, dict[Slot, Judgement]] = defaultdict(dict)  # by text
        for label in self._ledger.standing.values() if annotated else ():
            if label.file and not ids.is_bare(label.id):
                self._labels[ids.stem(label.id)][label.slot] = label
        self._types: dict[Path, set[str]] = defaultdict(set)
        for given in annotated:  # a folder, like a file, was annotated for the types it has
            self._types[given.source.path.parent].update(given.types)
        files = [(given.source.collection, given.layers) for given in annotated]
        self._coverage = Coverage(
            files, intake.checked_for, contents.view.usage.layers if files else ()
        )
        self._learnt = project.settings.learnt_layers
        self.training_file = project.relative(project.column_file(project.labelled_dir, stem))
        self.test_file = project.relative(project.column_file(project.evaluation_dir, stem))
        self.new: dict[Slot, Judgement] = {}
        self.holds: dict[Hold, None] = {}
        self._completed: dict[Slot, Judgement] = {}  # labels that have gained a layer
        self._opinions: list[Judgement] = []
        self._drafts: list[Judgement] = []
        self._sources: dict[Path, None] = {}
        self._clashing: list[str] = []

    def _name(self, given: inputs.Prepared) -> str:
        return self._names.get(given.source.annotator, self._annotator)

    def _judgements(self, given: inputs.Prepared, refs: Sequence[Ref]) -> list[Judgement]:
        source, judgements = given.source, []
        types = tuple(
            dict.fromkeys([*self.project.settings.types, *sorted(self._types[source.path.parent])])
        )
        for number in sorted(given.checked):
            ref, file = refs[number], self.test_file if number in given.test else self.training_file
            unknown, spans = given.unknown.get(number), given.spans.get(number, ())
            checked_for = tuple(t for t in types if t not in unknown) if unknown else types
            judgement = Judgement(
                ref.id, ref.tokens, (), file, spans, checked_for, "file", self._name(given)
            )
            layers = self._coverage.of(source.collection, given.unknown_layers.get(number, ()))
            if layers or number in given.annotations:
                annotation = given.annotations.get(number, Annotation())
                judgement = judgement.saying(self._coverage.applied(annotation, layers))
            judgements.append(judgement)
        return judgements

    def differs(self, given: inputs.Prepared, head: Head) -> bool:
        """Whether a new document says anything else than the labels that its text has already."""
        name = self._name(given)
        if not self._labels[head.key] or self._is_second(name, head.key):
            return False
        refs = laid_end_to_end(head.key, from_text(given.tokens))
        ours, theirs = _where_both_have_read(
            self._judgements(given, refs), self._labels[head.key].values()
        )
        return _facts(ours) != _facts(theirs)

    def take(self, given: inputs.Prepared, head: Head) -> bool:
        """Take the checked sentences that overlap nothing labelled, and say if anything was new.

        Where the file has several annotators' versions of a text, the later ones become opinions.
        """
        name, labels = self._name(given), self._labels[head.key]
        refs, places = (
            laid_end_to_end(head.key, from_text(given.tokens)),
            ids.Places(i for i, _ in labels),
        )
        new, again = list[Judgement](), list[Judgement]()
        for judgement in self._judgements(given, refs):
            (again if labels and places.overlapping(judgement.id) else new).append(judgement)
        marked = (
            Judgement(refs[number].id, refs[number].tokens, annotator=name).saying(annotation)
            for number, annotation in given.annotations.items()
            if number not in given.checked and not places.overlapping(refs[number].id)
        )
        drafts = list(filter(None, (redrafted(j, self._drafted(j)) for j in marked)))
        versions = self._versions[head.key, name]
        if is_version := bool(again and not versions and self._is_second(name, head.key)):
            versions += map(as_opinion, again)
            self._opinions += versions
        elif again:
            ours, theirs = _where_both_have_read(again, versions or labels.values())
            if ours.chunks != theirs.chunks or set(facts_of(patched(ours, theirs))) != set(
                facts_of(patched(theirs, ours))
            ):
                self._clashing.append(head.name)
            elif not versions:
                is_version = self._complete(labels, again, [*new, *drafts])
        self._drafts += drafts
        if new:
            self._first.setdefault(head.key, name)
        if len(apart := given.test | given.held_out) < len(refs):
            self.holds |= {Hold(head.key, ids.stretch(refs[n].id)): None for n in sorted(apart)}
        for table in (labels, self.new):
            table.update((judgement.slot, judgement) for judgement in new)
        if is_news := bool(new or drafts or is_version):
            self._sources[given.source.path] = None
        return is_news

    def _is_second(self, name: str, key: str) -> bool:
        """Whether a text's labels are under another name, so that this is a further version."""
        authors = {label.annotator for label in self._labels[key].values()}
        is_others = self._is_team and name not in authors
        return is_others or self._first.get(key, name) != name

    def _drafted(self, ref: Ref) -> Annotation:
        earlier = self._ledger.drafts.get(ref.id)
        return earlier.annotation if earlier else Annotation()

    def _complete(
        self, labels: dict[Slot, Judgement], given: list[Judgement], new: list[Judgement]
    ) -> bool:
        """Give labels the layers that only a file which agrees with them has. Say if any had.

        They also gain its relations to and from the `new` sentences.
        """
        by_id, before = {judgement.id: judgement for judgement in given}, dict(labels)
        places, fresh = (
            ids.Places(by_id),
            {item.id for j in new if j.mentions for item in j.annotation.by_id().values()},
        )
        wanted = {
            end
            for judgement in new
            if judgement.relations
            for end in judgement.annotation.outside_ends
        }
        for slot, label in before.items():
            parts = [by_id[id_] for id_ in places.overlapping(label.id)]
            if all(part.is_flat for part in parts):
                continue
            old, said = label.annotation, annotation_on(label, parts)
            reaching = (
                relation for relation in said.relations if not fresh.isdisjoint(relation.ends)
            )
            more = patched(replace(old, relations=(*old.relations, *reaching)), said)
            if (
                more.layers != old.layers
                or _facts(more) != _facts(old)
                or wanted & said.by_id().keys()
            ):
                labels[slot] = label.saying(more)
                (self.new if slot in self.new else self._completed)[slot] = labels[slot]
        return labels != before

    def event(self) -> events.Added:
        relative = self.project.relative
        return events.Added(
            judgements=(*self.new.values(), *self._completed.values()),
            opinions=tuple(self._opinions),
            drafts=tuple(self._drafts),
            holds=tuple(self.holds),
            aliases={user: name for user, name in self._names.items() if user != name},
            claimants=tuple(self._names.values()) if self._is_team else (),
            sources={relative(path): records.digest_of(path) or "" for path in self._sources},
        )

    def report(self) -> None:
        notes, labels = (
            self.project.notes,
            (*self.new.values(), *self._completed.values(), *self._opinions),
        )
        usage = Usage.of(labels)
        notes += usage.in_words(self._learnt) + self._coverage.notes(
            label.layers for label in labels
        )
        if count := sum(len(draft.mentions) for draft in self._drafts):
            notes.append(
                f"Kept for export, although their text is unread: {counted(count, 'mention')}."
            )
        if self._opinions:
            notes.append(
                f"Kept beside another's version: {counted(len(self._opinions), 'sentence')}. "
                "What they dispute is not checked until it is settled. See: pal agreement"
            )
        if self._clashing:
            notes.append(
                f"Some labels of {listed(self._clashing)} are left out: the project has that text "
                "labelled differently, and keeps its own. For a second annotator's version, use: "
                "pal import --annotator NAME"
            )


def _where_both_have_read(
    one: Iterable[Judgement], other: Iterable[Judgement]
) -> tuple[Annotation, Annotation]:
    """Return two versions of a text as annotations of all of it, where both have sentences."""
    sides = [sorted(side, key=lambda judgement: ids.stretch(judgement.id)) for side in (one, other)]
    text = Ref(ids.in_text(ids.stem(sides[1][0].id), 0, 1 << 31), ())
    annotations = []
    for side, opposite in (sides, sides[::-1]):
        places = ids.Places(judgement.id for judgement in opposite)
        said = annotation_on(text, [j for j in side if places.overlapping(j.id)])
        is_read = (
            places.overlapping(ids.in_text(ids.stem(text.id), m.extent[0], m.extent[0] + 1))
            for m in said.mentions
        )
        mentions = tuple(compress(said.mentions, is_read))
        annotations.append(
            Annotation(mentions, whole(said.relations, Annotation(mentions).by_id()), said.layers)
        )
    return annotations[0], annotations[1]


def _facts(annotation: Annotation) -> Counter[Fact]:
    return Counter(facts_of(annotation, with_notes=True))
