"""Keeping what successive models made of the pool, for stopping advice and the report."""

from dataclasses import asdict

from pal.evaluation.stopping import Check, check
from pal.learning.models.model import Model
from pal.project import storage
from pal.project.contents import Contents
from pal.project.store.transaction import Transaction
from pal.text.sentences import count_tokens

_GROWTH_BETWEEN_KEPT = 1.05


def _sizes(contents: Contents) -> list[int]:
    """Larger checks than the labelled data are from before an undo, and are passed over."""
    paths = (contents.project.state_dir / "checks").glob("[0-9]*.json")
    sizes = sorted(int(path.stem) for path in paths if path.stem.isdecimal())
    labelled = count_tokens(contents.labelled.sentences)
    return [size for size in sizes if size <= labelled]


def read_checks(contents: Contents) -> list[Check]:
    """In order of size, and only those with today's types."""
    checks = []
    for size in _sizes(contents):
        path = contents.project.state_dir / "checks" / f"{size}.json"
        try:
            checks.append(Check(**storage.load(path)))
        except TypeError:
            raise storage.damaged(path) from None
    return [own for own in checks if set(own.types) == set(contents.project.settings.types)]


def is_due(contents: Contents) -> bool:
    last = max(_sizes(contents), default=0)
    return count_tokens(contents.labelled.sentences) >= _GROWTH_BETWEEN_KEPT * last


def run_check(contents: Contents, model: Model) -> Check:
    tokens = count_tokens(contents.labelled.sentences)
    return check(model, contents.pool, tokens, contents.project.settings.types)


def keep(contents: Contents, result: Check, transaction: Transaction) -> None:
    path = contents.project.state_dir / "checks" / f"{result.tokens}.json"
    transaction.write(path, storage.dump(asdict(result)))
