"""Which of a schema's questions the labels can decide, and what they leave out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pal.annotation.layers import NESTED, RELATION
from pal.annotation.records import Mention, Place
from pal.evaluation.layers.answers import (
    Answer,
    Question,
    Questionnaire,
    is_unbroken,
    relation_question,
)
from pal.learning.layers.examples import Example, Marked, ends_of
from pal.learning.layers.pairs import out_of_reach
from pal.text.placed import token_edges, tokens_at
from pal.text.sentences import Span

RELATIONS = "relations"  # all types together
# What a score can leave out: its name in JSON, and its noun and the rest of its words
LEFT_OUT = {
    "unchecked_sentences": ("sentence", "not wholly checked for it, or in dispute"),
    "empty_sentences": ("sentence", "with nothing to check, in proportion to the unchecked"),
    "unchecked_mentions": ("mention", "unchecked or in dispute"),
    "discontinuous_mentions": ("mention", "with gaps or over a sentence's end"),
    "unlisted_values": ("value", "that the settings lack"),
    "across_sentences": ("relation", "across sentences"),
    "out_of_reach": ("relation", "whose ends are too far apart or of other types"),
    "discontinuous_ends": ("relation", "to a mention with gaps or over a sentence's end"),
    "events": ("relation", "of another shape than between two mentions, such as events"),
}


class Outcome(NamedTuple):
    """Both answers to a question. None is from a side that lacks the mention or the relation."""

    number: int  # of the sentence
    question: Question
    label: Answer | None
    guess: Answer | None

    @property
    def wanted(self) -> frozenset[str]:
        return self.label.values if self.label else frozenset()

    @property
    def guessed(self) -> frozenset[str]:
        return self.guess.values if self.guess else frozenset()

    @property
    def mentions(self) -> tuple[Mention, ...]:
        """The mentions in question, as labelled if they are."""
        return next(answer.mentions for answer in (self.label, self.guess) if answer)

    @property
    def is_error(self) -> bool:
        """Whether the guess is wrong. Any code of a composite is right."""
        return bool(self.wanted or self.guessed) and self.wanted.isdisjoint(self.guessed)


class Labels:
    """The checked answers of some labelled sentences."""

    def __init__(self, questionnaire: Questionnaire, examples: Sequence[Example]) -> None:
        self.questionnaire, self.examples = questionnaire, examples
        self.left_out: dict[str, Counter[str]] = defaultdict(Counter)  # by layer and reason
        self._keys = [_Key(questionnaire, example) for example in examples]
        self._set_aside_values()
        self._set_aside_relations()
        for layer in questionnaire.schema.layers:
            self._thin_out(layer)
        for key in self._keys:
            for layer, reason in key.omissions():
                self.left_out[layer][reason] += 1

    def _set_aside(self, key: "_Key", question: Question, reason: str) -> None:
        if question in key.answers:
            del key.answers[question]
            self.left_out[question.layer][reason] += 1
        key.undecided.add(question)

    def _set_aside_values(self) -> None:
        choices = {a.layer: set(a.values) for a in self.questionnaire.schema.attributes if a.values}
        for key in self._keys if choices else ():
            for question, answer in list(key.answers.items()):
                if not answer.values <= choices.get(question.layer, answer.values):
                    self._set_aside(key, question, "unlisted_values")

    def _set_aside_relations(self) -> None:
        if types := self.questionnaire.schema.relations:
            marked = Marked.of(self.examples, self.questionnaire.types)
            links = marked.links(types)
            for first, second, kind in links[out_of_reach(types, marked.mentions, links)].tolist():
                ends = marked.records[first], marked.records[second]
                key = self._keys[marked.mentions.sentences[first]]
                self._set_aside(key, relation_question(types[kind], *ends), "out_of_reach")

    def _thin_out(self, layer: str) -> None:
        """Keep the same share of the sentences with nothing to check as is checked of the others.

        A model can only be wrong in those, so with all of them its precision would be too low.
        """
        asked = [key for key in self._keys if layer in key.asked]
        empty = [key for key in self._keys if layer not in key.asked]
        unread = [key for key in empty if layer not in key.covered]
        share = sum(layer in key.covered for key in asked) / len(asked) if asked else 1
        surplus = min(round((1 - share) * len(empty)), len(unread))
        for step in range(surplus):
            unread[step * len(unread) // surplus].skipped.add(layer)
        self.left_out[layer]["empty_sentences"] = surplus

    def outcomes(self, guesses: Sequence[dict[Question, Answer]]) -> list[Outcome]:
        """Return all that the labels or the guesses answer, as far as the labels can decide it."""
        return [
            Outcome(number, question, key.answers.get(question), guessed.get(question))
            for number, (key, guessed) in enumerate(zip(self._keys, guesses, strict=True))
            for question in key.answers | guessed
            if question in key.answers or key.decides(question, guessed[question])
        ]


class _Key:
    """One sentence's checked answers."""

    def __init__(self, questionnaire: Questionnaire, example: Example) -> None:
        self._questionnaire, schema = questionnaire, questionnaire.schema
        self._sentence, self._annotation = example.sentence, example.annotation
        self._listed = [m for m in example.annotation.mentions if m.type in questionnaire.types]
        self._by_place = {m.place: m for m in self._listed if is_unbroken(m)}
        self.asked = schema.asked_in(mention.type for mention in self._listed)
        self.covered = example.annotation.layers
        self._lacking = self.asked - self.covered
        self.skipped: set[str] = set()  # layers
        self.undecided: set[Question] = set()
        said = questionnaire.answers(example.annotation).items()
        self.answers = {question: a for question, a in said if self.decides(question, a)}

    def decides(self, question: Question, answer: Answer) -> bool:
        return (
            question.layer not in self._lacking
            and question.layer not in self.skipped
            and question not in self.undecided
            and all(self._is_known(question.layer, mention) for mention in answer.mentions)
        )

    def _is_known(self, layer: str, mention: Mention) -> bool:
        """Whether a mention is labelled and checked in the layer, or is surely no mention."""
        if mention.type in self._sentence.unknown:
            return False
        if labelled := self._by_place.get(mention.place):
            return layer not in labelled.unchecked
        if mention.place in self._fragments or (mention.is_inner and NESTED in self._lacking):
            return False
        tokens = tokens_at(token_edges(self._sentence.tokens), mention.extent)
        return not self._sentence.is_disputed(Span(*tokens, mention.type))

    @cached_property
    def _fragments(self) -> set[Place]:
        """The runs of broken mentions, which the chain model learns as chunks."""
        return {(m.type, (run,)) for m in self._listed if not is_unbroken(m) for run in m.runs}

    def omissions(self) -> Iterator[tuple[str, str]]:
        """Yield a layer and a reason for each thing that is not among the answers."""
        schema, patchy = self._questionnaire.schema, set(self._lacking)
        for mention in self._listed:
            for layer in {*schema.asked_of(mention.type), *[NESTED] * schema.nested}:
                is_unchecked = layer in mention.unchecked or mention.type in self._sentence.unknown
                if layer.startswith(RELATION):
                    patchy.update([layer] * (is_unchecked and layer in self.asked))
                elif not is_unbroken(mention):
                    yield from [(layer, "discontinuous_mentions")] * (not mention.is_rest)
                elif is_unchecked or layer in self._lacking:
                    yield layer, "unchecked_mentions"
        if of_relations := [layer for layer in patchy if layer.startswith(RELATION)]:
            yield from ((layer, "unchecked_sentences") for layer in (*of_relations, RELATIONS))
        yield from self._omitted_relations()

    def _omitted_relations(self) -> Iterator[tuple[str, str]]:
        items = self._annotation.by_id() if self._annotation.relations else {}
        for relation in self._annotation.relations:
            if not (type_ := self._questionnaire.relation_types.get(relation.type)):
                yield from [(RELATIONS, "events")] * (relation.kind == "event")
                continue
            ends = [items.get(id_) for id_ in ends_of(relation, type_) or ()]
            mentions = [end for end in ends if isinstance(end, Mention)]
            if None in ends:
                yield type_.layer, "across_sentences"
            elif len(mentions) < 2:
                yield type_.layer, "events"
            elif not all(map(is_unbroken, mentions)):
                yield type_.layer, "discontinuous_ends"
            elif not all(map(self._questionnaire.asks_about, mentions)):
                yield type_.layer, "out_of_reach"
