"""What a project should hold, as a few tables of facts. It uses nothing of PAL's.

A sentence's state follows from the facts. Merging two clones and undoing a command are both a
three-way merge of the tables.
"""

from collections import Counter
from dataclasses import dataclass, field, fields
from itertools import product
from typing import NamedTuple

from tests.project.marking import NOTES, Marking, renamed_coverage


class Place(NamedTuple):
    """A sentence: words `start` to `end` of a text. A bare one is copy `start` of its words."""

    text: tuple[str, ...]
    start: int
    end: int | None = None

    @property
    def is_bare(self):
        return self.end is None

    def __repr__(self):
        return f"<{self.text[self.start] if self.end else self.text[0]} {self.start}:{self.end}>"


class Document(NamedTuple):
    text: tuple[str, ...]
    group: str

    @property
    def unit(self):
        return self.group or self.text


class Opinion(NamedTuple):
    marking: Marking
    looked_for: frozenset[str]
    is_test: bool
    parts: tuple = ()  # that it had looked for: the merged name, the part, and its marking then

    @property
    def spans(self):
        return self.marking.spans

    def contested_with(self, other):
        """Return the merged types and layers in a part of which the two have differed."""
        return {
            name
            for (name, part, one), (*named, another) in product(self.parts, other.parts)
            if named == [name, part] and said_in(part, one, another) != said_in(part, another, one)
        }

    def types_compared_with(self, other):
        return self.looked_for & other.looked_for | self.contested_with(other)


def said_in(name, marking, rival):
    """Return what it has in a layer, or its mentions of a type with the details that both check."""
    details = {(k, m.span, m.span, v) for m in marking.mentions for k, v in m.details}
    shared = marking.layers & rival.layers - {NOTES}
    return {m.span for m in marking.mentions if m.type == name} | {
        fact
        for fact in details | set(marking.content[1])
        if fact[0] == name
        or (fact[0] in shared and any(end and end[2] == name for end in fact[1:3]))
    }


class Batch(NamedTuple):
    purpose: str
    offers: dict  # the tokens of each place
    types: frozenset[str]
    layers: frozenset[str]  # that BRAT has menus for


