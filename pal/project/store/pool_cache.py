"""Saves a big pool from being parsed again after each round.

One file holds a parse. A small one lists the sentences that have been removed since, and names the
content that this leaves. Any other content, such as a pool edited by hand, is parsed afresh.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np

from pal import __version__
from pal.formats.arrays import UNREADABLE, read_arrays
from pal.formats.columns.pool import PoolFile, is_plain, read_pool
from pal.project.folders import Project
from pal.project.store import records
from pal.project.store.cache import cache_dir
from pal.text.corpus import Array, Corpus, starts_of
from pal.text.sentences import Tokens

SMALLEST_BYTES = 5_000_000


def load_pool(project: Project) -> PoolFile:
    path = project.pool_path
    if (
        path.stat().st_size < SMALLEST_BYTES
        or not is_plain(path)
        or not (folder := cache_dir(project))
    ):
        return read_pool(path)
    with suppress(OSError, *UNREADABLE):
        removals = read_arrays(folder / "pool-removals.npz")
        if removals["content"] == (digest := records.digest_of(path)):
            parse = read_arrays(folder / "pool.npz")
            if parse["name"] == removals["parse"] and str(parse["name"]).startswith(
                f"{__version__} "
            ):
                return _less(path, parse, removals["positions"], str(digest))
    pool = read_pool(path)
    corpus, name = pool.corpus, f"{__version__} {pool.digest}"
    words = np.frombuffer("\n".join(corpus.words).encode(), np.uint8)
    with suppress(OSError):
        np.savez(
            folder / "pool.npz",
            name=name,
            words=words,
            ids=corpus.ids,
            lengths=corpus.lengths,
            lines=pool.lines,
            documents=pool.documents,
            fingerprints=corpus.fingerprints,
        )
        np.savez(
            folder / "pool-removals.npz",
            parse=name,
            content=pool.digest,
            positions=np.zeros(0, int),
        )
    return pool


def _less(path: Path, parse: dict[str, Array], removed: Array, digest: str) -> PoolFile:
    lengths, stays = parse["lengths"], np.ones(len(parse["lengths"]), bool)
    stays[removed] = False
    lines = parse["lines"] - np.cumsum(np.where(stays, 0, lengths + 1))
    whole = Corpus(parse["words"].tobytes().decode().split("\n"), parse["ids"], starts_of(lengths))
    vars(whole)["fingerprints"] = parse["fingerprints"]
    corpus = whole.without(removed, in_place=True)
    documents = parse["documents"][stays] if parse["documents"].size else parse["documents"]
    return PoolFile(path, corpus, lines[stays], False, "\n", digest, documents)


def _following(project: Project, pool: PoolFile, removed: Collection[int]) -> Iterator[bytes]:
    """Yield the pool's content less some sentences, and update the cache as it goes by."""
    digest = sha256()
    for block in pool.edited(removed):
        digest.update(block)
        yield block
    # The file may then begin with an added line, and a document mark may have closed a sentence.
    if 0 in removed or pool.documents.size:
        return
    with suppress(OSError, *UNREADABLE):
        old = read_arrays(path := project.state_dir / "cache/pool-removals.npz")
        if old["content"] == pool.digest:
            left = np.delete(np.arange(len(pool.corpus) + len(old["positions"])), old["positions"])
            positions = np.concatenate([old["positions"], left[list(removed)]])
            np.savez(path, parse=old["parse"], content=digest.hexdigest(), positions=positions)


def edited(
    project: Project, pool: PoolFile, remove: Collection[int], insert: Mapping[int, list[Tokens]]
) -> Iterator[bytes]:
    """Yield the pool's content less some sentences, and with others before the given positions."""
    return pool.edited(remove, insert) if insert else _following(project, pool, remove)
