"""What each sentence adds to the counts: by its label, its checked copy or a stored prediction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from pal.annotation.layers import NESTED
from pal.annotation.records import Annotation, Details, Mention
from pal.evaluation.bounds import chances_of
from pal.evaluation.counts.correction import Sample, hazards_of
from pal.learning.layers.tables import INNER, GuessTables
from pal.project import ids
from pal.project.events import Judgement
from pal.project.predictions import Predictions
from pal.text.characters import look_up
from pal.text.corpus import Array
from pal.workflow.audit.answers import Answers
from pal.workflow.audit.late import late_sentences
from pal.workflow.audit.pairs import Scope
from pal.workflow.audit.reviews import Reviews
from pal.workflow.audit.state import Audit
from pal.workflow.counts.census import Census, table_of
from pal.workflow.counts.question import Question
from pal.workflow.output.unchecked import likeness

Tally = dict[int, float]  # mentions, by column


class Labels:
    """What people have said. It has an item for each label, and for each one that is repeated."""

    def __init__(self, census: Census, question: Question, at_any_depth: bool) -> None:
        self._question, self.at_any_depth = question, at_any_depth
        view, repeats = census.contents.view, census.contents.repeats
        self._spelt = view.listed.spelt
        self._asks_nested = at_any_depth and NESTED in view.usage.layers
        repeated = np.array(list(repeats.repeated), np.uint64)
        copies = list(filter(None, map(repeats.copy, repeats.repeated)))
        self.judgements = [*census.labels, *(copy.label for copy in copies)]
        places = look_up(census.fingerprints[len(census.labels) :], repeated)
        # Each sentence's item, or -1 if it is unread
        self.items = np.append(
            np.arange(len(census.labels)), np.where(places < 0, -1, places + len(census.labels))
        )
        self.lacks_nested = np.zeros(len(self.judgements), bool)
        # By item and type: whether a label was not read for it, and whether it lacks a layer
        self.lacks_type, self.lacks_layer = np.zeros(
            (2, len(self.judgements), question.width), bool
        )
        self._tallies: list[list[Tally]] = []
        for item, label in enumerate(self.judgements):
            if item >= len(census.labels):
                versions = [copies[item - len(census.labels)].annotation]
            elif case := view.disputes.get(label.id):
                versions = [vote.annotation for vote in case.alternatives]
            else:
                versions = [view.annotation(label)]
            self._tallies.append([self._take(item, annotation) for annotation in versions])
            if unknown := view.listed.unknown(label.types):
                self.lacks_type[item, :-1] = [type_ in unknown for type_ in question.types]
        for lacks in (self.lacks_type, self.lacks_layer):
            lacks[:, -1] = lacks.any(axis=1)

    def _take(self, item: int, annotation: Annotation) -> Tally:
        """Return a version's mentions, less those in which a layer is unknown."""
        question, checked = self._question, []
        self.lacks_nested[item] |= self.needs_nested(annotation)
        for mention in self._counted(annotation):
            if not question.is_open(mention, annotation):
                checked.append(mention)
            elif mention.type in question.types:
                self.lacks_layer[item, question.types.index(mention.type)] = True
        return self._tally(checked)

    def needs_nested(self, annotation: Annotation) -> bool:
        return self._asks_nested and bool(annotation.mentions) and NESTED not in annotation.layers

    def is_open(self, annotation: Annotation) -> bool:
        """Whether a guess in it would bear on the counts."""
        mentions = (m for m in self._counted(annotation) if m.type in self._question.types)
        is_open = any(self._question.is_open(mention, annotation) for mention in mentions)
        return is_open or self.needs_nested(annotation)

    def _counted(self, annotation: Annotation) -> list[Mention]:
        """Return the mentions that count in this sentence: those that begin in it."""
        mentions = (m for m in annotation.mentions if not m.is_rest)
        return [mention for mention in mentions if self.at_any_depth or not mention.is_inner]

    def _tally(self, mentions: Iterable[Mention]) -> Tally:
        return dict(Counter(c for m in mentions for c in self._question.columns(m.type, m.details)))

    def tally(self, versions: Sequence[Annotation]) -> Tally:
        return _mean([self._tally(self._counted(annotation)) for annotation in versions])

    @cached_property
    def by_type(self) -> csr_array:
        """Each item's mentions of each listed type, whatever the question."""
        marked, types = [j.marked_types for j in self.judgements], self._question.listed_types
        items = np.arange(len(marked)).repeat(list(map(len, marked)) or 0)
        numbers = [types.get(self._spelt(type_), -1) for names in marked for type_ in names]
        return table_of(items, np.array(numbers, int), (len(marked), len(types)))

    def tables(self) -> list[csr_array]:
        """Return the fewest that any version of each item has, their mean, and the most."""
        sides = (
            [versions[0] if len(versions) == 1 else join(versions) for versions in self._tallies]
            for join in (_fewest, _mean, _most)
        )
        return [as_table(tallies, self._question.column_count) for tallies in sides]


