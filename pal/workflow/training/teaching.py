"""Choosing the unread text that a project's teacher tags, and teaching the pupil on it."""

import numpy as np

from pal.annotation.schema import Schema
from pal.errors import PalError, counted
from pal.learning.layers.describer import Describer
from pal.learning.models.training import Trainer
from pal.learning.teaching.course import Course
from pal.project.contents import Contents
from pal.project.labelled import require_chunks
from pal.project.library import text_numbers
from pal.project.pool import among
from pal.text.corpus import Array, Corpus, first_of_each, scramble
from pal.text.forms import in_all_forms
from pal.workflow.training.layers import layer_trainer, training_examples
from pal.workflow.training.resources import project_trainer


def uses_pupil(contents: Contents) -> bool:
    """Whether a taught model stands in for the encoder's, as the pool is too large for that."""
    settings = contents.project.settings
    is_large = len(contents.pool.corpus.ids) > settings.tokens_to_teach
    return bool(settings.use_taught_model and settings.encoder and is_large)


def stand_in(contents: Contents, schema: Schema, work: str, calibrated: bool = False) -> Describer:
    """Return the pupil, with a note that it has done this `work`."""
    course = project_course(contents, schema)
    contents.project.notes.append(
        f"The pool is too large to encode, so {work} a faster model, which the encoder's model "
        f"has taught on {counted(len(course.text), 'sentence')}. For the scores of both, run: "
        "pal tag --save-model --distil"
    )
    return course.pupil(calibrated)


def project_course(contents: Contents, schema: Schema) -> Course:
    project, pool = contents.project, contents.pool.corpus
    if project.settings.model_type != "ChainCRF":
        raise PalError('Only a CRF can be taught. Set model_type = "ChainCRF" in settings.py.')
    require_chunks(project, contents.labelled)
    trainer, groups = project_trainer(contents), _groups(contents)
    if not (trainer.resources.encoder or trainer.resources.suggestions):
        raise PalError(
            "There is nothing to teach with: the project has no encoder and no suggestions, and a "
            "model gains nothing from its own tags. Set encoder in settings.py, or run: "
            "pal add --suggestions FILE"
        )
    positions = _sample(contents, trainer, _teachable(contents, groups))
    text, layers = pool.take(positions), layer_trainer(project, schema)
    labelled, examples = contents.for_training(), training_examples(contents) if schema else []
    return Course(trainer, labelled, text, groups[positions].tolist(), layers, examples)


def _groups(contents: Contents) -> Array:
    """Return the document or group of each sentence of the pool, or "" if it has none."""
    library, rows = contents.library, contents.pool.rows
    names = np.array([*(library.unit(head.key) for _, head in library.texts), ""], object)
    groups: Array = names[np.append(text_numbers(contents.register.starts), -1)[rows]]
    return groups


def _teachable(contents: Contents, groups: Array) -> Array:
    """Return the position of one copy of each unread sentence that no test document has.

    Sentences that wait in an audit's sample have left the pool, and their copies are left out.
    """
    register, prints, left = contents.register, contents.pool.corpus.fingerprints, contents.left
    tested = {sentence.group for sentence in contents.evaluation.sentences} - {""}
    # Of a long document, only stretches may be held out. The rest is then for training.
    tested -= {contents.library.unit(hold.unit) for hold in contents.ledger.holds if hold.stretch}
    is_tested = np.array([group in tested for group in groups], bool)
    held = (register.ref(row).tokens for row in np.flatnonzero(register.held).tolist())
    others = [*held, *map(contents.pool.corpus.__getitem__, np.flatnonzero(is_tested).tolist())]
    left = left[~among(prints[left], Corpus.of(in_all_forms(others)).fingerprints)]
    positions: Array = left[first_of_each(prints[left])]
    return positions


def _sample(contents: Contents, trainer: Trainer, positions: Array) -> Array:
    """Return as many of them as `tokens_to_teach` allows, in order. Suggested ones come first.

    Hashes of the text decide, so a later round takes sentences that are already encoded.
    """
    settings, pool = contents.project.settings, contents.pool.corpus
    is_suggested = np.zeros(len(positions), bool)
    for source in trainer.resources.suggestions:
        is_suggested |= source.find(pool)[0][positions]
    lots = scramble(pool.fingerprints[positions] ^ np.uint64(settings.random_seed))
    ranking = positions[np.lexsort((lots, ~is_suggested))]
    ranking = ranking if trainer.resources.encoder else ranking[: is_suggested.sum()]
    if not len(ranking):
        why = "no suggestions for any" if len(positions) else "no"
        raise PalError(
            f"There is nothing to teach on: the project has {why} unread text, apart from the "
            "test set's documents."
        )
    lengths = pool.lengths[ranking]
    return np.sort(ranking[lengths.cumsum() - lengths < settings.tokens_to_teach])
