"""Gathering what the layers' learners need from a project: examples, documents and vocabularies."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pal.annotation.layers import NESTED
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.learning.layers.codes.short_forms import short_forms_in
from pal.learning.layers.describer import Describer, LayerTrainer
from pal.learning.layers.examples import Example
from pal.learning.passages import Passages, ShortForms
from pal.project import ids
from pal.project.contents import Contents, without_copies
from pal.project.events import Judgement, Ref
from pal.project.folders import Project
from pal.project.labelled import Labelled, require_chunks
from pal.project.library import text_numbers
from pal.project.store.index_cache import code_index
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Tokens
from pal.workflow.training.resources import project_trainer


def layer_trainer(project: Project, schema: Schema) -> LayerTrainer:
    return LayerTrainer(schema, {v: code_index(project, v.path) for v in schema.vocabularies})


def train_describer(
    contents: Contents, calibrated: bool = False, schema: Schema | None = None
) -> Describer:
    """Return the project's chain model, with every layer of a schema: by default, its own."""
    require_chunks(contents.project, contents.labelled)
    layers = layer_trainer(contents.project, contents.view.schema if schema is None else schema)
    trainer = project_trainer(contents)
    model = (trainer.train_calibrated if calibrated else trainer.train)(contents.for_training())
    return layers.train(trainer, model, training_examples(contents), calibrated)


def training_examples(contents: Contents) -> list[Example]:
    """Return the labelled sentences, less copies of test sentences. None if no layer is learnt."""
    if not contents.view.schema:
        return []
    tested = set(contents.view.tested)
    return [e for e in examples_in(contents, contents.labelled) if e.sentence.tokens not in tested]


def examples_without(
    project: Project, examples: Sequence[Example], tested: Sequence[Tokens]
) -> list[Example]:
    """Return those that are no copies of test sentences, with a note on the others."""
    kept = {s.tokens for s in without_copies(project, [e.sentence for e in examples], tested)}
    return [example for example in examples if example.sentence.tokens in kept]


def examples_in(contents: Contents, part: Labelled) -> list[Example]:
    return examples_of(contents, zip(part.judgements, part.sentences, strict=True))


def examples_of(contents: Contents, labels: Iterable[tuple[Judgement, Sentence]]) -> list[Example]:
    """Return labels as examples. In a dispute, only what all versions share is known."""
    view, pairs = contents.view, list(labels)
    keys = [ids.stem(j.id) if contents.library.has(j.id) else None for j, _ in pairs]
    short_forms = _short_forms(contents, keys)

    def known(label: Judgement) -> Annotation:
        annotation = view.annotation(label)
        if label.id in view.disputes:
            return replace(annotation, layers=annotation.layers - {NESTED})
        return annotation

    return [
        Example(sentence, known(label), key, forms)
        for (label, sentence), key, forms in zip(pairs, keys, short_forms, strict=True)
    ]


def pool_passages(contents: Contents, positions: Array) -> Passages:
    """Return these sentences of the pool, with the short forms that their documents define."""
    pool, library = contents.pool, contents.library
    if not contents.view.schema.vocabularies:
        return Passages.apart(pool.corpus.take(positions))
    rows = pool.rows[positions]
    texts = iter(text_numbers(contents.register.starts[rows[rows >= 0]]).tolist())
    keys = [library.texts[next(texts)][1].key if row >= 0 else None for row in rows.tolist()]
    named = [key or number for number, key in enumerate(keys)]
    return Passages.of(pool.corpus.take(positions), named, _short_forms(contents, keys))


def passages_of(contents: Contents, refs: Sequence[Ref]) -> Passages:
    """Return sentences that are not in the pool, with their documents' short forms."""
    keys = [ids.stem(ref.id) if contents.library.has(ref.id) else None for ref in refs]
    named = [key or number for number, key in enumerate(keys)]
    return Passages.of(Corpus.of(ref.tokens for ref in refs), named, _short_forms(contents, keys))


def _short_forms(contents: Contents, keys: Sequence[str | None]) -> list[ShortForms]:
    if not contents.view.schema.vocabularies:
        return [{}] * len(keys)
    texts = list(dict.fromkeys(filter(None, keys)))
    defined = short_forms_in(contents.library.text(key).sentences() for key in texts)
    by_key = dict(zip(texts, defined, strict=True))
    return [by_key[key] if key else {} for key in keys]
