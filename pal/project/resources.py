"""Gathering what a model learns from besides the labels: the text, and files the settings name."""

from collections.abc import Sequence
from pathlib import Path

from pal import progress
from pal.errors import PalError, counted, quote
from pal.formats.files import read_word_list
from pal.formats.lexicons import read_lexicon
from pal.formats.vectors import read_vectors
from pal.learning.features.encoder import Encoder
from pal.learning.features.feature_sets import Resources
from pal.learning.features.lexicons import Lexicons, any_occurs
from pal.learning.features.word_vectors import WordVectors
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.project.contents import Contents
from pal.project.folders import Project
from pal.project.labelled import require_chunks
from pal.project.store import cache, vector_cache
from pal.text.corpus import Corpus


def load_trainer(project: Project, texts: Sequence[Corpus]) -> Trainer:
    settings = project.settings

    def word_list(setting: str) -> list[str] | None:
        path = getattr(settings, setting)
        return read_word_list(project.find(setting, path)) if path else None

    resources = Resources(
        current_words=word_list("current_word_vocabulary"),
        context_words=word_list("context_word_vocabulary"),
        lexicons=load_lexicons(project, texts),
        encoder=_encoder(project),
        word_vectors=_word_vectors(project),
        pool_vectors=vector_cache.pool_vectors(project, texts)
        if settings.needs_pool_vectors
        else None,
    )
    return Trainer(settings.types, settings, resources)


def train_model(contents: Contents) -> Model:
    require_chunks(contents.project, contents.labelled)
    trainer = load_trainer(contents.project, contents.texts)
    return trainer.train(contents.for_training())


def load_lexicons(project: Project, texts: Sequence[Corpus] = ()) -> Lexicons | None:
    """A file that matches nothing in `texts` gets a note."""
    terms: dict[str, list[str]] = {}
    for type_, names in (project.settings.lexicons or {}).items():
        terms[type_] = []
        for name in [names] if isinstance(names, str) else names:
            own = read_lexicon(project.find("lexicons", name), project.notes)
            terms[type_] += own
            if not own:
                project.notes.append(f"The lexicon {name} has no terms.")
            elif any(map(len, texts)) and not any_occurs(own, texts):
                project.notes.append(
                    f"The lexicon {name} matches nothing in the text. It was read as "
                    f"{counted(len(own), 'term')}, such as {quote(own[len(own) // 2])}."
                )
    return Lexicons(terms, normalises=True) if terms else None


def _encoder(project: Project) -> Encoder | None:
    if not (name := project.settings.encoder):
        return None
    given = Path(name).expanduser()
    folders = [folder for folder in (project.root / given, given) if folder.is_dir()]
    return Encoder(str(folders[0].resolve()) if folders else name, cache.cache_dir(project))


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
