"""Reading what a model learns from: the pool, and the files that the settings name."""

from pal import progress
from pal.errors import PalError
from pal.formats.files import read_word_list
from pal.formats.pool import PoolFile, read_pool
from pal.formats.vectors import read_vectors
from pal.learning.feature_sets import Resources
from pal.learning.training import Trainer
from pal.learning.word_vectors import WordVectors
from pal.project.folders import Project


def load_pool(project: Project) -> PoolFile:
    if not project.pool_path.is_file():
        raise PalError(
            f"There is no pool: {project.pool_path} is missing. It holds the sentences to choose "
            "from, one token on each line and an empty line after each sentence."
        )
    progress.report("Reading the pool")
    pool = read_pool(project.pool_path)
    if pool.has_header:
        project.notes.append(f"Line 1 of {pool.path} is read as a header, not as a token.")
    return pool


def load_trainer(project: Project) -> Trainer:
    def word_list(setting: str) -> list[str] | None:
        path = getattr(project.settings, setting)
        return read_word_list(project.find(setting, path)) if path else None

    resources = Resources(
        current_words=word_list("current_word_vocabulary"),
        context_words=word_list("context_word_vocabulary"),
        word_vectors=_word_vectors(project),
    )
    return Trainer(project.settings.types, project.settings, resources)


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
