"""Withdrawing documents from a project, and following the other clones that have."""

import shutil
from collections.abc import Collection
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from pal.errors import listed
from pal.project import events, ids
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.documents import Document
from pal.project.erasing import Eraser
from pal.project.events import Event, Removed
from pal.project.folders import Project
from pal.project.ledger import event_path
from pal.project.library import Identity, Library, text_numbers
from pal.project.pool import among
from pal.project.removals import Removals, document_key, name_key, row_key, sentence_key
from pal.project.store import records
from pal.text.corpus import Corpus
from pal.text.forms import composed, in_all_forms
from pal.text.sentences import Tokens


class Withdrawal:
    """The withdrawal of some documents. `library` may have undone ones too."""

    def __init__(
        self, contents: Contents, library: Library, identities: Collection[Identity]
    ) -> None:
        self.library, self.identities = library, identities
        self.going = [record for identity in identities for record in library.records[identity]]
        names = {head[:2] for _, head in self.going}
        self.staying = [identity for identity in contents.library.records if identity not in names]
        self.keys = {key for _, key in identities}
        self.texts = self.keys - {key for _, key in self.staying}
        # A twin whose addition was undone is no reason for the text to stay, so it goes too.
        self.going += [
            (path, head)
            for path, head in library.heads
            if head.key in self.texts and head[:2] not in names
        ]
        self.sentences = [s for key in sorted(self.texts) for s in library.text(key).sentences()]

    def carry_out(self, change: Change, groups: Collection[str] = ()) -> list[Tokens]:
        """Erase the documents, bar the `groups`, and return the sentences that only they had."""
        contents, register = change.contents, change.contents.register
        self._erase_documents(change, groups)
        sentences = list(self.sentences)
        for event in contents.ledger.events:  # a hand may have cut or spelt them differently
            refs = (*event.judgements, *(event.pooled if isinstance(event, events.Edited) else ()))
            sentences += (ref.tokens for ref in refs if ids.stem(ref.id) in self.texts)
        sentences = in_all_forms(sentences)
        numbers = contents.library.numbers
        theirs = np.isin(
            text_numbers(register.starts), [numbers[key] for key in self.texts if key in numbers]
        )
        is_shared = among(Corpus.of(sentences).fingerprints, register.fingerprints[~theirs])
        shared = [sentences[n] for n in np.flatnonzero(is_shared)]
        # A removal names a sentence by a key that its copies have too, however they are spaced.
        sought = set(map(sentence_key, sentences))
        others = (contents.library.text(key) for key in numbers if key not in self.texts)
        shared += (s for other in others for s in other.sentences() if sentence_key(s) in sought)
        kept = set(map(sentence_key, in_all_forms(shared)))
        only = [tokens for tokens in sentences if sentence_key(tokens) not in kept]
        heads = [head for _, head in self.going]
        names = {name_key(head.name, kind) for head in heads for kind in ("document", "file")}
        last = {key for key in self.texts if self.texts.issuperset(self.library.twins(key))}
        forms = {key for h in heads if h.key in last for key in (h.composed_key, h.twin_of) if key}
        forms |= {sentence_key((composed(self.library.text(key).tokens),)) for key in last}
        twins = [self.library.document(d) for d in self.identities if d[1] not in self.texts]
        keys = {document_key(head.name, head.key) for head in heads}
        keys |= {row_key(twin, tuple(twin.fields)) for twin in twins}
        event = Removed(
            texts=tuple(sorted(self.texts)),
            sentences=tuple(sorted(set(map(sentence_key, only)))),
            other_forms=tuple(sorted(forms)),
            names=tuple(sorted(names | {name_key(group, "group") for group in groups})),
            documents=tuple(sorted(keys)),
            columns=tuple(sorted({tuple(twin.fields) for twin in twins})),
            shared_texts=tuple(sorted(self.keys - self.texts)),
            # Another clone's pool may hold any of them. This one's loses just those that it has.
            gone=tuple(register.fingerprints[theirs].tolist()),
        )
        positions = np.flatnonzero(np.append(theirs, False)[contents.pool.rows])
        change.leaving = contents.pool.corpus.fingerprints[positions].tolist()
        (removal := Removals()).apply(event)
        _erase(change, event, removal, self.texts, models=True)
        return only

    def _erase_documents(self, change: Change, groups: Collection[str]) -> None:
        """Delete the documents' records, and the groups' names from those that have left them."""
        going = {head[:2] for _, head in self.going}
        paths = {path for path, _ in self.going}
        paths |= {path for path, head in self.library.heads if composed(head.group) in groups}
        for path in sorted(paths):
            kept = (d for d in records.read_lines(path, Document) if (d.name, d.key) not in going)
            new = (_without_group(d) if composed(d.group) in groups else d for d in kept)
            change.put(path, b"".join(map(records.encode, new)) or None)


def _without_group(document: Document) -> Document:
    fields = {c: "" if str(v).strip() == document.group else v for c, v in document.fields.items()}
    return replace(document, group="", fields=fields)


def _erase(change: Change, event: Event, removals: Removals, texts: set[str], models: bool) -> None:
    """Record `event`, and with it take these texts out of all files but the documents' own."""
    project, ledger = change.project, change.contents.ledger
    Eraser(change, removals, texts, is_removal=isinstance(event, Removed)).erase(models)
    slots = tuple(slot for slot in ledger.standing if ids.stem(slot[0]) in texts)
    # First, so that a crash leaves none behind. A cache costs only time.
    _delete_caches(project)
    change.record(event, keep_older=False, erased=slots)
    _delete_caches(project)
    project.removals_path.write_text("\n".join(removal.key for removal in ledger.in_force(Removed)))


def catch_up(contents: Contents, is_merged: bool) -> bool:
    """Follow the removals that another clone has made. Says whether it changed anything.

    A merge may also bring in what a clone wrote before it had heard of this one's removals.
    """
    project, ledger, library = contents.project, contents.ledger, contents.library
    if not (removals := ledger.removals):
        return False
    texts = {key for key in removals.texts if key not in library.numbers}
    followed = project.removals_followed()
    # A copy that was made after a removal has nothing from before it.
    began = (project.state_dir / ".gitignore").stat().st_mtime_ns
    is_news = any(
        removal.key not in followed
        and (path := event_path(project, removal)).exists()
        and path.stat().st_mtime_ns > began
        for removal in ledger.in_force(Removed)
    ) or any(
        ids.stem(ref.id) in texts
        for ref in (*ledger.placed.values(), *ledger.opinions, *ledger.drafts.values())
    )
    if is_news or is_merged:
        _erase(Change(contents), events.Edited(), removals, texts, models=is_news)
        if is_news:
            project.notes.append(
                "The documents that another clone has removed are now erased here too."
            )
    elif barred := _barred(library, removals):
        Withdrawal(contents, library, barred).carry_out(Change(contents))
        project.notes.append(
            f"Erased, as a clone added them while another removed them or their group: "
            f"{listed([name for name, _ in barred])}."
        )
    else:
        return False
    return True


def _barred(library: Library, removals: Removals) -> list[Identity]:
    return [
        identity
        for identity, parts in library.records.items()
        if removals.bars(parts[0][1], library.group_of(identity))
    ]


def _delete_caches(project: Project) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(project.state_dir / "cache")
