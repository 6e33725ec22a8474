"""Finding the sentences that were typed into one clone's pool, and that a merge has left out.

No record has them, so only git knows that they were there.
"""

import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pal.errors import PalError
from pal.formats.columns.pool import read_pool
from pal.project.folders import Project
from pal.project.pool import Pool, among
from pal.project.removals import sentence_key
from pal.project.store import git, records
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens

_SENTENCE_BREAK = re.compile(rb"\r?\n\r?\n")


def lost_in_merges(project: Project, pool: Pool, overlay: records.Overlay) -> list[Tokens]:
    """Return the sentences that new merges have left out. The overlay notes which were examined."""
    marker = project.state_dir / "merges"
    examined = marker.read_text() if marker.exists() else ""
    head, merges = git.merges_since(project, examined)
    if head != examined:
        overlay[marker] = head.encode()
    lost: dict[Tokens, None] = {}
    for merge in merges:
        base, *sides = (git.pool_at(project, commit) for commit in (merge.base, *merge.sides))
        result = git.pool_at(project, merge.result)
        for side in sides:
            lost |= dict.fromkeys(_only_in(side, [base, result]))
    return _unknown(list(lost), pool) if lost else []


def _only_in(content: bytes, others: list[bytes]) -> list[Tokens]:
    """Return the sentences of one version of the pool that the others lack."""
    blocks = set(_SENTENCE_BREAK.split(content))
    for other in others:
        blocks.difference_update(_SENTENCE_BREAK.split(other))
    if not any(block.strip() for block in blocks):  # as after any round, and quick to tell
        return []
    corpus = _parsed(content)
    known = np.concatenate([_parsed(other).fingerprints for other in others])
    return list(corpus.pick(np.flatnonzero(~among(corpus.fingerprints, known))))


def _parsed(content: bytes) -> Corpus:
    """Parse a version of the pool. One that is none, as with conflict markers, is empty."""
    with TemporaryDirectory() as folder, suppress(PalError):
        (path := Path(folder, "pool")).write_bytes(content)
        return read_pool(path).corpus
    return Corpus.of([])


def _unknown(sentences: list[Tokens], pool: Pool) -> list[Tokens]:
    """Return the sentences that are neither in the pool, nor on record, nor withdrawn."""
    ledger = pool.register.ledger
    is_known = among(Corpus.of(sentences).fingerprints, pool.on_record())
    return [
        tokens
        for tokens, known_already in zip(sentences, is_known, strict=True)
        if not known_already and sentence_key(tokens) not in ledger.removals.sentences
    ]
