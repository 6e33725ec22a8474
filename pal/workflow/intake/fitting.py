"""Fitting a document that comes in to the project, before it is cut into sentences."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from pal.errors import counted, listed
from pal.formats.readers.registry import Reader
from pal.formats.sources import Source
from pal.formats.standoff.batch_signs import is_signed
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Retyped
from pal.project.folders import STAMP
from pal.project.removals import sentence_key
from pal.text.characters import look_up
from pal.text.corpus import Corpus
from pal.workflow.intake.spellings import Spellings
from pal.workflow.intake.withdrawn import Withdrawn

_BATCH_FILE = re.compile(rf"tolabel_{STAMP.pattern}.*|.*_tolabel_{STAMP.pattern}.*\.ann")


class Fitter:
    """Gives each source the project's spelling and its types' present names."""

    def __init__(self, contents: Contents | None, withdrawn: Withdrawn | None = None) -> None:
        self._contents, self._withdrawn = contents, withdrawn
        self._spellings = Spellings(contents.library if contents else None)

    def fit(self, source: Source) -> Source:
        if self._withdrawn:
            source = self._withdrawn.without_sentences(source)
        source = self._spellings.as_stored(source)
        if not (contents := self._contents) or not contents.ledger.renamings:
            return source
        since = contents.ledger.since(source.exported_at) if source.exported_at else None
        return with_present_names(
            source, contents, (e for e in since or () if isinstance(e, Retyped))
        )


def with_present_names(source: Source, contents: Contents, since: Iterable[Retyped] = ()) -> Source:
    """Give a source's types today's names. It is older than the changes in `since`."""
    types = contents.project.settings.types
    for change in since:
        if set(change.old).isdisjoint(types):  # or else the name is in use again
            source = source.renamed(change.names)
    names = contents.ledger.renamings.successors({*source.types, *source.named_layers}, types)
    for old, new in names.items():
        contents.project.notes.append(f"{old} is read as {new}, which pal types has made it.")
    return source.renamed(names) if names else source


def without_preannotation(
    sources: Iterable[Source], reader: Reader, contents: Contents | None
) -> Iterator[Source]:
    """Yield the sources less a batch's marks, which are a model's until someone reads them."""
    batches = contents.ledger.batches.values() if contents else ()
    sent = {sentence_key(tuple(ids.characters(o.tokens) for o in b.offers)) for b in batches}
    is_batch_file = cache(
        lambda path: (
            reader.reads_disk and (bool(_BATCH_FILE.fullmatch(path.name)) or is_signed(path))
        )
    )
    paths: dict[str, None] = {}
    for source in sources:
        if (
            source.checked
            and not reader.guesses_are_checked
            and _is_batch(source, sent, is_batch_file)
        ):
            paths[str(source.path)] = None
            source = source.unannotated()
        yield source
    if paths:
        reader.findings.notes.append(
            f"Not taken as labels: the marks in {listed(list(paths))}, which PAL sent out as a "
            "batch. Once someone has corrected it, use pal import, or add --checked."
        )


def without_known_guesses(
    sources: Iterable[Source], reader: Reader, contents: Contents
) -> Iterator[Source]:
    """Yield the sources less tagged sentences of the project's, which are no new text."""
    known, left_out = None, 0
    for source in sources:
        if source.path in reader.guessed and source.sentences and not source.checked:
            known = known if known is not None else np.sort(contents.pool.on_record())
            prints = Corpus.of(sentence.tokens for sentence in source.sentences).fingerprints
            numbers = set(np.flatnonzero(look_up(prints, known) >= 0).tolist())
            source, left_out = source.without(numbers), left_out + len(numbers)
        if source.text or source.sentences:
            yield source
    if left_out:
        reader.findings.notes.append(
            f"Left out, as the project has them: {counted(left_out, 'tagged sentence')}."
        )


def _is_batch(source: Source, sent: set[str], is_batch_file: Callable[[Path], bool]) -> bool:
    if "Label Studio" in source.kind:  # which tells what was submitted from what was predicted
        return False
    if source.batch or is_batch_file(source.path):
        return True
    lines = source.text.splitlines() if source.text and sent else []
    lines += (" ".join(sentence.tokens) for sentence in source.sentences if sent)
    return len(lines) > 1 and sentence_key(tuple(lines)) in sent
