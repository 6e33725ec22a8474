"""The one view of the corpus: what is gold, test, held out, disputed, repeated or unread.

Training, exports, audits, counts and reports all ask here, so they cannot disagree.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import filterfalse
from typing import Literal, NamedTuple

from msgspec import structs

from pal.annotation.census import Census
from pal.annotation.layers import Usage
from pal.annotation.records import Annotation, Mention
from pal.annotation.schema import Schema, commonest_roles
from pal.errors import counted
from pal.project import ids
from pal.project.cases import Case, case_of, respelt, rival_labels
from pal.project.events import FROM_POOL, Judgement, Ref, Slot
from pal.project.folders import Project
from pal.project.labelled import Labelled, ListedLabels
from pal.project.labelled_files import LabelledFile
from pal.project.pool import Pool
from pal.project.recutting import annotation_on
from pal.text.forms import in_all_forms
from pal.text.sentences import Sentence, Span, Tokens

# Only "checked" is training data. "held_out" is not in the test set either: it is a copy of a test
# sentence, or comes from a test document.
Split = Literal["checked", "test", "held_out"]


class Row(NamedTuple):
    """A labelled sentence."""

    label: Judgement
    split: Split
    labelled_file: LabelledFile
    number: int  # in its file


class CorpusView:
    def __init__(
        self, project: Project, labelled_files: Sequence[LabelledFile], pool: Pool
    ) -> None:
        self.project, self._labelled_files, self.pool = project, labelled_files, pool
        self.register = pool.register
        self.ledger = pool.register.ledger
        self.library = pool.register.library
        self.listed = ListedLabels(project.settings)

    # Labelled sentences

    @cached_property
    def rows(self) -> dict[str, Row]:
        """The labelled sentences by their ids, in the order of the files."""
        rows, tested, held = {}, set(self.tested), self.register.held_ids
        for labelled_file, number, label in self._filed(self._labelled_files):
            is_apart = label.id in held or (tested and label.tokens in tested)
            split: Split = (
                "test" if labelled_file.is_test else "held_out" if is_apart else "checked"
            )
            rows[label.id] = Row(label, split, labelled_file, number)
        return rows

    def _filed(
        self, labelled_files: Sequence[LabelledFile]
    ) -> Iterator[tuple[LabelledFile, int, Judgement]]:
        standing, spare = self.ledger.standing, self.spare_slots
        for labelled_file in labelled_files:
            for number, slot in enumerate(labelled_file.slots):
                if slot not in spare:
                    yield labelled_file, number, standing[slot]

    @cached_property
    def spare_slots(self) -> set[Slot]:
        """The further copies of sentences that two clones have labelled. A test set's is kept."""
        twice = {id_ for id_, files in self.ledger.labelled.items() if len(files) > 1}
        copies = defaultdict(list)
        for labelled_file in self._labelled_files if twice else ():
            for slot in (slot for slot in labelled_file.slots if slot[0] in twice):
                rank = not labelled_file.is_test, not self.ledger.standing[slot].settles, slot
                copies[slot[0]].append(rank)
        return {slot for ranks in copies.values() for *_, slot in sorted(ranks)[1:]}

    @cached_property
    def tested(self) -> list[Tokens]:
        """The test set's sentences, annotated or not yet, in every Unicode form."""
        labels = (
            label for *_, label in self._filed([s for s in self._labelled_files if s.is_test])
        )
        return in_all_forms(ref.tokens for ref in (*labels, *self.ledger.waiting("evaluation")))

    def case(self, label: Judgement) -> Case:
        return case_of(label, self.ledger, self.listed)

    @cached_property
    def cases(self) -> dict[str, Case]:
        """The labelled sentences that have other versions, by id."""
        ledger = self.ledger
        return {
            id_: self.case(row.label)
            for id_, row in (self.rows.items() if ledger.opinions or self.spare_slots else ())
            if ledger.opinions.on(id_) or len(ledger.labels(id_)) > 1
        }

    @cached_property
    def disputes(self) -> dict[str, Case]:
        return {id_: case for id_, case in self.cases.items() if case.is_open}

    @cached_property
    def gold(self) -> list[Row]:
        """The rows that are in no dispute."""
        return [row for id_, row in self.rows.items() if id_ not in self.disputes]

    def annotation(self, label: Judgement) -> Annotation:
        """Return what the corpus has for a labelled sentence: in a dispute, what all agree on."""
        if case := self.cases.get(label.id):
            return case.shared if case.is_open else case.settled
        annotation = label.annotation
        if self.listed.types.issuperset(label.marked_types):
            return annotation
        return respelt(annotation, self.listed.spelt)

    def is_flat(self, label: Judgement) -> bool:
        """Whether the label's chunks and layers are all that the corpus has for its sentence."""
        return not label.mentions and label.id not in self.cases

    def version_by(self, annotator: str, label: Judgement) -> list[Judgement]:
        """Return one annotator's own judgements of a labelled sentence, however they are cut."""
        case, is_stated = self.cases.get(label.id), self.ledger.people.is_stated(annotator)
        if case and is_stated and annotator in case.independent:
            annotator = case.independent[annotator].annotator
        elif not case and annotator == self.ledger.people.as_stated(label.annotator):
            annotator = label.annotator
        if label.annotator == annotator and not label.settles:
            return [label]
        others = (*self.ledger.opinions.on(label.id), *rival_labels(label, self.ledger))
        return [opinion for opinion in others if opinion.annotator == annotator]

    @cached_property
    def _described(self) -> dict[int, Judgement]:
        return {id(label): label for label in self.ledger.standing.values() if label.mentions}

    @cached_property
    def _census_of_labels(self) -> Census:
        return Census.of(self._described.values())

    def census(self, labels: Iterable[Judgement]) -> Census:
        """Count what the corpus has for those of the labels that are not flat.

        It is quicker to correct the census of all labels than to take another.
        """
        unmet, cases, rest = dict(self._described), self.cases, []
        for label in labels:
            if (cases and label.id in cases) or (label.mentions and not unmet.pop(id(label), None)):
                rest.append(self.annotation(label))
        return self._census_of_labels.minus(Census.of(unmet.values())).plus(Census.of(rest))

    @cached_property
    def usage(self) -> Usage:
        """What the project's annotations use, and what its settings declare."""
        ledger = self.ledger
        drafts = map(Judgement.as_drafted, ledger.drafts.values())
        others = Census.of([*ledger.opinions, *drafts])
        usage = Usage.from_census(self._census_of_labels.plus(others))
        declared = self.project.settings.declared
        usage.layers.update(declared.layers)
        for attribute in declared.attributes:
            usage.attributes[attribute.name].update(attribute.values or [True])
        for relation in declared.relations:
            usage.roles[relation.name] = usage.roles[relation.name] or {relation.roles}
        return usage

    @cached_property
    def schema(self) -> Schema:
        """The layers that are learnt. Relations get the roles that the project's files use."""
        settings, labels = self.project.settings, self.ledger.standing.values()
        nested = settings.nested
        if nested is None:
            inner = (m for label in labels for m in label.mentions if m.is_inner and not m.is_part)
            nested = any(self.listed.listed(mention.type) for mention in inner)
        relations = tuple(
            structs.replace(relation, roles=commonest_roles(relation.name, labels))
            if len(roles := self.usage.roles[relation.name]) > 1
            else structs.replace(relation, roles=min(roles))
            for relation in settings.declared.relations
        )
        return structs.replace(settings.declared, nested=bool(nested), relations=relations)

    def coverage(self, said: Annotation | Judgement) -> frozenset[str]:
        """Return a sentence's layers, and those in which its mentions leave nothing to check."""
        layers, lacking = self._with_lacking(said.layers)
        if not lacking:
            return layers
        types = (
            said.marked_types if isinstance(said, Judgement) else [m.type for m in said.mentions]
        )
        return layers | lacking - self.schema.asked_in(map(self.listed.spelt, types))

    def lacking(self, label: Judgement) -> set[str]:
        """Return the layers of the schema that are still to be checked in a labelled sentence."""
        if label.id not in self.cases and not [m for m in label.mentions if m.unchecked]:
            absent = self._with_lacking(label.layers)[1]
            return set(absent - self.coverage(label)) if absent else set()
        said = self.annotation(label)
        unknown = set(self.schema.layers) - self.coverage(said)
        patchy = set().union(*map(self.unchecked, said.mentions))
        types = (self.listed.spelt(mention.type) for mention in said.mentions)
        return unknown | patchy & self.schema.asked_in(types) if patchy else unknown

    def unchecked(self, mention: Mention) -> set[str]:
        """Return the layers that a mention is unchecked in, less those its type cannot have."""
        if not mention.unchecked:
            return set()
        asked = self.schema.asked_of(self.listed.spelt(mention.type))
        return {
            layer
            for layer in mention.unchecked
            if layer in asked or layer not in self.schema.layers
        }

    @cached_property
    def _with_lacking(self) -> Callable[[Hashable], tuple[frozenset[str], frozenset[str]]]:
        learnt = frozenset(self.schema.layers)
        return cache(lambda layers: (frozenset(layers), learnt.difference(layers)))

    # Documents, and what is unread

    @cached_property
    def _documents(self) -> Counter[str]:
        return Counter(key for _, key in self.library.records)

    def times(self, id_: str) -> int:
        """Return how many documents share a sentence or a text, and so how often it is written."""
        return self._documents.get(ids.stem(id_), 1)

    @property
    def set_aside(self) -> list[Ref]:
        """The unlabelled sentences of no document that are out in a batch, or skipped."""
        aside = {ref.id: ref for ref in (*self.ledger.waiting(*FROM_POOL), *self.ledger.skipped)}
        return [
            ref for id_, ref in aside.items() if not (self.library.has(id_) or id_ in self.rows)
        ]

    def drafts(self, ref: Ref, annotator: str | None = None) -> Annotation | None:
        """Return what people have marked in an unchecked sentence, or one person's files have."""
        drafts = self.ledger.drafts_on(ref.id) if ref.id else []
        drafts = [
            draft
            for draft in drafts
            if annotator in (None, draft.annotator, self.ledger.people.as_stated(draft.annotator))
        ]
        annotation = annotation_on(ref, drafts) if drafts else Annotation()
        phrases = self.ledger.phrases.get(ref.id) if annotator is None else None
        if phrases and self.ledger.state(ref.id) in ("pool", "out"):
            known = {mention.place for mention in annotation.mentions}
            more = (m for m in Annotation.of_chunks(phrases.marks).mentions if m.place not in known)
            annotation = Annotation((*annotation.mentions, *more), annotation.relations)
        return respelt(annotation, self.listed.spelt) if annotation.mentions else None

    def marked_in(self, ref: Ref) -> set[Span]:
        """Return each stretch that anyone has marked in a sentence, or in a twin of its text.

        It is cut off at the sentence's ends. An overruled version counts only in the types that
        its corrector did not look for.
        """
        ledger, annotations, key = self.ledger, list[Annotation](), ids.stem(ref.id)
        for twin in (twin for twin in self.library.twins(key) if twin != key):
            here = Ref(ids.in_text(twin, *ids.stretch(ref.id)), ref.tokens, ref.edges)
            near = map(self.register.id_of, self.register.overlapping(here.id))
            annotations += (
                annotation_on(here, [label]) for id_ in near for label in ledger.labels(id_)
            )
        annotations += (label.annotation for label in ledger.labels(ref.id))
        mentions = [mention for annotation in annotations for mention in annotation.mentions]
        if case := self.cases.get(ref.id):
            mentions += (mention for vote in case.votes for mention in vote.annotation.mentions)
            every = (
                mention for version in case.versions for mention in version.annotation.mentions
            )
            mentions += (mention for mention in every if mention.type not in case.filed.types)
        elif ref.id not in ledger.labelled and ref.id in ledger.phrases:
            mentions += Annotation.of_chunks(ledger.phrases[ref.id].marks).mentions
        width = ref.offsets()[-1] if mentions else 0
        cut = ((max(a, 0), min(b, width), m.type) for m in mentions for a, b in m.runs)
        return {
            Span(start, end, self.listed.spelt(type_)) for start, end, type_ in cut if start < end
        }

    # The chunks of the listed types, as a model learns and is scored on them

    @property
    def training(self) -> Labelled:
        """The training data, with its copies of test sentences, which a trainer must leave out."""
        return self.parts[0]

    @property
    def held(self) -> Labelled:
        """The sentences labelled for training, but in documents that have since been held out."""
        return self.parts[1]

    @property
    def test(self) -> Labelled:
        return self.parts[2]

    @cached_property
    def parts(self) -> tuple[Labelled, Labelled, Labelled]:
        held_ids, disputes, listings = self.register.held_ids, self.disputes, self._listings
        training, held, test = (Labelled(ignored=listings[n].ignored) for n in (0, 0, 1))
        for label, _, labelled_file, number in self.rows.values():
            listed, marks = listings[labelled_file.is_test], labelled_file.columns.documents
            sentence, unknown = labelled_file.columns.sentences[number], listed.unknown(label.types)
            sentence = listed.keep(sentence if sentence.spans == label.spans else label.sentence)
            if not ids.is_bare(label.id):
                group = self.library.unit(ids.stem(label.id))
            else:
                group = f"{labelled_file.name} {marks[number]}" if marks else ""
            if unknown or group:
                sentence = Sentence(sentence.tokens, sentence.spans, unknown, group)
            if case := disputes.get(label.id):
                sentence = replace(sentence, disputed=case.disputed_tokens)
                sentence = sentence.with_spans(filterfalse(sentence.is_disputed, sentence.spans))
            part = test if labelled_file.is_test else held if label.id in held_ids else training
            part.sentences.append(sentence)
            part.judgements.append(label)
            part.filed_at.append((labelled_file, number))
        return training, held, test

    @cached_property
    def _listings(self) -> list[ListedLabels]:
        """The counters of ignored labels: one for the labelled folder, and one for the test set."""
        return [ListedLabels(self.project.settings) for _ in range(2)]

    @property
    def notes(self) -> list[str]:
        """What a user should hear about the labels that a model learns from."""
        notes = list(_notes(*self.parts))
        folders = self.project.labelled_dir, self.project.evaluation_dir
        pairs = zip(self._listings, folders, strict=True)
        return [*(note for listed, folder in pairs for note in listed.notes(folder)), *notes]


def _notes(training: Labelled, held: Labelled, test: Labelled) -> Iterator[str]:
    for part, noun in ((training, "labelled sentence"), (test, "test sentence")):
        unknown = Counter(sentence.unknown for sentence in part.sentences)
        for type_ in sorted(frozenset().union(*unknown)):
            count = counted(sum(n for types, n in unknown.items() if type_ in types), noun)
            yield (
                f"The type {type_} is newer than {count}, where it is unchecked. "
                "Review them with: pal check --new-types --batch"
            )
        if disputed := sum(bool(sentence.disputed) for sentence in part.sentences):
            yield (
                f"Mentions are in dispute in {counted(disputed, noun)}. Until that is "
                "settled, those places are neither learnt from nor scored. See: pal agreement"
            )
    if held.sentences:
        yield (
            f"Not trained on: {counted(len(held.sentences), 'labelled sentence')} from "
            "documents that are held out for the test set."
        )
