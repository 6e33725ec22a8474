"""What a model is good for once annotation ends: confidences, a whole corpus, and tagging speed.

The speed part needs spaCy, and trains its NER for some minutes.
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pal
from common import (
    ALL,
    SCRATCH,
    Data,
    arguments,
    in_parallel,
    load,
    print_heading,
    print_row,
    within_tokens,
)
from pal.evaluation.simulation import Schedule, replay
from pal.learning.layers.describer import Describer
from pal.learning.models.model import Model
from pal.tagger import Tagger
from pal.text.corpus import Corpus
from pal.text.scores import Score, score
from pal.text.segmentation import segment
from pal.text.sentences import Sentence, Span, count_tokens
from segmentation import LANGUAGES, read

BINS = 10
ROUND = 0.02  # of the corpus's tokens
SHARES = (0.2, 0.3)
Row = dict[str, Any]


def calibration_error(model: Model, gold: Sequence[Sentence]) -> float:
    """The mean gap between confidence and precision, over bins of equal width, by their size."""
    tagged = model.tag_with_confidence(Corpus.of(sentence.tokens for sentence in gold))
    confidences = np.array([value for _, confidences in tagged for value in confidences])
    right = [
        s in sentence.spans
        for sentence, (guess, _) in zip(gold, tagged, strict=True)
        for s in guess.spans
    ]
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def errors(corpora: Path, name: str, size: int, order: str, seed: int) -> tuple[float, float]:
    """Calibrated, and not."""
    data = load(corpora, name)
    trainer, labelled = data.trainer(), data.sample(size, seed)
    if order == "selected":
        tokens = count_tokens(labelled)
        schedule = Schedule(tokens // 5, tokens // 5, tokens)
        *_, last = replay(trainer, "cost_aware", data.train, schedule, seed)
        labelled = last.labelled
    models = trainer.train_calibrated(labelled), trainer.train(labelled)
    return calibration_error(models[0], data.test), calibration_error(models[1], data.test)


def calibration(corpora: Path, seeds: int) -> None:
    for name in ALL:
        load(corpora, name).trainer()  # learns the vectors once
    print_heading("Labelled sentences", *ALL, "Mean")
    for size, order in ((200, "random"), (2_000, "random"), (200, "selected")):
        jobs = [(corpora, name, size, order, seed) for name in ALL for seed in range(seeds)]
        means = np.reshape(in_parallel(errors, jobs), (len(ALL), seeds, 2)).mean(axis=1)
        cells = (f"{after:.3f} ({before:.3f})" for after, before in (*means, means.mean(axis=0)))
        print_row(f"{size:,} {order}", *cells)


def sentences_of(rows: Iterable[Row], language: str) -> list[Sentence]:
    """With the spans that lie in one sentence and on token edges."""
    found = []
    for row in rows:
        for placed in segment(row["text"], language):
            starts = {start: n for n, (start, _) in enumerate(placed.extents)}
            ends = {end: n + 1 for n, (_, end) in enumerate(placed.extents)}
            sentence = Sentence(placed.tokens, group=str(row["id"]))
            for start, end, type_ in row["label"]:
                if start in starts and end in ends:
                    sentence = sentence.plus([Span(starts[start], ends[end], type_)])
            found.append(sentence)
    return found


def load_documents(documents: Path, name: str) -> tuple[Data, list[Row], list[Row]]:
    train, test = (read(documents / name / f"{part}.jsonl") for part in ("train", "test"))
    return Data(f"{name}-documents", sentences_of(train, LANGUAGES[name]), []), train, test


def whole_f1(documents: Path, strategy: str, encoder: str | None, seed: int) -> list[float]:
    """After each share of the tokens. Spans that PAL's tokens cannot hold count as missed."""
    data, rows, _ = load_documents(documents, "ncbi-disease")
    trainer, gold, tokens = data.trainer(encoder=encoder), data.train, count_tokens(data.train)

    def f1(done: Sequence[Sentence], model: Model) -> float:
        done_ids, labels = set(map(id, done)), {sentence.tokens: sentence for sentence in done}
        guesses = zip(gold, model.tag(sentence.tokens for sentence in gold), strict=True)
        found = score(
            gold, [s if id(s) in done_ids else labels.get(s.tokens, p) for s, p in guesses]
        )
        return 100 * Score(found.correct, found.predicted, sum(len(r["label"]) for r in rows)).f1

    if strategy == "in order":
        parts = (within_tokens(gold, int(share * tokens)) for share in SHARES)
        return [f1(done, trainer.train(done)) for done in parts]
    step = int(ROUND * tokens)
    stages = list(
        replay(trainer, strategy, gold, Schedule(step, step, int(SHARES[-1] * tokens)), seed)
    )
    within = ([s for s in stages if count_tokens(s.labelled) <= share * tokens] for share in SHARES)
    return [f1(states[-1].labelled, states[-1].model) for states in within]


