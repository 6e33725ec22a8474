"""The method that an event puts on record, since the settings may change after it."""

from pathlib import PureWindowsPath

from pal.learning.options import TWO_ALTERNATIVES
from pal.project.events import SEED_SET, Method
from pal.project.settings.values import Settings


def method_of(settings: Settings, strategy: str = "", is_taught: bool = False) -> Method:
    """Return a selection's method or, with no strategy, that of a model that only predicts."""
    if strategy == SEED_SET:
        return Method(settings.random_seed, strategy=strategy)
    encoder = settings.encoder or ""
    if (path := PureWindowsPath(encoder)).anchor or encoder.startswith(("~", ".")):
        encoder = path.name  # the folders above it may name a person
    resources = {
        "lexicons": settings.lexicons,
        "patterns": settings.patterns,
        "word vectors": settings.whether_to_use_word2vec or settings.whether_to_use_clustering,
    }
    is_ranked = strategy not in ("", TWO_ALTERNATIVES)
    return Method(
        settings.random_seed,
        str(settings.model_type),
        encoder,
        strategy,
        is_ranked and strategy != "random" and bool(settings.inactive_learning),
        is_ranked and bool(settings.prefer_predicted_chunks),
        tuple(name for name, is_used in resources.items() if is_used),
        is_taught,
    )
