"""What the model knows of one sentence's annotation. It uses nothing of PAL's.

Positions count words. Each mention has a name, which it keeps for as long as it is the same one.
"""

from itertools import count
from typing import NamedTuple

NESTED, CODES, NOTES = "nested", "codes", "notes"
ATTRIBUTE, RELATION = "attribute:", "relation:"
_names = count()


class Mention(NamedTuple):
    start: int
    end: int
    type: str
    name: int
    details: frozenset = frozenset()  # pairs of a layer and a value
    checked: frozenset = frozenset()  # the layers in which someone has looked at it

    @classmethod
    def new(cls, span, checked=()):
        return cls(*span, next(_names), checked=frozenset(checked))

    @property
    def span(self):
        return self[:3]

    def overlaps(self, other):
        return self.start < other.end and other.start < self.end


class Relation(NamedTuple):
    """It is kept with the earlier of its mentions. The other may be in a later sentence."""

    layer: str
    source: int
    target: int

    @property
    def ends(self):
        return {self.source, self.target}


class Marking(NamedTuple):
    widths: tuple  # of the words
    mentions: frozenset
    relations: frozenset = frozenset()
    layers: frozenset = frozenset()  # that the sentence is checked for

    @classmethod
    def flat(cls, tokens, spans):
        """Return what someone says who sees only chunks."""
        return cls(tuple(map(len, tokens)), frozenset(map(Mention.new, spans)))

    def having(self, mentions, relations=None):
        """Return it with these mentions. One that goes takes its relations with it."""
        mentions = frozenset(mentions)
        gone = self.names - {mention.name for mention in mentions}
        relations = self.relations if relations is None else relations
        kept = frozenset(relation for relation in relations if not relation.ends & gone)
        return self._replace(mentions=mentions, relations=kept)

    @property
    def names(self):
        return {mention.name for mention in self.mentions}

    def _width(self, start, end):
        return sum(self.widths[start:end])

    @property
    def outer(self):
        """The mentions that are chunks. Of overlapping ones, that is the longest or the first."""
        chunks = []
        for mention in sorted(self.mentions, key=lambda m: (-self._width(m.start, m.end), m)):
            if not any(map(mention.overlaps, chunks)):
                chunks.append(mention)
        return set(chunks)

    @property
    def inner(self):
        return self.mentions - self.outer

    @property
    def spans(self):
        return tuple(sorted(mention.span for mention in self.outer))

    @property
    def used(self):
        """The layers in which it has anything."""
        layers = {layer for mention in self.mentions for layer, _ in mention.details}
        return layers | {r.layer for r in self.relations} | ({NESTED} if self.inner else set())

    @property
    def content(self):
        """What it says, whatever its mentions are named and whatever it is checked for."""
        spans = {mention.name: mention.span for mention in self.mentions}
        relations = {(r.layer, spans.get(r.source), spans.get(r.target)) for r in self.relations}
        return {(mention.span, mention.details) for mention in self.mentions}, relations

    def checked_for(self, layers):
        mentions = (m._replace(checked=frozenset(layers)) for m in self.mentions)
        return self._replace(mentions=frozenset(mentions), layers=frozenset(layers))

    def _named(self, names):
        mentions = (m._replace(name=names.get(m.name, m.name)) for m in self.mentions)
        relations = (Relation(r.layer, *(names.get(n, n) for n in r[1:])) for r in self.relations)
        return self._replace(mentions=frozenset(mentions), relations=frozenset(relations))

    def as_a_tool_has_it(self):
        """Return it under new names, and with no relation into another sentence."""
        within = self.having(self.mentions, [r for r in self.relations if r.ends <= self.names])
        return within._named({name: next(_names) for name in sorted(self.names)})

    # Corrections

    def _counterparts(self, old, hidden):
        """Return the old name for each new one. Equals are paired first, then the most alike."""

        def distance(pair):
            new, was = pair
            shared = self._width(max(new.start, was.start), min(new.end, was.end))
            together = self._width(min(new.start, was.start), max(new.end, was.end))
            return -shared / together, new.type != was.type, new, was

        pairs = [
            (new, was)
            for new in self.mentions
            for was in old.mentions
            if new.span == was.span or (new.overlaps(was) and was not in hidden)
        ]
        names = {}
        for new, was in sorted(pairs, key=distance):
            if new.name not in names and was.name not in names.values():
                names[new.name] = was.name
        return names

    def over(self, old):
        """Return what stands once this corrects `old`. All that its author did not see stays."""
        hidden = set() if NESTED in self.layers else old.inner
        new = self._named(self._counterparts(old, hidden))
        looked = {mention.name: mention.checked for mention in new.mentions}
        before = {mention.name: mention for mention in old.mentions}
        mentions = [mention for mention in hidden if mention.name not in looked]
        for mention in new.mentions:
            was = before.get(mention.name, mention)
            seen = mention.checked | dict(mention.details).keys() - {CODES, NOTES}
            unseen = {(layer, value) for layer, value in was.details if layer not in seen}
            details, checked = mention.details | unseen, mention.checked | was.checked
            mentions.append(mention._replace(details=details, checked=checked))

        def was_seen(relation):
            return all(relation.layer in looked.get(end, ()) for end in relation.ends)

        relations = new.relations | {r for r in old.relations if not was_seen(r)}
        return old.having(mentions, relations)._replace(layers=new.layers | old.layers)

    def split(self, at):
        earlier = frozenset(mention for mention in self.mentions if mention.end <= at)
        names = {mention.name for mention in earlier}
        first = frozenset(relation for relation in self.relations if relation.ends & names)
        later = _shifted(self.mentions - earlier, -at)
        return (
            Marking(self.widths[:at], earlier, first, self.layers),
            Marking(self.widths[at:], later, self.relations - first, self.layers),
        )

    def joined(self, later):
        """Each mention is checked as it was. Nested ones are looked for in a whole sentence."""
        return Marking(
            self.widths + later.widths,
            self.mentions | _shifted(later.mentions, len(self.widths)),
            self.relations | later.relations,
            (self.layers | later.layers) - ({NESTED} - (self.layers & later.layers)),
        )

    def renamed(self, old, new, parts):
        """Return it with a new name for a type or a layer, or with none of it if `new` is None.

        A mention that has both of two merged attributes keeps its value of the one that stays.
        """

        def name(present):
            return new if present == old else present

        def mention(m):
            gives_way = not new or new in dict(m.details)
            details = frozenset((name(k), v) for k, v in m.details if k != old or not gives_way)
            checked = renamed_coverage(m.checked, new, parts)
            return m._replace(type=name(m.type), details=details, checked=checked)

        mentions = (mention(m) for m in self.mentions if name(m.type))
        relations = (r._replace(layer=name(r.layer)) for r in self.relations if name(r.layer))
        layers = renamed_coverage(self.layers, new, parts)
        return self.having(mentions, relations)._replace(layers=layers)

    # Two versions

    def denies(self, other, types):
        """Whether the other has something that this one has been checked for, and has not."""
        ours = {mention.span: mention for mention in self.mentions}
        theirs = {mention.span: mention for mention in other.mentions}
        if NESTED in self.layers and any(span[2] in types for span in theirs.keys() - ours.keys()):
            return True
        common = (span for span in ours.keys() & theirs.keys() if span[2] in types)
        checked = {span: ours[span].checked - {NOTES} for span in common}
        details = ((k, s, s) for s in checked for k, _ in theirs[s].details - ours[s].details)
        return any(
            layer in checked.get(one, ()) and layer in checked.get(another, ())
            for layer, one, another in (*details, *(other.content[1] - self.content[1]))
        )

    def with_notes_of(self, other):
        notes = {m.name: {d for d in m.details if d[0] == NOTES} for m in other.mentions}
        names = self._counterparts(other, ())
        return self.having(
            m._replace(details=m.details | notes.get(names.get(m.name), set()))
            for m in self.mentions
        )


def renamed_coverage(coverage, new, parts):
    """What is made of `parts` has been looked for only where all of them have."""
    return frozenset(coverage - parts | ({new} if new and parts <= coverage else set()))


def _shifted(mentions, by):
    return frozenset(m._replace(start=m.start + by, end=m.end + by) for m in mentions)
