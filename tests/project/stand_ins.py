"""What makes thousands of commands quick, and the same on every run."""

from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from random import Random
from unittest.mock import patch

from pal.cli import build_parser
from pal.learning.models.training import Trainer
from tests.helpers import sentence

_train = Trainer.train
_parser = cache(build_parser)


@cache
def stock_model(types):
    """It marks the first word of a sentence, and stands in for any training."""
    return _train(Trainer(types), [sentence(f"[{type_} Word] and more .") for type_ in types] * 5)


class _StoppedClock(datetime):
    @classmethod
    def now(cls):
        return datetime(2026, 1, 1)


@contextmanager
def repeatable(seed=0):
    """Keys come from the seed and time stands still, so two clones work in the same second."""
    keys = Random(seed)
    stand_ins = {"pal.cli.build_parser": _parser, "os.fsync": lambda descriptor: None}
    for module in ("ledger", "folders", "monitoring"):
        stand_ins[f"pal.project.{module}.token_hex"] = lambda size: keys.randbytes(size).hex()
    for module in ("ledger", "folders"):
        stand_ins[f"pal.project.{module}.datetime"] = _StoppedClock
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(patch(name, stand_in))
        yield