def whole(documents: Path, seeds: int, encoder: str | None) -> None:
    load_documents(documents, "ncbi-disease")[0].trainer()
    print_heading("Order", *(f"F1 at {share:.0%}" for share in SHARES))
    runs = [
        ("in order", None),
        ("cost_aware", None),
        *[("cost_aware", encoder)] * bool(encoder),
    ]
    for strategy, run_encoder in runs:
        jobs = [
            (documents, strategy, run_encoder, seed)
            for seed in range(1 if strategy == "in order" else seeds)
        ]
        results = [whole_f1(*job) for job in jobs] if run_encoder else in_parallel(whole_f1, jobs)
        print_row(
            strategy + " with an encoder" * bool(run_encoder), *np.mean(results, axis=0).tolist()
        )


def train_spacy(rows: Sequence[Row], language: str, epochs: int) -> Any:
    """spaCy's NER with its default architecture, which is made for the CPU."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline, examples = spacy.blank(language), []
    pipeline.add_pipe("ner")
    for row in rows:
        doc = pipeline.make_doc(row["text"])
        spans = (doc.char_span(*label, alignment_mode="expand") for label in row["label"])
        doc.ents = spacy.util.filter_spans(filter(None, spans))
        examples.append(Example(pipeline.make_doc(row["text"]), doc))
    optimiser = pipeline.initialize(lambda: examples)
    for _ in range(epochs):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 4):
            pipeline.update(batch, drop=0.1, sgd=optimiser)
    return pipeline


def speed(documents: Path, epochs: int) -> None:
    import spacy

    print_heading("Documents", "Tagger", "Seconds", "Processor seconds", "F1", "Times as fast")
    for name, language in LANGUAGES.items():
        data, train, test = load_documents(documents, name)
        with tempfile.TemporaryDirectory() as folder:
            trained = Tagger(Describer(data.trainer().train_calibrated(data.train)), language)
            Path(folder, "model.npz").write_bytes(trained.to_bytes())
            model = pal.load(Path(folder, "model.npz"))
        if not (kept := SCRATCH / data.name / f"spacy_{epochs}").exists():
            train_spacy(train, language, epochs).to_disk(kept)
        pipeline = spacy.load(kept)

        def with_spacy(texts: list[str], pipeline: Any = pipeline) -> list[set[Any]]:
            docs = pipeline.pipe(texts, batch_size=64)
            return [{(e.start_char, e.end_char, e.label_) for e in doc.ents} for doc in docs]

        def with_pal(texts: list[str], model: Tagger = model) -> list[set[Any]]:
            return [{chunk[:3] for chunk in chunks} for chunks in model.pipe(texts)]

        theirs, ours = race(with_spacy, train, test), race(with_pal, train, test)
        for title, (seconds, used, f1) in (("spaCy", theirs), ("PAL", ours)):
            print_row(name, title, f"{seconds:.2f}", f"{used:.2f}", f1, theirs[0] / seconds)


def race(
    tag: Callable[[list[str]], list[set[Any]]], train: list[Row], test: list[Row]
) -> list[float]:
    """The least time of three to tag all the documents, and the F1 on the test documents."""
    texts, times = [row["text"] for row in (*test, *train)], []
    for _ in range(3):
        start = time.perf_counter(), time.process_time()
        found = tag(texts)[: len(test)]
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    gold = [set(map(tuple, row["label"])) for row in test]
    right = sum(len(a & b) for a, b in zip(found, gold, strict=True))
    return [*min(times), 100 * Score(right, sum(map(len, found)), sum(map(len, gold))).f1]


def main() -> None:
    parser = arguments(__doc__, ["calibration", "whole", "speed"])
    parser.add_argument("documents", type=Path, help="the folder that holds the raw documents")
    parser.add_argument("--encoder", help="for a further row of the whole-corpus table")
    parser.add_argument("--epochs", type=int, default=12, help="of spaCy's training")
    options = parser.parse_args()
    if "calibration" in options.parts:
        calibration(options.corpora, options.seeds)
    if "whole" in options.parts:
        whole(options.documents, options.seeds, options.encoder)
    if "speed" in options.parts:
        speed(options.documents, options.epochs)


if __name__ == "__main__":
    main()
