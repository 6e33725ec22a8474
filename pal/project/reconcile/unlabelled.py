"""Matching the pool file and the file of skipped sentences to the ledger.

What a hand changes in them stands. But the ledger knows better about the sentences that the page
has just answered, and after a merge about all of them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pal.formats.columns.pool import PoolFile
from pal.project import documents, ids
from pal.project.claims import Claims
from pal.project.documents import Document
from pal.project.events import Edited, Judgement, Ref
from pal.project.pool import Pool, among
from pal.project.reconcile.realign import left_over, realign
from pal.project.register import DROPPED
from pal.text.sentences import Tokens, as_text

_MOST_RECUT = 200  # sentences in a row; more than that is other text, not a correction


def reconcile_skipped(in_file: Sequence[Tokens], shown: Sequence[Judgement], pool: Pool) -> Edited:
    """Return to the pool what a hand has taken out of the file, and skip what it has put in.

    `shown` is what the file had. Edits to labels may since have hidden a skip, or uncovered one.
    """
    before = {judgement.id: judgement for judgement in shown}
    now = {judgement.id: judgement for judgement in pool.register.ledger.skipped}
    spare, withdrawn = Counter(in_file), []
    for id_, judgement in (before | now).items():
        if spare[judgement.tokens]:
            spare[judgement.tokens] -= 1
        elif id_ in before and id_ in now:
            withdrawn.append(judgement.slot)
    new = list(spare.elements())
    refs = Claims(pool, new).take(new, from_pool=True) if new else []
    judgements = (Judgement(ref.id, ref.tokens, ref.edges, source="hand") for ref in refs)
    return Edited(judgements=tuple(judgements), withdrawn=tuple(withdrawn))


@dataclass
class Repair:
    """What the ledger learns from the pool file, and how the file has to change."""

    event: Edited
    remove: list[int]
    insert: dict[int, list[Tokens]]


def reconcile_pool(pool: Pool, trusted: Collection[str] | None, gone: Collection[int]) -> Repair:
    """Compare the pool file with the ledger, which is right about `trusted` ids, or else all."""
    register, difference = pool.register, pool.difference(trusted, gone)

    def is_trusted(id_: str) -> bool:
        return trusted is None or id_ in trusted

    rows = {row: register.id_of(row) for row in _returning_first(pool, difference.missing, trusted)}
    deleted = [row for row, id_ in rows.items() if not is_trusted(id_)]
    restored, stale, replaced = _restored(pool, deleted, difference.stale)
    pieces, recut = _recut(
        pool, deleted := [row for row in deleted if row not in replaced], difference.stale
    )
    rest = [part for _, part in left_over([register.ref(row) for row in sorted(recut)], pieces)]
    dropped = [rows[row] for row in deleted if row not in recut] + [part.id for part in rest]
    dropped += [ref.id for ref in difference.missing_bare if not is_trusted(ref.id)]
    event = Edited(
        pooled=(*difference.found, *restored, *pieces, *rest),
        dropped=tuple(dropped),
        recut=tuple(map(register.id_of, sorted(recut | replaced))),
    )
    back = [row for row, id_ in rows.items() if is_trusted(id_)]
    bare = (ref for ref in difference.missing_bare if is_trusted(ref.id))
    return Repair(event, stale, pool.insertions(back, bare))


def _returning_first(pool: Pool, missing: list[int], trusted: Collection[str] | None) -> list[int]:
    """Return the missing rows. Among identical copies, those on their way back come first."""
    register = pool.register
    if not missing or not trusted:
        return missing
    starts, _ = register.library.places(filter(register.library.has, trusted))
    returning = defaultdict(list)
    for row in np.setdiff1d(pool.expected[among(register.starts[pool.expected], starts)], missing):
        returning[register.fingerprints[row]].append(int(row))
    chosen = []
    for row in missing:
        copies = returning[register.fingerprints[row]]
        chosen.append(copies.pop() if copies and register.id_of(row) not in trusted else row)
    return sorted(chosen)


def _restored(
    pool: Pool, deleted: list[int], stale: list[int]
) -> tuple[list[Ref], list[int], set[int]]:
    """Find the sentences that a hand has put back as their document has them, in place of edits.

    Returns those, the positions that are still stale, and the rows that they replace.
    """
    register, library, gone = pool.register, pool.register.library, set(deleted)
    positions = {int(pool.corpus.fingerprints[position]): position for position in stale}
    starts = library.starts if deleted and stale else np.zeros(0)
    refs = dict[int, Ref]()
    replaced = set[int]()
    for row in deleted if stale else ():
        first = np.searchsorted(library.ends, register.starts[row], "right")
        end = np.searchsorted(starts, register.ends[row])
        for number in range(first, end):
            id_ = library.id_at(int(starts[number]), int(library.ends[number]))
            position = positions.get(int(library.fingerprints[number]))
            rows = register.overlapping(id_)
            is_edit = library.fingerprints[number] != register.fingerprints[row]
            if (
                position is not None
                and is_edit
                and all(r in gone or register.states[r] == DROPPED for r in rows)
            ):
                refs.setdefault(position, library.ref(id_))
                replaced.update(rows)
    return list(refs.values()), [position for position in stale if position not in refs], replaced


def _recut(pool: Pool, deleted: list[int], stale: list[int]) -> tuple[list[Ref], set[int]]:
    """Return the new sentences that have the place and text of deleted rows, and those rows."""
    if not deleted or not len(pool.bare):
        return [], set()
    present = np.append(-1, np.sort(pool.rows[pool.rows >= 0]))
    gaps = defaultdict(list)  # by the row that stands before them
    for row, before in zip(deleted, present[np.searchsorted(present, deleted) - 1], strict=True):
        gaps[int(before)].append(row)
    new = np.setdiff1d(pool.bare, stale)
    latest = np.maximum.accumulate(np.where(pool.rows >= 0, np.arange(len(pool.rows)), -1))
    follows = np.append(pool.rows, -1)[latest[new]]
    pieces, recut = [], set()
    for before in np.intersect1d(follows, list(gaps)).tolist():
        rows, positions = gaps[before], new[follows == before].tolist()
        if max(len(rows), len(positions)) <= _MOST_RECUT:
            old = list(map(pool.register.ref, rows))
            refs = realign(pool.register.library, old, [pool.corpus[n] for n in positions])
            pieces += (placed := [ref for ref in refs if ref])
            recut |= {row for row, ref in zip(rows, old, strict=True) if _is_in(ref, placed)}
    return pieces, recut


def _is_in(old: Ref, pieces: list[Ref]) -> bool:
    return any(ids.overlap(old.id, piece.id) for piece in pieces)


def marked_documents(file: PoolFile, pool: Pool, stale: Collection[int]) -> list[Document]:
    """Return the documents that a pool file marks, and of which the project knows no sentence."""
    if not file.documents.size or not len(pool.bare):
        return []
    is_new = ~np.isin(file.documents, file.documents[pool.rows >= 0])
    is_new[list(stale)] = False
    sentences = defaultdict(list)
    for position in np.flatnonzero(is_new).tolist():
        sentences[int(file.documents[position])].append(file.corpus[position])
    first = len(pool.register.library.heads) + 1
    return [
        documents.document(f"{file.path.stem}_{number}", None, as_text(tokens))
        for number, tokens in enumerate(sentences.values(), first)
    ]