@dataclass
class Model:
    """An opinion's key is its place and its origin: a batch, a page or an added document."""

    types: dict = field(default_factory=dict)
    vocabulary: dict = field(default_factory=dict)  # the values of each layer that may be used
    documents: dict = field(default_factory=dict)  # by name
    sentences: dict = field(default_factory=dict)  # the tokens of each place
    opinions: dict = field(default_factory=dict)
    beside: dict = field(default_factory=dict)  # by place: the opinion that a merge has displaced
    corrected: dict = field(default_factory=dict)  # each place with the chunks that it once had
    overruled: dict = field(default_factory=dict)  # places where the displaced one has no say
    skipped: dict = field(default_factory=dict)
    deleted: dict = field(default_factory=dict)
    holds: dict = field(default_factory=dict)  # the units that each origin holds out
    batches: dict = field(default_factory=dict)  # by stamp
    imported: dict = field(default_factory=dict)  # by stamp: the tokens and marking of each place
    answered: dict = field(default_factory=dict)  # the stamp and place of answers on the page
    statuses: dict = field(default_factory=dict)  # of each answer on the page, by its id
    reviewed: dict = field(default_factory=dict)  # by stamp and opinion: its marking when sent
    surfaced: dict = field(default_factory=dict)  # stamp and place: it has new chunks since sent
    overwritten: dict = field(default_factory=dict)  # by page answer and opinion: that opinion
    left_by_review: dict = field(default_factory=dict)  # likewise: what the answer made of it
    removed: dict = field(default_factory=dict)  # words that must be nowhere

    def copy(self):
        return Model(**{name: dict(table) for name, table in vars(self).items()})

    def merged(self, base, other):
        """With the changes that lead from `base` to `other`. None may overwrite an opinion."""
        result = self.copy()
        for name in (table.name for table in fields(self)):
            ours, old, theirs = (getattr(model, name) for model in (result, base, other))
            for key in (key for key in {**old, **theirs} if old.get(key) != theirs.get(key)):
                if name == "opinions":
                    assert ours.get(key) in (old.get(key), theirs.get(key)), f"{key} is lost"
                ours.pop(key, None)
                ours.update({key: theirs[key]} if key in theirs else {})
        return result

    # Each sentence's one state

    def state(self, place):
        if self.opinions_on(place):
            if any(opinion.is_test for opinion in self.opinions_on(place)):
                return "test"
            return "labelled, held out" if self.is_held(place) else "labelled"
        if place in self.skipped:
            return "skipped"
        if any(place in self.waiting(s) for s, b in self.batches.items() if b.purpose != "review"):
            return "out"
        if place in self.deleted:
            return "deleted"
        return "held out" if self.is_held(place) else "pool"

    def places(self, *states):
        return [place for place in self.sentences if self.state(place) in states]

    def tokens(self, *states):
        return Counter(self.sentences[place] for place in self.places(*states))

    def opinions_on(self, place):
        return [opinion for (at, _), opinion in self.opinions.items() if at == place]

    def units(self, place):
        return {
            document.unit for document in self.documents.values() if document.text == place.text
        }

    def is_held(self, place):
        return not place.is_bare and any(self.units(place) & held for held in self.holds.values())

    def is_unique(self, place):
        return list(self.sentences.values()).count(self.sentences[place]) == 1

    def under_review(self, stamp, place):
        """The keys of the opinions that one sentence of a review stands for."""
        return [
            key
            for (sent, offer, key) in self.reviewed
            if (sent, offer) == (stamp, place) and key in self.opinions
        ]

    def waiting(self, stamp):
        if stamp in self.imported or stamp not in self.batches:
            return []
        batch = self.batches[stamp]
        places = [place for place in batch.offers if (stamp, place) not in self.answered]
        if batch.purpose == "review":
            return [place for place in places if self.under_review(stamp, place)]
        return [
            place
            for place in places
            if place in self.sentences and not self.opinions_on(place) and place not in self.skipped
        ]

    def open_batches(self):
        return [stamp for stamp in self.batches if self.waiting(stamp)]

    def rivals(self):
        return {place: other for place, other in self.beside.items() if place not in self.overruled}

    def versions(self, place):
        """The spans in the files, and the other clone's in the types that are compared."""
        (filed,) = self.opinions_on(place)
        other = self.rivals().get(place, filed)
        types = filed.types_compared_with(other)
        theirs = {span for span in other.spans if span[2] in types}
        free = (s for s in filed.spans if not any(s[0] < b and a < s[1] for a, b, _ in theirs))
        return set(filed.spans), theirs | {span for span in free if span[2] not in types}

    def gold(self, place):
        return tuple(sorted(set.intersection(*self.versions(place))))

    def is_settled(self, place):
        if place not in self.rivals() or not self.opinions_on(place):
            return bool(self.opinions_on(place))
        (filed,), other = self.opinions_on(place), self.beside[place]
        types = filed.types_compared_with(other)
        contested = filed.contested_with(other)
        one, another = (
            o.marking.having(m._replace(checked=m.checked | contested) for m in o.marking.mentions)
            for o in (filed, other)
        )
        return not (
            set.symmetric_difference(*self.versions(place))
            or one.denies(another, types)
            or another.denies(one, types)
        )

    def corpus(self):
        """Return each settled sentence's marking. A layer that one version covers is that one's."""
        markings = {place: opinion.marking for (place, _), opinion in self.opinions.items()}
        for place, (other, *_) in self.rivals().items():
            if self.is_settled(place):
                markings[place] = markings[place].over(other).with_notes_of(other)
            else:
                markings.pop(place, None)
        return markings

    def markings(self):
        return [opinion.marking for opinion in (*self.opinions.values(), *self.beside.values())]

    def used(self):
        """Return the layers in which any version has anything."""
        return set().union(*(marking.used for marking in self.markings()))

    def has_both(self, one, other):
        """Whether any stretch is marked as both of two types."""
        for marking in self.markings():
            spans = {mention.span for mention in marking.mentions}
            if any((start, end, other) in spans for start, end, type_ in spans if type_ == one):
                return True
        return False

    def trainable(self):
        """No test document's sentence, and no copy of a test sentence, even one yet to be read."""
        tests = [stamp for stamp, batch in self.batches.items() if batch.purpose == "evaluation"]
        tested = [*self.places("test"), *(p for stamp in tests for p in self.waiting(stamp))]
        texts = {self.sentences[place] for place in tested}
        kept = (place for place in self.places("labelled") if self.sentences[place] not in texts)
        return Counter((self.sentences[place], self.gold(place)) for place in kept)

    # Changes

    def add(self, name, sentences, group=""):
        """Returns the document's places."""
        text, places = sum(sentences, ()), []
        is_new = all(document.text != text for document in self.documents.values())
        self.documents[name] = Document(text, group)
        for tokens in sentences:
            start = places[-1].end if places else 0
            places.append(Place(text, start, start + len(tokens)))
        self.sentences.update(zip(places, sentences, strict=True) if is_new else ())
        return places

    def judge(self, key, marking, looked_for, is_test):
        self.opinions[key] = Opinion(marking, frozenset(looked_for), is_test)
        self.deleted.pop(key[0], None)

    def correct(self, key, marking, looked_for):
        old = self.opinions[key]
        self.corrected[key[0], old.spans] = True
        self.judge(key, marking.over(old.marking), old.looked_for | set(looked_for), old.is_test)

    def erase_orphans(self):
        """Of a text that is in no document, nothing stays."""
        texts = {document.text for document in self.documents.values()}
        for place in [p for p in self.sentences if not p.is_bare and p.text not in texts]:
            del self.sentences[place]
        self.opinions = {
            k: opinion for k, opinion in self.opinions.items() if k[0] in self.sentences
        }
        self.beside = {p: opinion for p, opinion in self.beside.items() if p in self.sentences}

    def retype(self, old, new, parts):
        """Rename a type or a layer, or drop it. `parts` are those that the new one is made of."""

        def marking(was):
            return was.renamed(old, new, parts)

        def coverage(was):
            return renamed_coverage(was, new, parts)

        for table in (self.opinions, self.overwritten, self.left_by_review, self.beside):
            for key, was in table.items():
                seen = parts & (was.looked_for | was.marking.layers) if len(parts) > 1 else ()
                merged = [(new if name == old else name, *rest) for name, *rest in was.parts]
                merged += ((new, part, was.marking) for part in seen)
                table[key] = Opinion(
                    marking(was.marking), coverage(was.looked_for), was.is_test, tuple(merged)
                )
        for stamp, was in self.batches.items():
            types, layers = coverage(was.types), coverage(was.layers)
            self.batches[stamp] = was._replace(types=types, layers=layers)
        for stamp, lines in self.imported.items():
            self.imported[stamp] = {p: (tokens, marking(m)) for p, (tokens, m) in lines.items()}
        for (stamp, place, _), was in self.reviewed.items():
            if {span[:2] for span in marking(was).spans} - {span[:2] for span in was.spans}:
                self.surfaced[stamp, place] = True
        self.reviewed = {key: marking(was) for key, was in self.reviewed.items()}
        names = self.types if old in self.types else self.vocabulary
        values = names.pop(old)
        if new:
            names.setdefault(new, values)
