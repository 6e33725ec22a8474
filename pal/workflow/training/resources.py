"""Gathering what a model learns from besides the labels: the text, and files the settings name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pal import progress
from pal.errors import PalError, counted, quote
from pal.formats.files import read_word_list
from pal.formats.lexicons import read_lexicon
from pal.formats.vectors import read_vectors
from pal.learning.encoders.source import Source
from pal.learning.features.encoder import Encoder
from pal.learning.features.feature_sets import Resources
from pal.learning.features.first_pass import FirstPass
from pal.learning.features.lexicons import Lexicons, any_occurs
from pal.learning.features.patterns import Patterns
from pal.learning.features.suggestions import Suggestions, namesake
from pal.learning.features.word_vectors import WordVectors
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.project import suggestions
from pal.project.contents import Contents
from pal.project.events import Retyped
from pal.project.folders import Project
from pal.project.labelled import require_chunks
from pal.project.settings.values import items_of
from pal.project.store import cache, vector_cache
from pal.text.corpus import Corpus

_SENTENCES_IN_GLANCE = 10_000


def load_trainer(project: Project, texts: Sequence[Corpus]) -> Trainer:
    settings = project.settings

    def word_list(setting: str) -> list[str] | None:
        path = getattr(settings, setting)
        return read_word_list(project.find(setting, path)) if path else None

    resources = Resources(
        current_words=word_list("current_word_vocabulary"),
        context_words=word_list("context_word_vocabulary"),
        lexicons=load_lexicons(project, texts),
        patterns=load_patterns(project, texts),
        encoder=_encoder(project),
        word_vectors=_word_vectors(project),
        pool_vectors=vector_cache.pool_vectors(project, texts)
        if settings.needs_pool_vectors
        else None,
    )
    return Trainer(settings.types, settings, resources, cache.record_cache(project))


def project_trainer(contents: Contents) -> Trainer:
    """Return a trainer that has the project's text and suggestions."""
    trainer = load_trainer(contents.project, contents.texts)
    return trainer.with_resources(suggestions=load_suggestions(contents))


def train_model(contents: Contents, calibrated: bool = False) -> Model:
    require_chunks(contents.project, contents.labelled)
    trainer = project_trainer(contents)
    return (trainer.train_calibrated if calibrated else trainer.train)(contents.for_training())


def first_pass(contents: Contents) -> FirstPass | None:
    """Return what can pre-annotate while there is no model, if anything can."""
    project, texts = contents.project, contents.texts
    matchers = [
        matcher
        for matcher in (load_lexicons(project, texts), load_patterns(project, texts))
        if matcher
    ]
    sources = load_suggestions(contents)
    return FirstPass(sources, matchers) if sources or matchers else None


def load_suggestions(contents: Contents) -> list[Suggestions]:
    """Load each source of suggestions, with its types paired to the project's present ones."""
    project, retypings = contents.project, contents.ledger.in_force(Retyped)
    sources = []
    for name, records in suggestions.read_sources(project).items():
        latest = {sentence.hash: sentence for record in records for sentence in record.sentences}
        sentences = {hash_: sentence.chunks for hash_, sentence in latest.items()}
        annotations = {hash_: seen.annotation for hash_, seen in latest.items() if seen.annotation}
        for event in (event for event in retypings if event.is_layer):
            if set(event.old).isdisjoint(project.settings.declared.layers):
                annotations = {hash_: event.annotation(said) for hash_, said in annotations.items()}
        mapped = {theirs: ours for record in records for theirs, ours in record.mapped.items()}
        named = {}
        types = {type_ for chunks in sentences.values() for _, _, type_ in chunks}
        for type_ in types.union(m.type for said in annotations.values() for m in said.mentions):
            if listed_type := listed_now(
                mapped.get(type_, type_), project.settings.types, retypings
            ):
                named[type_] = listed_type
        if sentences:
            source = Suggestions.of(name, sentences, named)
            sources.append(replace(source, named=named, annotations=annotations))
    return sources


def listed_now(name: str, types: Sequence[str], retypings: Sequence[Retyped]) -> str | None:
    for event in retypings:
        if name not in types and namesake(name, event.old):
            name = event.new or ""
    return namesake(name, types)


def load_patterns(project: Project, texts: Sequence[Corpus]) -> Patterns | None:
    """Load the patterns, with a note on each that matches nothing at the start of `texts`."""
    given = project.settings.patterns or {}
    expressions = {type_: list(items_of(suggested)) for type_, suggested in given.items()}
    glances = [corpus.section(0, _SENTENCES_IN_GLANCE) for corpus in texts if len(corpus)]
    for type_, of_type in expressions.items():
        for expression in of_type if glances else ():
            if not any(any(Patterns({type_: [expression]}).matches(text)) for text in glances):
                where = "the text"
                if any(len(text) > _SENTENCES_IN_GLANCE for text in texts):
                    where = f"the first {_SENTENCES_IN_GLANCE:,} sentences"
                project.notes.append(
                    f"The pattern {quote(expression)} for {type_} matches no whole tokens in "
                    f"{where}."
                )
    return Patterns(expressions) if expressions else None


def load_lexicons(project: Project, texts: Sequence[Corpus]) -> Lexicons | None:
    """Load the lexicons, with a note on each file that matches nothing in `texts`."""
    terms: dict[str, list[str]] = {}
    for type_, names in (project.settings.lexicons or {}).items():
        terms[type_] = []
        for name in items_of(names):
            entries = read_lexicon(project.find("lexicons", name), project.notes)
            terms[type_] += entries
            if not entries:
                project.notes.append(f"The lexicon {name} has no terms.")
            elif any(map(len, texts)) and not any_occurs(entries, texts):
                project.notes.append(
                    f"The lexicon {name} matches nothing in the text. It was read as "
                    f"{counted(len(entries), 'term')}, such as {quote(entries[len(entries) // 2])}."
                )
    return Lexicons.of(terms) if terms else None


def encoder_places(project: Project | None) -> list[Path]:
    """Return where a saved model that runs in this project may find its encoder's folder."""
    return list(filter(None, (project.root, _encoder_folder(project)))) if project else []


def _encoder_folder(project: Project) -> Path | None:
    if not (name := project.settings.encoder):
        return None
    given = Path(name).expanduser()
    return next((path.resolve() for path in (project.root / given, given) if path.is_dir()), None)


def _encoder(project: Project) -> Encoder | None:
    if not (name := project.settings.encoder):
        return None
    source = Source(str(name), folder=_encoder_folder(project), near=(project.root.resolve(),))
    return Encoder(source, cache.cache_dir(project), project.settings.encoder_runtime)


def _word_vectors(project: Project) -> WordVectors | None:
    settings = project.settings
    if not (settings.whether_to_use_word2vec or settings.whether_to_use_clustering):
        return None
    progress.report("Reading word vectors")
    path = project.find("model_path", str(settings.model_path))
    vectors = WordVectors(*read_vectors(path, settings.gensim_format))
    if settings.semantic_vector_length not in (None, vectors.width):
        raise PalError(
            f"semantic_vector_length in settings.py is {settings.semantic_vector_length}, but the "
            f"vectors in {path} have length {vectors.width}. Correct the setting or remove it."
        )
    return vectors