class Audited:
    """The rows of an audit's predictions: the unread sentences, and then the labelled ones."""

    def __init__(self, census: Census, question: Question, labels: Labels, audit: Audit) -> None:
        assert audit.predictions is not None
        self._census, self._question, self._labels = census, question, labels
        self._audit, self.stored = audit, audit.predictions
        answers = Answers(audit, self.stored.schema)
        self.came_back_blank = len(answers.blank)
        self._guesses: dict[int, Tally] = {}  # by labelled row, if they bear on the question
        late_rows = np.array([*map(self._late_row, labels.judgements), -1])[labels.items]
        rows = self._unread_rows()
        self.rows: Array = np.where(rows < 0, late_rows, rows)  # of each sentence, or -1
        self.drawn = np.append(audit.rows, len(self.stored) + audit.late_rows)
        readings = [*answers.readings, *answers.reviews]
        self.is_answered = np.array([reading is not None for reading in readings])
        self._truths = [labels.tally(reading.versions) for reading in readings if reading]
        if self._guesses and (layers := self.stored.layers):
            groups = late_sentences(audit.contents, layers.schema)
            scope = Scope(layers.schema, True)
            self.came_back_blank += Reviews(audit, answers, layers.late, groups, scope).blank
        self._unread_guesses = _predicted(self.stored, question, labels.at_any_depth)

    def _unread_rows(self) -> Array:
        """Find each sentence's stored prediction, by its first tokens if a mark has cut one."""
        census, library = self._census, self._census.contents.library
        rows = self.stored.rows(census.fingerprints)
        placed = np.flatnonzero([library.has(label.id) for label in census.labels])
        starts, ends = library.places(census.labels[n].id for n in placed.tolist())
        at = np.searchsorted(library.ends, starts, "right")
        is_same = (library.starts[at] == starts) & (library.ends[at] == ends) & (rows[placed] < 0)
        rows[placed[is_same]] = self.stored.rows(library.fingerprints[at[is_same]])
        return rows

    @cached_property
    def _at_draw(self) -> dict[str, Judgement]:
        return {label.id: label for label in self._audit.revised_since()}

    def _late_row(self, label: Judgement) -> int:
        layers, view = self.stored.layers, self._census.contents.view
        if not (layers and len(layers.late.copies)):
            return -1
        old = self._at_draw.get(label.id)
        versions = [(old.tokens, old.annotation)] if old else []
        for tokens, annotation in (*versions, (label.tokens, view.annotation(label))):
            if self._labels.is_open(annotation):
                row = layers.late.row(likeness(tokens, annotation, layers.schema))
                if row >= 0 and set(self._question.layers) <= set(layers.schema.layers):
                    guessed = layers.late.guesses.put_into(annotation, row)
                    self._guesses[row] = self._labels.tally([guessed])
                    return len(self.stored) + row
        return -1

    @cached_property
    def predicted(self) -> csr_array:
        """The predicted mentions, by row and column."""
        width, late = self._question.column_count, self.stored.parts[1:]
        guesses = [self._guesses.get(row, {}) for part in late for row in range(len(part.copies))]
        unread = table_of(*self._unread_guesses, (len(self.stored), width))
        return csr_array(vstack([unread, as_table(guesses, width)]))

    @cached_property
    def by_type(self) -> csr_array:
        """Each row's predicted mentions of each listed type, whatever the question."""
        types, chunks = self._question.listed_types, self.stored.chunks
        numbers = np.array([types[type_] for type_ in self.stored.types.tolist()], int)
        return table_of(chunks[:, 0], numbers[chunks[:, 3]], (len(self.chances), len(types)))

    @cached_property
    def chances(self) -> Array:
        return chances_of(self.stored.every("weights"), self._audit.draw.time)

    @cached_property
    def sample(self) -> Sample:
        """A sentence of the sample that nobody has answered is one that could not be drawn."""
        stored, chances = self.stored, self.chances.copy()
        chances[self.drawn[~self.is_answered]] = 0
        hazards = hazards_of(stored.every("doubts"), stored.every("lengths"))
        hazards[len(stored) :] *= np.isin(np.arange(len(hazards) - len(stored)), [*self._guesses])
        clusters = self._audit.clusters[self.is_answered]
        return Sample(
            stored.every("weights"), chances, hazards, self.drawn[self.is_answered], clusters
        )

    @property
    def errors(self) -> csr_array:
        """The error in each row of the `sample`: what is true, less what was predicted."""
        rows = self.sample.rows
        errors = as_table(self._truths, self._question.column_count) - self.predicted[rows]
        return csr_array(errors.multiply((self.sample.hazards[rows] > 0)[:, None]))

    def recut_copies(self) -> csr_array:
        """Return, by document and row, the sample's sentences that were since split or joined."""
        census, contents = self._census, self._census.contents
        places = [
            (contents.library.numbers[ids.stem(offer.id)], row)
            for offer, row in zip(self._audit.offers, self._audit.rows.tolist(), strict=True)
            if contents.library.has(offer.id) and contents.ledger.is_recut(offer.id)
        ]
        texts, rows = np.array(places, int).reshape(-1, 2).T
        return table_of(texts, rows, (census.text_count, len(self.chances)))[census.document_texts]


