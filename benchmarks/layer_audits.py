"""How often an audit's bounds hold in each layer, and how far below the truth they lie.

A random part of a corpus's documents is read. The rest is unread, or has its mentions and gains
its layers late. A model fills it in, and the sample is drawn again and again. The truth is that of
the whole corpus, once the sample has been read too.
"""

import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import arguments, measure, print_heading, print_row
from pal.annotation.layers import NESTED, short_name
from pal.annotation.restricting import restricted
from pal.annotation.schema import Schema
from pal.evaluation.bounds import Evidence, Sampled, chances_of, draw, risk_of, weights_of
from pal.evaluation.claims import (
    Claims,
    Measure,
    count,
    errors_in,
    is_layer,
    layer_measures,
    type_measures,
)
from pal.learning.layers.describer import Described, Describer
from pal.learning.layers.examples import Example
from pal.learning.passages import Passages
from pal.learning.suspects import predict
from pal.project.access import snapshot
from pal.project.contents import Contents
from pal.project.folders import locate
from pal.text.corpus import Array, Corpus
from pal.workflow.audit.pairs import Scope
from pal.workflow.output.unchecked import likeness, open_layers
from pal.workflow.training.layers import examples_in, layer_trainer
from pal.workflow.training.resources import project_trainer

CORPORA = ("context", "conll04", "ddi", "genia", "ncbi-codes")
VOCABULARIES = {"ncbi-codes": ("Disease", "medic.tsv")}
SAMPLE = 300
TARGET = 93


@dataclass
class Population:
    """Each distinct sentence that a model has filled in, with the truth about its copies."""

    read: list[Claims]
    written: list[Claims]
    true: list[list[Claims]]  # an annotator sees the first copy
    doubts: Array


def opened(corpora: Path, name: str, root: Path) -> Contents:
    files = [corpora / name / f"{part}.jsonl" for part in ("train", "test")]
    type_, table = VOCABULARIES.get(name, ("", ""))
    options = [f"--vocabulary={type_}={(corpora / name / table).resolve()}"] * bool(table)
    measure("-m", "pal", "init", root, "--text", *files, *options)
    return snapshot(locate(str(root)))


def predicted(describer: Describer, examples: Sequence[Example]) -> list[Described]:
    corpus = Corpus.of(example.sentence.tokens for example in examples)
    forms = [example.short_forms for example in examples]
    passages = Passages.of(corpus, [example.document for example in examples], forms)
    guesses = describer.predict(passages, lambda part: predict(describer.model, part))
    return [Described(g.annotation, g.doubt + g.layer_doubt) for g in guesses]


def without_layers(example: Example, schema: Schema) -> Example:
    """It keeps its nested mentions, unless those are all that is learnt."""
    kept = {NESTED} if schema.layers != (NESTED,) else set()
    return example._replace(annotation=restricted(example.annotation, kept.__contains__))


def populations(contents: Contents, share: float, seed: int) -> Iterator[tuple[str, Population]]:
    schema, types = contents.view.schema, contents.project.settings.types
    gold = [example for part in contents.view.parts for example in examples_in(contents, part)]
    documents = list(dict.fromkeys(example.document for example in gold))
    chosen = set(np.random.default_rng(seed).permutation(documents)[: int(share * len(documents))])
    read, rest = ([e for e in gold if (e.document in chosen) == side] for side in (True, False))
    trainer, claims = project_trainer(contents), Scope(schema, True).claims
    model = trainer.train_calibrated([example.sentence for example in read])
    describer = layer_trainer(contents.project, schema).train(trainer, model, read, True)

    def key_of(example: Example, is_late: bool) -> Hashable:
        """None for a sentence that has nothing to predict. A repeat is taken for right."""
        tokens, given = example.sentence.tokens, without_layers(example, schema).annotation
        if is_late:
            return likeness(tokens, given, schema) if open_layers(given, schema) else None
        return None if tokens in texts else tokens

    texts = {example.sentence.tokens for example in read}
    for is_late in (False, True):
        copies = defaultdict(list)
        for example in rest:
            copies[key_of(example, is_late)].append(example)
        done = [claims(example.annotation) for example in (*read, *copies.pop(None, ()))]
        firsts = [alike[0] for alike in copies.values()]
        if is_late:
            guesses = describer.complete([without_layers(e, schema) for e in firsts], types)
        else:
            guesses = predicted(describer, firsts)
        true = [[claims(example.annotation) for example in alike] for alike in copies.values()]
        written, doubts = [claims(g.annotation) for g in guesses], [g.doubt for g in guesses]
        yield "late" if is_late else "unread", Population(done, written, true, np.array(doubts))


