"""Recording an event, and rewriting the column files to match, in one transaction.

The page, imports and annotated files all come this way, under the project's lock.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from pal.formats.columns.pool import guard_first_line, text_blocks, with_ending
from pal.project import events
from pal.project.contents import Contents
from pal.project.events import Event, Judgement, Slot, Written
from pal.project.index import Spooled
from pal.project.ledger import event_path
from pal.project.library import Library, text_numbers
from pal.project.losses import Losses
from pal.project.overruling import with_consequences
from pal.project.pool import Pool
from pal.project.reconcile.folders import skipped_file
from pal.project.register import Register
from pal.project.store import pool_cache, records
from pal.project.store.transaction import Transaction, free_name
from pal.project.widening import with_offered
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens, as_text

E = TypeVar("E", bound=Event)


_TEXTS_AT_ONCE = 200


class Amount(NamedTuple):
    sentences: int
    tokens: int


class Change:
    """`contents` must have been read under the lock that is still held."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.project = contents.project
        self.transaction = Transaction(self.project.state_dir)
        self.overlay: records.Overlay = {}  # of the documents
        self.spooled: dict[Path, Spooled] = {}  # new files of documents
        self.files: dict[str, Written] = {}
        self.moves: dict[Path, Path] = {}  # files to rename, whatever else happens to them
        self.leaving: list[int] | None = None  # if fewer than its event calls gone are in the pool
        self.removed: list[int] = []  # positions in the pool
        self.inserted = Amount(0, 0)
        self.notes: list[str] = []  # on what its events have taken out of the annotation
        self._pooled = b""

    def write(self, path: Path, content: str | bytes | None) -> None:
        """Write or delete a file so that undo can restore it. What was there goes to replaced/."""
        older = ""
        if path.exists():
            kept = free_name(self.project.replaced_path(path, records.digest_of(path)))
            self.transaction.copy(path, kept)
            older = self.project.relative(kept)
        data = content.encode() if isinstance(content, str) else content
        self.put(path, data)
        written = Written(None if data is None else sha256(data).hexdigest(), older)
        self.files[self.project.relative(path)] = written

    def write_documents(self, path: Path, documents: Spooled) -> None:
        """Write a new file of documents block by block, and record it so that it can be undone."""
        digest = sha256()
        for block in documents.blocks():
            digest.update(block)
        self.transaction.write(path, documents.blocks())
        self.files[self.project.relative(path)] = Written(digest.hexdigest(), "")
        self.spooled[path] = documents

    def put(self, path: Path, content: bytes | None) -> None:
        """Write or delete a file for good."""
        if content is None:
            self.transaction.delete(path)
        else:
            self.transaction.write(path, content)
        if path.parent == self.project.documents_dir:
            self.overlay[path] = content

    def record_step(self, step: Sequence[events.OnPage], log: Path) -> None:
        """Record events of the page as one.

        To be quick, it leaves the pool file to a later command, unless `leaving` is set.
        """
        recorded, lines = self._apply(step, keep_older=False), []
        if self.leaving is not None:
            self._settle_pool(recorded[-1], ())
        for event in recorded:
            if isinstance(event, events.Answer):
                lines.append(records.encode(event))
            else:
                self.transaction.write(event_path(self.project, event), records.encode(event))
        if lines:
            earlier = log.read_bytes().rstrip() + b"\n" if log.exists() else b""
            self.transaction.write(log, earlier.lstrip() + b"".join(lines))
        self.transaction.commit()

    def record(
        self,
        event: E,
        taken: Collection[int] = (),
        keep_older: bool = True,
        erased: Sequence[Slot] = (),
    ) -> E:
        """Record a command's event. `taken` are the pool positions of the sentences it names.

        The `erased` judgements leave the files, and the record does not name them.
        """
        whole = replace(event, withdrawn=(*event.withdrawn, *erased))
        (applied,) = self._apply([whole], keep_older)
        self.project.notes.extend(() if erased else self.notes)
        event = replace(applied, withdrawn=event.withdrawn)
        self._settle_pool(event, taken)
        corpus, rows = self.contents.pool.corpus, self.contents.pool.rows
        if not isinstance(event, events.Undone | events.Removed | events.Edited):
            bare = tuple((n, corpus[n]) for n in self.removed if rows[n] < 0)
            event = replace(event, files=self.files, left_pool=tuple(self.removed), left_bare=bare)
        if isinstance(event, events.Added):
            event = replace(event, pooled=self._pooled)
        self.transaction.write(event_path(self.project, event), records.encode(event))
        for source, path in self.moves.items():
            self.transaction.move(source, free_name(path))
        self.transaction.commit()
        return event

    def _apply(self, new: Sequence[E], keep_older: bool) -> list[E]:
        ledger, filing = self.contents.ledger, self.contents.filing
        skipped = ledger.skipped if isinstance(new[0], events.Undone) else None
        losses, types, applied = Losses(), self.project.settings.types, []
        for event in (with_offered(event, self.project.settings) for event in new):
            applied.append(
                ledger.append(with_consequences(event, ledger, self.contents.listed, losses), types)
            )
        self.notes = losses.notes(ledger)
        slots = [slot for e in new for slot in (*e.withdrawn, *(j.slot for j in e.judgements))]
        skips_change = any(not file or (id_, "") in ledger.standing for id_, file in slots)
        if skips_change or (skipped is not None and skipped != ledger.skipped):
            self.transaction.write(self.project.skipped_path, skipped_file(ledger))
        if isinstance(new[0], events.Retyped):
            slots = list(filing.paths)
        changes: dict[Slot, Judgement | None] = {slot: ledger.standing.get(slot) for slot in slots}
        for path, content in filing.rewritten(changes).items():
            if keep_older:
                self.write(path, content)
            else:
                self.put(path, content)
        return applied

    def _settle_pool(self, event: Event, taken: Collection[int]) -> None:
        contents, file = self.contents, self.contents.pool_file
        library = contents.library
        if self.overlay or self.spooled:
            library = Library(self.project, self.overlay, spooled=self.spooled)
        pool = Pool(contents.pool.corpus, Register(library, contents.ledger))
        difference = pool.difference(None, event.gone if self.leaving is None else self.leaving)
        self.removed = _preferring(pool.corpus, difference.stale, taken)
        self._pooled = pool.register.fingerprints[difference.missing].astype("<u8").tobytes()
        texts, rows = _whole_texts(pool.register, difference.missing, contents.library)
        insert = pool.insertions(rows, difference.missing_bare)
        if isinstance(event, events.Undone):
            insert = self._as_before(event, insert)
        sentences = [tokens for run in insert.values() for tokens in run]
        self.inserted = Amount(len(sentences), sum(map(len, sentences)))
        added = self._counted(library.text(key).tokens for key in texts)
        if file and (self.removed or insert or texts):
            if not self.transaction.touches(file.path):  # undo may have a copy to go back to
                edited = pool_cache.edited(self.project, file, self.removed, insert)
                content = with_ending(edited, text_blocks(added, file.line_end))
                content = content if file.has_header else guard_first_line(content)
                self.transaction.write(file.path, content)
        elif not file and isinstance(event, events.Added):
            blocks = text_blocks(chain([as_text(sentences)], added))
            self.transaction.write(self.project.pool_path, guard_first_line(blocks))

    def _counted(self, texts: Iterable[str]) -> Iterator[str]:
        """Yield the texts a few hundred at a time, and count them as inserted."""
        rest = iter(texts)
        while text := "\n".join(islice(rest, _TEXTS_AT_ONCE)):
            sentences = text.count("\n") + 1
            tokens = sentences + text.count("\t")
            self.inserted = Amount(
                self.inserted.sentences + sentences, self.inserted.tokens + tokens
            )
            yield text

    def _as_before(
        self, event: events.Undone, insert: dict[int, list[Tokens]]
    ) -> dict[int, list[Tokens]]:
        """Return the insertions, with the undone event's bare sentences where they used to be."""
        target = next(
            earlier_event
            for earlier_event in self.contents.ledger.events
            if earlier_event.key == event.target
        )
        ledger, end = self.contents.ledger, len(self.contents.pool.corpus)
        earlier = {position: number for number, position in enumerate(target.left_pool)}
        judged = {j.tokens for j in ledger.standing.values()} if target.left_bare else set()
        placed: dict[int, list[Tokens]] = defaultdict(list, insert)
        at_end = placed.pop(end, [])
        for position, tokens in target.left_bare:
            if tokens in at_end:
                at_end.remove(tokens)
            elif isinstance(target, events.Sent) or tokens in judged:
                continue
            placed[min(position - earlier[position], end)].append(tokens)
        placed[end] += at_end
        return {position: run for position, run in placed.items() if run}


def _whole_texts(
    register: Register, rows: list[int], before: Library
) -> tuple[list[str], list[int]]:
    """Return the new texts that go into the pool whole, which is quicker, and the other rows."""
    library, numbers = register.library, text_numbers(register.starts[rows])
    if library is before:
        return [], rows
    counts = np.bincount(numbers, minlength=len(library.texts)).tolist()
    is_whole = [
        count == head.sentences and head.key not in before.numbers
        for count, (_, head) in zip(counts, library.texts, strict=True)
    ]
    keys = [head.key for (_, head), is_in in zip(library.texts, is_whole, strict=True) if is_in]
    return keys, np.array(rows, int)[~np.array(is_whole, bool)[numbers]].tolist()


def _preferring(corpus: Corpus, stale: Sequence[int], taken: Collection[int]) -> list[int]:
    """Return the stale positions, with the copies that were taken in place of identical ones."""
    wanted = defaultdict(list)
    for position in set(taken).difference(stale):
        wanted[int(corpus.fingerprints[position])].append(position)
    keep, chosen = set(taken), []
    for position in stale:
        others = wanted[int(corpus.fingerprints[position])]
        chosen.append(others.pop() if others and position not in keep else position)
    return sorted(chosen)
