"""Renaming a type or a layer, merging it into another, or dropping it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pal.annotation.facts import facts_of
from pal.annotation.layers import RELATION, named, short_name
from pal.annotation.renaming import renamed_schema, renamed_usage
from pal.errors import PalError, quote
from pal.formats.columns.labelled import read_columns
from pal.formats.files import read_exact
from pal.formats.standoff import editing
from pal.formats.standoff.brat_config import brat_names
from pal.project.access import changing
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Retyped
from pal.project.folders import Project
from pal.project.ledger import Batch
from pal.project.settings.editing import with_layer_changed, with_type_changed
from pal.project.store.lock import serving
from pal.workflow.batches.menus import menus
from pal.workflow.batches.send import stage_configuration

STOP_THE_PAGE = "Stop pal annotate first: its page has the types as they are now."


@dataclass(frozen=True)
class Retyping:
    count: int  # of mentions, values or relations
    noun: str
    files: list[Path]


def retype(project: Project, old: str, new: str | None, merging: bool) -> Retyping:
    """Rename or merge a type, an attribute or a relation type. With no new name, unmark it.

    `old` may be one that only the files have.
    """
    with serving(project, STOP_THE_PAGE), changing(project) as change:
        contents, listed = change.contents, project.settings.types
        ledger, usage, labels = contents.ledger, contents.view.usage, contents.view.rows.values()
        every = (*ledger.standing.values(), *ledger.opinions, *ledger.drafts.values())
        marked = {type_ for label in every for type_ in label.marked_types}
        layers = {layer for layer in usage.layers if layer != short_name(layer)}
        if old != new == ledger.renamings.successor(old, listed):
            project.notes.append(f"{old} has become {new} everywhere already.")
            return Retyping(0, "mention", [])
        if new == old or (new is not None and (new.split() != [new] or not new.isprintable())):
            raise PalError(f"{quote(new)} cannot be the new name. Give another, with no spaces.")
        types = list(listed)
        if old in {*listed, *marked}:
            event = _change_of_type(contents, marked, old, new, merging)
            mentions = (m for row in labels for m in row.label.annotation.mentions if not m.is_rest)
            count, noun = sum(mention.type in event.old for mention in mentions), "mention"
        elif old in {*layers, *map(short_name, layers)}:
            event = _change_of_layer(layers, named(old, layers), new, merging)
            facts = (fact for row in labels for fact in facts_of(row.label.annotation))
            count = sum(fact.layer in event.old for fact in facts)
            noun = "relation" if event.old[0].startswith(RELATION) else "value"
        else:
            names = ", ".join(dict.fromkeys([*listed, *sorted(marked), *sorted(layers)]))
            raise PalError(f"There is no type {quote(old)}. The types are: {names}.")
        if old in listed:
            text = with_type_changed(project.settings_path, project.settings, old, new)
            change.write(project.settings_path, text)
            types = list(dict.fromkeys(filter(None, (new if t == old else t for t in listed))))
        elif event.is_layer and event.old[0] in project.settings.declared.layers:
            text = with_layer_changed(
                project.settings_path, project.settings, event.old[0], event.new
            )
            change.write(project.settings_path, text)
        for batch in ledger.open_batches:
            _retype_batch(change, batch, event, types)
        schema = renamed_schema(menus(contents.view), event.names)
        stage_configuration(change, types, renamed_usage(usage, event.names), schema)
        recorded = change.record(replace(event, types=tuple(types)))
    return Retyping(count, noun, [project.root / name for name in recorded.files])


def _change_of_type(
    contents: Contents, marked: set[str], old: str, new: str | None, merging: bool
) -> Retyped:
    listed = contents.project.settings.types
    _require_name(
        new,
        {*listed, *marked} if merging else listed if old in listed else marked - set(listed),
        merging,
    )
    spellings = {old, *(type_ for type_ in marked if contents.listed.listed(type_) == old)}
    # Nobody was asked to look for a type that the settings lack, so it has no say in coverage.
    needs = [type_ for type_ in (old, new) if type_ in listed] or [old]
    return Retyped(old=tuple(sorted(spellings - {new})), new=new, needs=tuple(needs))


def _change_of_layer(layers: set[str], old: str, new: str | None, merging: bool) -> Retyped:
    new = new and old.removesuffix(short_name(old)) + short_name(new)
    if new == old:
        raise PalError(f"{quote(new)} cannot be the new name. Give another.")
    _require_name(new, layers, merging)
    return Retyped(old=(old,), new=new, needs=(old, *[new or ""] * merging), is_layer=True)


def _require_name(new: str | None, taken: Collection[str], merging: bool) -> None:
    if merging and new not in taken:
        raise PalError(
            f"There is no type {quote(short_name(new or ''))} to merge into. Use --rename."
        )
    if not merging and new in taken:
        raise PalError(f"{new} is a type already. To make the two one, use --merge.")


def _retype_batch(change: Change, batch: Batch, event: Retyped, types: list[str]) -> None:
    """Retype an open batch's files. Other tools' copies are translated when they come back."""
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
        old, new = [short_name(name) if event.is_layer else name for name in event.old], event.new
        new = short_name(new) if new and event.is_layer else new
        before = brat_names(list(dict.fromkeys([*project.settings.types, *old])))
        after = new and brat_names(list(dict.fromkeys([*types, new])))[new]
        letters = "T" if not event.is_layer else "R" if event.old[0].startswith(RELATION) else "AM"
        text = read_exact(ann)
        if (
            edited := editing.retyped(text, {before[name] for name in old}, after, letters)
        ) != text:
            change.write(ann, edited)
