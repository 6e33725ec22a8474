"""Keeping what successive models made of the pool, for stopping advice and the report."""

from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from msgspec import Struct

from pal.evaluation.stopping import Check, check
from pal.project.contents import Contents
from pal.project.folders import Project
from pal.project.store import records
from pal.project.store.transaction import Transaction
from pal.text.sentences import count_tokens

if TYPE_CHECKING:
    from pal.learning.models.model import Model

_GROWTH_BETWEEN_KEPT = 1.05  # a check takes some 60 kB, so not every retraining keeps one


class Kept(Struct):
    format: int
    check: Check


def check_path(project: Project, tokens: int, key: str) -> Path:
    return project.checks_dir / f"{tokens}_{key}.json"


def _paths(contents: Contents) -> dict[int, Path]:
    """By size. Larger checks than the labelled data are from before an undo, and are left out."""
    paths = records.listing(contents.project.checks_dir, "*_*.json", contents.library.overlay)
    sizes = {int(size): p for p in paths if (size := p.name.partition("_")[0]).isdecimal()}
    labelled = count_tokens(contents.labelled.sentences)
    return {size: path for size, path in sorted(sizes.items()) if size <= labelled}


def read_checks(contents: Contents) -> list[Check]:
    """In order of size, and only those with today's types."""
    overlay, types = contents.library.overlay, set(contents.project.settings.types)
    kept = (own for p in _paths(contents).values() for own in records.read_lines(p, Kept, overlay))
    return [own.check for own in kept if set(own.check.types) == types]


def is_due(contents: Contents) -> bool:
    last = max(_paths(contents), default=0)
    return count_tokens(contents.labelled.sentences) >= _GROWTH_BETWEEN_KEPT * last


def run_check(contents: Contents, model: "Model") -> Check:
    tokens = count_tokens(contents.labelled.sentences)
    return check(model, contents.pool.corpus, tokens, contents.project.settings.types)


def keep(project: Project, result: Check, transaction: Transaction) -> None:
    path = check_path(project, result.tokens, token_hex(4))
    transaction.write(path, records.encode(Kept(records.FORMAT, result)))