def replayed(
    population: Population, measures: list[Measure], replays: int, seed: int
) -> list[float]:
    """Return for recall and then precision: the truth, how often the bound holds, and its slack."""
    rows = list(zip(population.written, population.true, strict=True))
    copies = np.array([len(true) for _, true in rows])
    errors = np.array([errors_in(written, true[:1], measures) for written, true in rows], float)
    # What a sentence has, and what is right in all its copies: as predicted, and once it is read
    before, after = (
        np.array(
            [
                [count(said, measures), sum(count(said & t, measures) for t in true)]
                for said, true in sides
            ]
        )
        for sides in (rows, [(true[0], true) for _, true in rows])
    )
    in_read = sum(count(claims, measures) for claims in population.read)
    wanted = in_read + sum(count(claims, measures) for _, true in rows for claims in true)
    weights, rng, runs = weights_of(population.doubts, copies), np.random.default_rng(seed), []
    for _ in range(replays):
        sample, time = draw(weights, rng.random(len(weights)), SAMPLE)
        is_left = ~np.isin(np.arange(len(copies)), sample)
        sampled = Sampled(copies, copies * is_left, chances_of(weights, time), sample)
        evidence = sampled.evidence(
            errors[sample], before[:, [0, 0]], is_clumped=is_layer(measures)
        )
        evidence = evidence.plus(Evidence.of_read(in_read + copies[sample] @ after[sample, 0]))
        right = in_read + before[is_left, 1].sum() + after[sample, 1].sum()
        recall, precision = evidence.recall(risk_of(1)), evidence.precision(risk_of(1))
        runs.append([[right / wanted, recall.low], [right / evidence.chunks, precision.low]])
    truths, lows = np.transpose(runs, (2, 1, 0))
    figures = np.mean([truths, lows <= truths + 1e-9, truths - lows], axis=2)
    return (100 * figures.T).ravel().tolist()


def named_measures(contents: Contents) -> Iterator[tuple[str, list[Measure]]]:
    yield "mentions", type_measures(contents.project.settings.types)
    for each in layer_measures(contents.view.schema):
        name = short_name(each.layer)
        yield (
            {None: name, True: name, False: f"not {name}"}.get(each.value, f"{name}={each.value}"),
            [each],
        )


def main() -> None:
    parser = arguments(__doc__, CORPORA)
    parser.add_argument("--replays", type=int, default=1_000)
    parser.add_argument("--read", type=float, default=0.2, help="the share of the documents")
    parser.add_argument("--seed", type=int, default=0, help="of that choice, and of the samples")
    options = parser.parse_args()
    columns = (
        f"{name}{part}" for name in ("Recall", "Precision") for part in ("", " holds, %", " slack")
    )
    print_heading("Corpus", "The rest is", "Layer", *columns)
    holds = []
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            contents = opened(options.corpora, name, Path(folder, name))
            for kind, population in populations(contents, options.read, options.seed):
                for title, measures in named_measures(contents):
                    if (kind, title) != ("late", "mentions") or contents.view.schema.layers == (
                        NESTED,
                    ):
                        row = replayed(population, measures, options.replays, options.seed)
                        print_row(name, kind, title, *row)
                        holds += row[1::3]
    print(
        f"\n{sum(share >= TARGET for share in holds)} of {len(holds)} bounds hold in {TARGET}% of "
        f"the replays. Mean {np.mean(holds):.1f}%, least {min(holds):.1f}%."
    )


if __name__ == "__main__":
    main()