def _predicted(stored: Predictions, question: Question, at_any_depth: bool) -> tuple[Array, Array]:
    """Return a row and a column for each time that a mention of an unread sentence counts."""
    if stored.layers and stored.schema:
        tables = stored.layers.guesses
        rows, lines = tables.mentions.sentences, tables.mentions.numbers
        kinds = np.stack([lines[:, 2], *(_answers(tables, k) for k in question.layers)], axis=1)
        kept = (lines[:, 3] != INNER) | at_any_depth
        rows, kinds, types = rows[kept], kinds[kept], tables.types
        details = [*(said for _, said in tables.answers), Details()]
    else:
        rows, kinds, types, details = stored.chunks[:, 0], stored.chunks[:, 3:], [*stored.types], []
    keys = np.ravel_multi_index(tuple(kinds.T), tuple(kinds.max(axis=0, initial=0) + 1))
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    tallies = []
    for type_, *answers in kinds[firsts].tolist():
        said = Details()
        for answer in answers:
            said = said.plus(details[answer])
        tallies.append(dict.fromkeys(question.columns(str(types[type_]), said), 1.0))
    by_mention = as_table(tallies, question.column_count)[numbers].tocoo()
    return rows[by_mention.row], by_mention.col


def _answers(tables: GuessTables, layer: str) -> Array:
    """Return the number of each mention's answer in a layer, or the number after the last."""
    answers, values = np.full(len(tables.mentions.sentences), len(tables.answers)), tables.values
    kept = np.array([k == layer for k, _ in tables.answers], bool)[values.numbers[:, 2]]
    firsts = np.searchsorted(tables.mentions.sentences, values.sentences[kept])
    answers[firsts + values.numbers[kept, 0]] = values.numbers[kept, 2]
    return answers


def as_table(tallies: Sequence[Tally], width: int) -> csr_array:
    rows = np.repeat(np.arange(len(tallies)), list(map(len, tallies)) or 0)
    columns = np.array([column for tally in tallies for column in tally], int)
    values = np.array([value for tally in tallies for value in tally.values()], float)
    return table_of(rows, columns, (len(tallies), width), values)


def _fewest(tallies: Sequence[Tally]) -> Tally:
    return {column: min(tally.get(column, 0) for tally in tallies) for column in tallies[0]}


def _most(tallies: Sequence[Tally]) -> Tally:
    return {c: max(t.get(c, 0) for t in tallies) for tally in tallies for c in tally}


def _mean(tallies: Sequence[Tally]) -> Tally:
    return {c: sum(t.get(c, 0) for t in tallies) / len(tallies) for c in _most(tallies)}
