"""Withdrawing documents from a project, as when consent is withdrawn."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pal.errors import PalError, quote
from pal.project import events, ids, withdrawal
from pal.project.access import changing
from pal.project.change import Change
from pal.project.documents import Document
from pal.project.folders import Project
from pal.project.index import Head
from pal.project.library import Library, text_numbers
from pal.project.pool import among
from pal.project.store import records
from pal.project.store.lock import serving
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens

_SOUGHT = 100  # sentences, the longest, that other files are searched for
_SHORTEST_SOUGHT = 12  # characters; a shorter sentence may stand anywhere by chance
_BETWEEN_TOKENS = re.compile(rb'\t\S+(?=\r?\n)|", "')  # a column of labels, or a JSON list's commas
_LARGEST_SEARCHED = 500_000_000  # bytes


@dataclass(frozen=True)
class Removal:
    names: list[str]
    sentences: int
    labelled: int
    twins: list[str]  # other documents with the very same text, which therefore stays
    traces: list[Path]  # files that still hold some of the text


def remove(project: Project, names: Sequence[str], confirmed: bool) -> Removal:
    """Each name is a document's or a group's. Unless `confirmed`, it only says what would go."""
    stop = "Stop pal annotate first: its page and its model hold text."
    with serving(project, stop), changing(project) as change:
        contents = change.contents
        undone = sorted(project.undone_dir.glob(f"*/{project.documents_dir.name}/*.jsonl"))
        library = Library(project, {}, undone)
        going = _named(library, names)
        staying = [head for path, head in contents.library.heads if (path, head) not in going]
        texts = {head.key for _, head in going} - {head.key for head in staying}
        keys = {head.key for _, head in going}
        sentences = [tokens for key in sorted(texts) for tokens in library.text(key).sentences()]
        removal = Removal(
            list(dict.fromkeys(head.name for path, head in library.heads if (path, head) in going)),
            len(sentences),
            sum(ids.stem(id_) in texts for id_ in contents.ledger.labelled),
            [head.name for head in staying if head.key in keys],
            [],
        )
        if confirmed:
            own = _erase(change, going, texts, sentences)
            removal.traces.extend(_traces(project, own))
    return removal


def _named(library: Library, names: Sequence[str]) -> set[tuple[Path, Head]]:
    known = {name for _, head in library.heads for name in (head.name, head.group) if name}
    if unknown := [quote(name) for name in names if name not in known]:
        raise PalError(
            f"Nothing was removed: there is no document or group named {', '.join(unknown)}. "
            "A document is named by its file, less the suffix, or by its row's id."
        )
    wanted = set(names)
    found = {(h.name, h.key) for _, h in library.heads if h.name in wanted or h.group in wanted}
    # A document that was given its group later has a record from each time.
    return {(path, head) for path, head in library.heads if (head.name, head.key) in found}


def _erase(
    change: Change, going: set[tuple[Path, Head]], texts: set[str], sentences: list[Tokens]
) -> list[Tokens]:
    """Returns the sentences that no other document has."""
    contents, register = change.contents, change.contents.register
    names = defaultdict(set)
    for path, head in going:
        names[path].add((head.name, head.key))
    for path, own in names.items():
        kept = (d for d in records.read_lines(path, Document) if (d.name, d.key) not in own)
        change.put(path, b"".join(map(records.encode, kept)) or None)
    for earlier in contents.ledger.events:  # a hand may have cut or spelt them differently
        refs = (
            *earlier.judgements,
            *(earlier.pooled if isinstance(earlier, events.Edited) else ()),
        )
        sentences += (ref.tokens for ref in refs if ids.stem(ref.id) in texts)
    numbers = [contents.library.numbers[key] for key in texts if key in contents.library.numbers]
    theirs = np.isin(text_numbers(register.starts), numbers)
    shared = among(Corpus.of(sentences).fingerprints, register.fingerprints[~theirs])
    only = [tokens for tokens, is_shared in zip(sentences, shared, strict=True) if not is_shared]
    keys = tuple(sorted(set(map(withdrawal.sentence_key, only))))
    positions = np.flatnonzero(np.append(theirs, False)[contents.pool.rows])
    # Another clone's pool may hold any of them. This one's loses just those that it has.
    gone = tuple(register.fingerprints[theirs].tolist())
    event = events.Removed(texts=tuple(sorted(texts)), sentences=keys, gone=gone)
    change.leaving = contents.pool.corpus.fingerprints[positions].tolist()
    withdrawal.erase(change, event, texts, keys)
    return only


def _traces(project: Project, sentences: list[Tokens]) -> Iterator[Path]:
    """The files below the project's folder that have one of these sentences, less white space."""
    texts = sorted({"".join(" ".join(tokens).split()) for tokens in sentences}, key=len)[-_SOUGHT:]
    texts = [text for text in texts if len(text) >= _SHORTEST_SOUGHT]
    escaped = (json.dumps(own, ensure_ascii=only)[1:-1] for own in texts for only in (True, False))
    sought = {text.encode() for text in (*texts, *escaped)}
    for path in sorted(project.root.rglob("*")) if sought else ():
        if ".git" in path.parts or not path.is_file() or path.stat().st_size > _LARGEST_SEARCHED:
            continue
        content = _BETWEEN_TOKENS.sub(b"", path.read_bytes()).translate(None, b" \t\r\n")
        if any(text in content for text in sought):
            yield path
