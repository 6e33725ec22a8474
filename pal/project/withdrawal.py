"""Erasing the text of withdrawn documents from records, batches, copies, caches and models."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pal.errors import PalError
from pal.formats import excision
from pal.project import events, ids, monitoring, suggestions
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Event, Ref, Removed
from pal.project.folders import Project
from pal.project.ledger import event_files, event_path
from pal.project.store import records
from pal.text.sentences import Tokens

R = TypeVar("R", bound=Ref)


def sentence_key(tokens: Tokens) -> str:
    """The same however the sentence is spaced or cut."""
    return ids.key_of(re.sub(r"[\s\x1c-\x1e]", "", "".join(tokens)))


def erase(
    change: Change,
    event: Event,
    texts: Collection[str],
    sentences: Collection[str],
    models: bool = True,
) -> None:
    """Record `event`, and with it take these texts out of all files but the documents' own.

    `sentences` are keys, by which the files that have no ids are searched.
    """
    project, ledger = change.project, change.contents.ledger
    eraser = _Eraser(change, set(texts), set(sentences))
    eraser.records()
    eraser.batches()
    eraser.copies()
    eraser.words()
    for path, content in suggestions.without(project, eraser.sentences):
        change.put(path, content)
    if models:
        eraser.models()
    slots = tuple(slot for slot in ledger.standing if ids.stem(slot[0]) in eraser.texts)
    # First, so that a crash leaves none behind. A cache costs only time.
    _delete_caches(project)
    change.record(event, keep_older=False, erased=slots)
    _delete_caches(project)
    _marker(project).write_text("\n".join(own.key for own in ledger.in_force(Removed)))


def catch_up(contents: Contents, is_merged: bool) -> bool:
    """Follow the removals that another clone has made. Says whether it changed anything.

    A merge may also bring in what a clone wrote before it had heard of this one's removals.
    """
    project, ledger = contents.project, contents.ledger
    if not (removals := ledger.in_force(Removed)):
        return False
    texts = {key for own in removals for key in own.texts if key not in contents.library.numbers}
    followed = _marker(project).read_text().split() if _marker(project).exists() else []
    # A copy that was made after a removal has nothing from before it.
    began = (project.state_dir / ".gitignore").stat().st_mtime_ns
    new = [
        own
        for own in removals
        if own.key not in followed
        and (path := event_path(project, own)).exists()
        and path.stat().st_mtime_ns > began
    ]
    traces = [r for r in (*ledger.placed.values(), *ledger.opinions) if ids.stem(r.id) in texts]
    is_news = bool(new or traces)
    if not is_news and not is_merged:
        return False
    sentences = {key for own in removals for key in own.sentences}
    erase(Change(contents), events.Edited(), texts, sentences, models=is_news)
    if is_news:
        project.notes.append(
            "The documents that another clone has removed are now erased here too."
        )
    return True


def _marker(project: Project) -> Path:
    return project.state_dir / "removals"


def _delete_caches(project: Project) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(project.state_dir / "cache")


class _Eraser:
    def __init__(self, change: Change, texts: set[str], sentences: set[str]) -> None:
        self.change = change
        self.project = change.project
        self.ledger = change.contents.ledger
        self.texts = texts
        self.sentences = sentences

    def _is_theirs(self, tokens: Tokens) -> bool:
        return sentence_key(tokens) in self.sentences

    def _goes(self, id_: str, tokens: Tokens) -> bool:
        """A bare sentence with their text goes too, unless it is someone's work."""
        if ids.is_bare(id_):
            return self.ledger.state(id_) in ("pool", "dropped") and self._is_theirs(tokens)
        if ids.stem(id_) not in self.change.contents.library.numbers and self._is_theirs(tokens):
            return True
        return ids.stem(id_) in self.texts

    def _others(self, refs: Sequence[R]) -> tuple[R, ...]:
        return tuple(ref for ref in refs if not self._goes(ref.id, ref.tokens))

    def records(self) -> None:
        """An event stays, since its number counts, but without the text and the file names."""
        for path in event_files(self.project, {}):
            old = list(records.read_lines(path, events.AnyEvent))
            if (new := list(map(self._without, old))) != old:
                self.change.put(path, b"".join(map(records.encode, new)))

    def _without(self, old: Event) -> Event:
        left_bare = tuple(pair for pair in old.left_bare if not self._is_theirs(pair[1]))
        new = replace(old, judgements=self._others(old.judgements), left_bare=left_bare)
        retracted = (voice for voice in old.retracted if ids.stem(voice[0]) not in self.texts)
        new = replace(new, opinions=self._others(old.opinions), retracted=tuple(retracted))
        layers = (layer for layer in old.layers if not self._is_all_theirs(layer.sentences))
        withdrawn = (slot for slot in old.withdrawn if ids.stem(slot[0]) not in self.texts)
        new = replace(new, layers=tuple(map(self._layer, layers)), withdrawn=tuple(withdrawn))
        new = replace(new, holds=tuple(hold for hold in old.holds if hold.unit not in self.texts))
        if new != old:
            new = replace(new, files={}, sources={})
        match new:
            case events.Sent():
                model = new.model and replace(new.model, uncertain_words=[])
                return replace(new, offers=self._others(new.offers), model=model)
            case events.Imported():
                emptied = {j.file for j in old.judgements} - {j.file for j in new.judgements}
                parts = (part for part in new.parts if part.batch or part.target not in emptied)
                return replace(new, parts=tuple(parts))
            case events.Edited():
                return replace(new, pooled=self._others(new.pooled))
            case events.Answer() if self._goes(new.sentence, new.tokens):
                new = replace(new, before=(), after=())
                return replace(new, status="withdrawn", tokens=(), spans=(), suggested=None)
            case events.Marked():
                return replace(new, phrases=self._others(new.phrases))
            case events.Flagged() if self._goes(new.sentence.id, new.sentence.tokens):
                return replace(
                    new, sentence=Ref(new.sentence.id, ()), note="", clears=new.annotator
                )
        return new

    def _is_all_theirs(self, sentence_ids: Sequence[str]) -> bool:
        return bool(sentence_ids) and self.texts.issuperset(map(ids.stem, sentence_ids))

    def _layer(self, layer: events.Layer) -> events.Layer:
        """Its notes and attributes may quote the text."""
        gone = {n for n, id_ in enumerate(layer.sentences) if ids.stem(id_) in self.texts}
        extras = tuple(
            own for own in layer.extras if gone.isdisjoint(p.sentence for p in own.pieces)
        )
        if len(extras) == len(layer.extras):
            return layer
        lost = {own.id for own in layer.extras} - {own.id for own in extras}
        relations = (
            r for r in layer.relations if extras and lost.isdisjoint(id_ for _, id_ in r.arguments)
        )
        return replace(layer, extras=extras, relations=tuple(relations))

    def batches(self) -> None:
        for batch in self.ledger.batches.values():
            if own := {sentence_key(o.tokens) for o in batch.offers if self._goes(o.id, o.tokens)}:
                for path in self.project.tolabel_dir.glob(f"*tolabel_{batch.stamp}.*"):
                    self._excise(path, lambda tokens, own=own: sentence_key(tokens) in own)  # type: ignore[misc]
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

    def words(self) -> None:
        """Monitoring quotes single words."""
        project = self.project
        for path in project.checks_dir.glob("*.json"):
            for kept in records.read_lines(path, monitoring.Kept):
                check = changed(kept.check, uncertain_words=[])
                self.change.put(path, records.encode(replace(kept, check=check)))
        for path in project.monitoring_dir.glob("round_*.json"):
            with suppress(ValueError, TypeError):
                figures = json.loads(path.read_bytes()) | {"uncertain_words": []}
                self.change.put(path, records.encode(figures))

    def models(self) -> None:
        for path in models_and_reports(self.project):
            self.change.put(path, None)
            self.project.notes.append(
                f"{path} was made from the text, and is deleted. Make it again."
            )


def models_and_reports(project: Project) -> Iterator[Path]:
    yield from project.model_dir.glob("*.npz")
    yield from project.audit_path("*").parent.glob("*.npz")
    yield from project.undone_dir.glob("*/audits/*.npz")
    yield from project.output_dir.glob("report.html")
