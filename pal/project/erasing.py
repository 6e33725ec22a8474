"""Erasing the text of withdrawn documents from records, batches, copies, caches and models."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from itertools import filterfalse
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from pal.errors import PalError
from pal.formats import excision
from pal.formats.standoff.stamps import is_unedited
from pal.project import events, ids, monitoring, suggestions
from pal.project.change import Change
from pal.project.events import Event, Ref, Removed, Slot
from pal.project.file_names import FileNames
from pal.project.folders import Project
from pal.project.ledger import event_files
from pal.project.pool import among
from pal.project.removals import Removals, sentence_key
from pal.project.store import records
from pal.text.sentences import Tokens

R = TypeVar("R", bound=Ref)


class Eraser:
    """`texts` are the keys of those to erase. Files with no ids are searched by sentence."""

    def __init__(
        self, change: Change, removals: Removals, texts: set[str], is_removal: bool
    ) -> None:
        self.change = change
        self.project = change.project
        self.ledger = change.contents.ledger
        self.texts = texts
        self.removals = removals
        self.names = FileNames(self.ledger, removals, texts)
        # Nothing from before a removal can be undone, so what undo would need can go.
        earlier = self.ledger.in_force(Event if is_removal else Removed)
        self.last_final = max((event.number for event in earlier), default=0)

    def erase(self, models: bool) -> None:
        self.records()
        self.batches()
        self.copies()
        self.file_names()
        self.words()
        self.suggestions()
        if models:
            self.models()

    def _is_theirs(self, tokens: Tokens) -> bool:
        return sentence_key(tokens) in self.removals.sentences

    def _goes(self, id_: str, tokens: Tokens) -> bool:
        """Whether a sentence is erased. A bare copy of one is too, unless it is someone's work."""
        if ids.is_bare(id_):
            return self.ledger.state(id_) in ("pool", "dropped") and self._is_theirs(tokens)
        if ids.stem(id_) not in self.change.contents.library.numbers and self._is_theirs(tokens):
            return True
        return ids.stem(id_) in self.texts

    def _others(self, refs: Sequence[R]) -> tuple[R, ...]:
        return tuple(ref for ref in refs if not self._goes(ref.id, ref.tokens))

    def _slots(self, slots: Sequence[Slot]) -> tuple[Slot, ...]:
        return tuple(slot for slot in slots if ids.stem(slot[0]) not in self.texts)

    def records(self) -> None:
        """Take the text and the file names out of the events, which stay as their numbers count."""
        for path in event_files(self.project, {}):
            old = list(records.read_lines(path, events.AnyEvent))
            if (new := list(map(self._without, old))) != old:
                self.change.put(path, b"".join(map(records.encode, new)))

    def _without(self, old: Event) -> Event:
        left_bare = tuple(pair for pair in old.left_bare if not self._is_theirs(pair[1]))
        new = replace(old, judgements=self._others(old.judgements), left_bare=left_bare)
        retracted = (
            version_key
            for version_key in old.retracted
            if ids.stem(version_key[0]) not in self.texts
        )
        new = replace(new, opinions=self._others(old.opinions), retracted=tuple(retracted))
        layers = (layer.without(self.texts) for layer in old.old_layers)
        new = replace(new, old_layers=tuple(layers), drafts=self._others(old.drafts))
        new = replace(new, withdrawn=self._slots(old.withdrawn))
        new = replace(new, holds=tuple(hold for hold in old.holds if hold.unit not in self.texts))
        new = self.names.event(new)
        if new != old or old.number <= self.last_final:
            # Who made some labels, and what they are checked for, can follow from their sources.
            sources = {ids.anonymous_path(path): digest for path, digest in old.sources.items()}
            new = replace(new, files={}, sources=sources)
        match new:
            case events.Sent():
                model = new.model and replace(new.model, uncertain_words=[])
                offers = (
                    replace(o, revises=self._slots(o.revises)) for o in self._others(new.offers)
                )
                return replace(new, offers=tuple(offers), model=model)
            case events.Edited():
                return replace(new, pooled=self._others(new.pooled))
            case events.Answer() if self._goes(new.sentence, new.tokens):
                new = replace(new, before=(), after=())
                return replace(new, status="withdrawn", tokens=(), spans=(), suggested=None)
            case events.Assigned():
                return replace(new, texts=tuple(key for key in new.texts if key not in self.texts))
            case events.Marked():
                return replace(new, phrases=self._others(new.phrases))
            case events.Flagged() if self._goes(new.sentence.id, new.sentence.tokens):
                return replace(new, sentence=Ref(new.sentence.id, ()), note="", clears=new.place[1])
        return new

    def batches(self) -> None:
        for batch in self.ledger.batches.values():
            if keys := {sentence_key(o.tokens) for o in batch.offers if self._goes(o.id, o.tokens)}:
                for path in self.project.tolabel_dir.glob(f"*tolabel_{batch.stamp}.*"):
                    self._excise(path, lambda tokens, keys=keys: sentence_key(tokens) in keys)  # type: ignore[misc]
                # A change of types keeps an .ann file without its text, and it quotes its chunks.
                for folder in (self.project.replaced_dir, self.project.undone_dir):
                    for path in folder.rglob(f"{batch.name}*.ann"):
                        if not path.with_suffix(".txt").exists():
                            self.change.put(path, None)

    def copies(self) -> None:
        project = self.project
        for path in (*project.pool_copies(), *project.pool_path.parent.glob("*.edited*")):
            self._write(excision.from_pool(path, self._is_theirs))
        kept = [*project.replaced_dir.rglob("*"), *project.undone_dir.rglob("*")]
        for folder in (project.labelled_dir, project.evaluation_dir):
            kept += folder.glob("*.edited*")
        for path in kept:
            if path.is_file() and path.parent.name != project.documents_dir.name:
                with suppress(PalError):  # not a file of PAL's, so it is reported and left alone
                    self._excise(path, self._is_theirs)

    def _excise(self, path: Path, unwanted: excision.Unwanted) -> None:
        if path.suffix in (".json", ".jsonl"):
            self._write(excision.from_tasks(path, unwanted))
        elif path.suffix == ".txt" and path.with_suffix(".ann").exists():
            self._write(excision.from_brat(path, unwanted))
        elif path.suffix not in (".ann", ".py"):
            self._write(excision.from_columns(path, self.project.settings.style, unwanted))

    def _write(self, files: dict[Path, str]) -> None:
        for path, text in files.items():
            is_batch = self.project.tolabel_dir in path.parents
            self.change.put(path, text.encode() if text.strip() or is_batch else None)

    def file_names(self) -> None:
        """Rename the files that are named after the documents, and that hold other text too."""
        project = self.project
        files = [
            (labelled_file.columns.path, self.names.name)
            for labelled_file in self.change.contents.labelled_files
        ]
        for path in (*project.replaced_dir.rglob("*"), *project.undone_dir.rglob("*")):
            files += [(path, self.names.backup)] if path.is_file() else []
        for path, renamed in files:
            if (stem := renamed(path.stem)) != path.stem:
                self.change.moves[path] = path.with_stem(stem)

    def suggestions(self) -> None:
        """Erase the suggestions for the text, and rename a source that has a document's name."""
        for path, record in suggestions.all_records(self.project):
            kept = tuple(
                seen for seen in record.sentences if seen.key not in self.removals.sentences
            )
            source = record.source
            if kept and self.removals.has_name(source):
                source = ids.anonymous(source)
                self.change.moves[path] = suggestions.renamed(path, source)
            if (new := replace(record, sentences=kept, source=source)) != record:
                self.change.put(path, records.encode(new) if kept else None)
        if (journal := suggestions.journal_path(self.project)).exists():
            replies, gone = suggestions.read_journal(self.project), self.removals.sentences
            others = (reply for reply in replies if reply.sentences[0].key not in gone)
            self.change.put(journal, b"".join(map(records.encode, others)))

    def words(self) -> None:
        """Erase the single words that monitoring quotes."""
        project = self.project
        for path in project.checks_dir.glob("*.json"):
            for kept in records.read_lines(path, monitoring.Kept):
                check = changed(kept.check, uncertain_words=[])
                self.change.put(path, records.encode(replace(kept, check=check)))
        for path in project.monitoring_dir.glob("round_*.json"):
            with suppress(ValueError, TypeError):
                figures = json.loads(path.read_bytes()) | {"uncertain_words": []}
                self.change.put(path, records.encode(figures))

    def _later_audits(self) -> Iterator[Path]:
        """Yield the prediction files of audits that another clone has drawn since its removals."""
        from pal.project.predictions import Predictions  # loads scipy, which `status` does without

        gone = np.array(
            [n for removal in self.ledger.in_force(Removed) for n in removal.gone], "u8"
        )
        for batch in self.ledger.batches.values():
            path = self.project.audit_path(batch.stamp)
            if (
                batch.sent.number > self.last_final
                and (stored := Predictions.read(path)) is not None
            ):
                erased = gone[~among(gone, self.change.contents.pool.on_record())]
                if (stored.rows(erased) < 0).all():
                    yield path

    def models(self) -> None:
        spared = set(self._later_audits())
        for folder in (self.project.undone_dir, self.project.replaced_dir):
            for path in folder.rglob("*.conf"):  # BRAT's, which list the values of attributes
                if is_unedited(path.read_bytes()):
                    self.change.put(path, None)
        for path in filterfalse(spared.__contains__, models_and_reports(self.project)):
            self.change.put(path, None)
            self.project.notes.append(
                f"{path} was made from the text, and is deleted. Make it again."
            )


def models_and_reports(project: Project) -> Iterator[Path]:
    yield from project.model_dir.glob("*.npz")
    yield from project.audit_path("*").parent.glob("*.npz")
    yield from project.undone_dir.glob("*/audits/*.npz")
    yield from project.output_dir.glob("report.html")
