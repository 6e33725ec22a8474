"""Corpora that are partly read, with a model's predictions for the rest."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from layer_audits import opened, predicted
from layered_corpora import lines_of, read

from common import ALL, Data, load
from pal.annotation.facts import values_in
from pal.annotation.records import Annotation
from pal.evaluation.simulation import Schedule, replay
from pal.learning.suspects import predict
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Tokens, count_tokens
from pal.workflow.counts.census import count_words
from pal.workflow.training.layers import examples_in, layer_trainer
from pal.workflow.training.resources import project_trainer

SHARES = (0.05, 0.15, 0.3)  # of the tokens, that are read
IN_DOCUMENT = 10  # sentences, where a corpus marks no documents
OF_DOCUMENTS = {"meddocan": "meddocan", "ncbi-abstracts": "ncbi-disease"}  # with their folders
WITH_LAYERS = ("context", "ncbi-codes")  # counted by the value of an attribute, or by code
NAMES = (*ALL, *OF_DOCUMENTS, *WITH_LAYERS)
MOST_COLUMNS = 25  # the most frequent


class PartlyRead(NamedTuple):
    """A row is a distinct unread sentence. Counts have a column for each type or value, and all."""

    types: Array
    documents: Array  # of each sentence
    words: Array  # of each sentence
    truth: Array  # of each sentence. All its copies have the mentions of the first.
    rows: Array  # of each sentence, or -1 if it or a copy is read
    predicted: Array  # of each row, as are the others
    doubts: Array
    lengths: Array
    by_type: Array  # of each sentence: its mentions as marked or else predicted, of any value


class Kinds(NamedTuple):
    """A sentence, with the types of its mentions and the columns that they count in."""

    tokens: Tokens
    types: list[str]
    columns: list[str]
    doubt: float = 0.0


def partly_read(shared: Path, name: str, part: str, seed: int) -> Iterator[PartlyRead]:
    """Yield the corpus at each of the SHARES. `part` is "train", or "all" for the whole."""
    if name in WITH_LAYERS:
        yield from _read_at_random(shared / "layers", name, part, seed)
        return
    if name in OF_DOCUMENTS:
        folder = shared / "documents" / OF_DOCUMENTS[name]
        others = read(folder / "test.jsonl") if part == "all" else []
        lines = lines_of([*others, *read(folder / "train.jsonl")][:250])
        sentences = [Sentence(line.tokens, tuple(line.mentions)) for line in lines]
        documents = np.array([line.document for line in lines])
        data = Data(f"{name}-{part}", sentences, [])
    else:
        data = load(shared / "corpora", name)
        sentences = data.train + data.test * (part == "all")
        documents = np.arange(len(sentences)) // IN_DOCUMENT
    firsts: dict[object, Sentence] = {}
    sentences = [firsts.setdefault(sentence.tokens, sentence) for sentence in sentences]
    goals = [int(share * count_tokens(sentences)) for share in SHARES]
    schedule = Schedule(goals[0] // 2, goals[0] // 2, goals[-1])
    stages = list(replay(data.trainer(), "cost_aware", sentences, schedule, seed))
    for goal in goals:
        stage = min(stages, key=lambda stage: abs(count_tokens(stage.labelled) - goal))
        known = {sentence.tokens for sentence in stage.labelled}
        unread = Corpus.of(dict.fromkeys(s.tokens for s in sentences if s.tokens not in known))
        guesses = [_by_type(g.sentence, g.doubt) for g in predict(stage.model, unread)]
        yield _tabulated(list(map(_by_type, sentences)), documents, guesses)


def _by_type(sentence: Sentence, doubt: float = 0.0) -> Kinds:
    types = [span.type for span in sentence.spans]
    return Kinds(sentence.tokens, types, types, doubt)


def _by_value(tokens: Tokens, annotation: Annotation, doubt: float = 0.0) -> Kinds:
    values = (values_in(mention.details) for mention in annotation.mentions)
    columns = [f"{layer}={value}" for said in values for layer, value in said]
    return Kinds(tokens, [mention.type for mention in annotation.mentions], columns, doubt)


def _read_at_random(corpora: Path, name: str, part: str, seed: int) -> Iterator[PartlyRead]:
    with tempfile.TemporaryDirectory() as folder:
        contents = opened(corpora, name, Path(folder, name))
        gold = [e for part in contents.view.parts for e in examples_in(contents, part)]
        numbers = {key: n for n, key in enumerate(dict.fromkeys(e.document for e in gold))}
        if part == "train":
            count = len(read(corpora / name / "train.jsonl"))
            gold = [example for example in gold if numbers[example.document] < count]
        firsts = {example.sentence.tokens: example for example in reversed(gold)}
        truth = [_by_value(e.sentence.tokens, firsts[e.sentence.tokens].annotation) for e in gold]
        documents = np.array([numbers[example.document] for example in gold])
        ranks = np.random.default_rng(seed).permutation(len(firsts)) / len(firsts)
        trainer = project_trainer(contents)
        for share in SHARES:
            known, rest = (
                [e for e, rank in zip(firsts.values(), ranks, strict=True) if (rank < share) == is_]
                for is_ in (True, False)
            )
            model = trainer.train_calibrated([example.sentence for example in known])
            layers = layer_trainer(contents.project, contents.view.schema)
            described = predicted(layers.train(trainer, model, known, True), rest)
            guesses = [
                _by_value(example.sentence.tokens, *guess)
                for example, guess in zip(rest, described, strict=True)
            ]
            yield _tabulated(truth, documents, guesses)


def _tabulated(sentences: list[Kinds], documents: Array, guesses: list[Kinds]) -> PartlyRead:
    """`guesses` are for the distinct unread sentences."""
    frequencies = Counter(column for sentence in sentences for column in sentence.columns)
    columns = sorted(column for column, _ in frequencies.most_common(MOST_COLUMNS))

    def counts(marked: Sequence[Kinds]) -> Array:
        table = np.array([list(map(sentence.columns.count, columns)) for sentence in marked])
        return np.column_stack([table, [len(sentence.types) for sentence in marked]])

    rows = {guess.tokens: row for row, guess in enumerate(guesses)}
    known = [guesses[rows[s.tokens]] if s.tokens in rows else s for s in sentences]
    types = sorted({type_ for sentence in sentences for type_ in sentence.types})
    return PartlyRead(
        np.array([*columns, "all"]),
        documents,
        np.array([count_words("\t".join(sentence.tokens)) for sentence in sentences]),
        counts(sentences),
        np.array([rows.get(sentence.tokens, -1) for sentence in sentences]),
        counts(guesses),
        np.array([guess.doubt for guess in guesses]),
        np.array([len(guess.tokens) for guess in guesses]),
        np.array([list(map(sentence.types.count, types)) for sentence in known]),
    )
