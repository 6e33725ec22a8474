"""Gathering what a model learns from besides the labels: the text, and files the settings name."""

from collections.abc import Sequence
from pathlib import Path

from pal import progress
from pal.errors import PalError
from pal.formats.files import read_word_list
from pal.formats.vectors import read_vectors
from pal.learning.features.encoder import Encoder
from pal.learning.features.feature_sets import Resources
from pal.learning.features.lexicons import Lexicons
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
        lexicons=load_lexicons(project),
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


def load_lexicons(project: Project) -> Lexicons | None:
    terms = {
        type_: [
            term
            for path in ([paths] if isinstance(paths, str) else paths)
            for term in read_word_list(project.find("lexicons", path))
        ]
        for type_, paths in (project.settings.lexicons or {}).items()
    }
    return Lexicons(terms) if terms else None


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
