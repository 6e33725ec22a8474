"""Renaming a type, merging it into another, or dropping it."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pal.actions.send import stage_configuration
from pal.errors import PalError, quote
from pal.formats.columns.labelled import read_columns
from pal.formats.files import read_exact
from pal.formats.standoff import editing
from pal.formats.standoff.brat_config import brat_names
from pal.project.access import changing
from pal.project.change import Change
from pal.project.events import Retyped
from pal.project.folders import Project
from pal.project.ledger import Batch
from pal.project.settings.editing import with_type_changed
from pal.project.store.lock import serving

STOP_THE_PAGE = "Stop pal annotate first: its page has the types as they are now."


@dataclass(frozen=True)
class Retyping:
    chunks: int
    files: list[Path]


def retype(project: Project, old: str, new: str | None, merging: bool) -> Retyping:
    """`old` may be a type that only the files have. With no new name, its chunks are unmarked."""
    with serving(project, STOP_THE_PAGE), changing(project) as change:
        contents, listed = change.contents, project.settings.types
        spans = [span for own in contents.ledger.standing.values() for span in own.spans]
        found = {span.type for span in spans}
        found.update(span.type for own in contents.ledger.opinions for span in own.spans)
        if old != new == contents.ledger.renamings.successor(old, listed):
            project.notes.append(f"{old} has become {new} everywhere already.")
            return Retyping(0, [])
        if old not in {*listed, *found}:
            names = ", ".join(dict.fromkeys([*listed, *sorted(found)]))
            raise PalError(f"There is no type {quote(old)}. The types are: {names}.")
        if new == old or (new is not None and (new.split() != [new] or not new.isprintable())):
            raise PalError(f"{quote(new)} cannot be the new name. Give another, with no spaces.")
        spellings = {old, *(type_ for type_ in found if contents.listed.listed(type_) == old)}
        if merging and new not in {*listed, *found}:
            raise PalError(f"There is no type {quote(new or '')} to merge into. Use --rename.")
        if not merging and (new in listed if old in listed else new in found - set(listed)):
            raise PalError(f"{new} is a type already. To make the two one, use --merge.")
        # Nobody was asked to look for a type that the settings lack, so it has no say in coverage.
        needs = [type_ for type_ in (old, new) if type_ in listed] or [old]
        event = Retyped(old=tuple(sorted(spellings - {new})), new=new, needs=tuple(needs))
        types = list(listed)
        if old in listed:
            text = with_type_changed(project.settings_path, project.settings, old, new)
            change.write(project.settings_path, text)
            types = list(dict.fromkeys(filter(None, (new if t == old else t for t in listed))))
        for batch in contents.ledger.open_batches:
            _retype_batch(change, batch, event, types)
        stage_configuration(change, types)
        recorded = change.record(replace(event, types=tuple(types)))
    chunks = sum(span.type in event.old for span in spans)
    return Retyping(chunks, [project.root / name for name in recorded.files])


def _retype_batch(change: Change, batch: Batch, event: Retyped, types: list[str]) -> None:
    """Copies that other tools have keep the old name, which is translated when they come back."""
    project, style = change.project, change.project.settings.style
    if (path := project.column_file(project.tolabel_dir, f"tolabel_{batch.stamp}")).exists():
        file = read_columns(path, style)
        edits = {
            number: sentence.with_spans(spans)
            for number, sentence in enumerate(file.sentences)
            if (spans := event.spans(sentence.spans)) != sentence.spans
        }
        if edits:
            change.write(path, file.edited(edits, style))
    if (ann := project.tolabel_dir / f"{batch.name}.ann").exists():
        before = brat_names(list(dict.fromkeys([*project.settings.types, *event.old])))
        after = event.new and brat_names(list(dict.fromkeys([*types, event.new])))[event.new]
        text = read_exact(ann)
        if (edited := editing.retyped(text, {before[type_] for type_ in event.old}, after)) != text:
            change.write(ann, edited)
