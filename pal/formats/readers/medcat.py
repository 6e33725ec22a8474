"""MedCATtrainer's export: projects of documents, in which people validate a model's concepts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from pal.annotation.layers import ATTRIBUTE, CODES, RELATION
from pal.annotation.records import Details, Link
from pal.errors import PalError
from pal.formats.readers import json_files, unread
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.rows import as_name
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.versions import annotated, by_author, each_or_last
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import expecting

_TYPE = "concept"  # the export has codes, and no types
_REJECTED = ("deleted", "killed", "irrelevant")
_KEYS = ("id", "name", "text", "last_modified", "annotations", "relations")
_Entry = dict[str, Any]


def recognises(file: InputFile) -> bool:
    keys = json_files.first_keys(file)
    if "projects" not in keys or not file.sample:
        return {"projects", "documents"} <= keys or {"projects", "cuis"} <= keys
    projects = file.sample[0].values["projects"]
    return isinstance(projects, list) and any(
        isinstance(project, dict) and "documents" in project for project in projects
    )


def read(file: InputFile) -> Iterator[Source]:
    """Read the documents. A repeat is another version, as people clone a project to get one."""
    versions: dict[tuple[str, str | None], list[Source]] = defaultdict(list)
    with expecting(str(file.path), "MedCATtrainer's export"):
        for project in _projects(file):
            title = as_name(project.get("name") or project.get("id"))
            if project.get("cuis") and not file.options.ignore_labels:
                file.note(
                    f"the project {title!r} shows only some concepts, so no others are marked."
                )
            for document in project["documents"]:
                for source in _sources(file, document, _declared(project)):
                    others = versions[source.name, source.text]
                    if any(other.annotator == source.annotator for other in others):
                        source = replace(source, annotator=f"{source.annotator} ({title})".lstrip())
                    others.append(source)
    for sources in versions.values():
        yield from each_or_last(file, sources)


def _projects(file: InputFile) -> Iterator[_Entry]:
    for values in json_files.objects(file):
        unread.name_keys(file, values, ["projects"])
        for project in values["projects"]:
            unread.name_keys(file, project, ["documents"])
            yield project


def _declared(project: _Entry) -> frozenset[str]:
    tasks = (ATTRIBUTE + type_name(task["name"]) for task in project.get("meta_anno_defs") or ())
    relations = (RELATION + type_name(name) for name in project.get("relation_anno_defs") or ())
    return frozenset([CODES, *tasks, *relations])


def _is_guess(entry: _Entry) -> bool:
    return not (entry.get("validated", True) or entry.get("manually_created"))


def _tasks(annotation: _Entry) -> list[_Entry]:
    """Return an annotation's meta-annotations, which later versions key by their names."""
    tasks = annotation.get("meta_anns") or []
    return [{"name": n} | task for n, task in tasks.items()] if isinstance(tasks, dict) else tasks


def _sources(file: InputFile, document: _Entry, layers: frozenset[str]) -> list[Source]:
    name = as_name(document.get("name")) or as_name(document["id"])
    where = f"{file.path}, document {name}"
    if "text" not in document:
        raise PalError(f"{where} has no text. Export the project with its text.")
    text = json_files.text_in(document, "text", where)
    fields = {key: value for key, value in document.items() if key not in _KEYS}
    source = Source(name, "MedCATtrainer document", file.path, text, fields=fields)
    if file.options.ignore_labels:
        return [source]
    every, links = document.get("annotations") or [], document.get("relations") or []
    kept = [entry for entry in every if not any(map(entry.get, _REJECTED))]
    if any(entry.get("irrelevant") for entry in every):
        file.tally.add("Left out: what is marked as irrelevant in {}", "document", name)
    said = [*kept, *links, *(task for entry in kept for task in _tasks(entry))]
    takes_all = not any(map(_is_guess, said)) or file.takes_guesses("document", name)

    def counts(entry: _Entry, layer: str = "") -> bool:
        return takes_all or not _is_guess(entry) or (bool(layer) and file.is_vouched_for(layer))

    marks, authors = [], {}
    for number, entry in enumerate(filter(counts, kept)):
        tasks = {ATTRIBUTE + type_name(task["name"]): task for task in _tasks(entry)}
        if len({(task["name"], as_name(task.get("value"))) for task in _tasks(entry)}) > len(tasks):
            heading = "Taken at the last of a task's several values: {}"
            file.tally.add(heading, "concept", f"at {entry['start']} in {name}")
        guessed = tuple(layer for layer, task in tasks.items() if not counts(task, layer))
        id_ = f"T{entry['id']}" if "id" in entry else f"N{number}"
        details = _details(entry, [task for layer, task in tasks.items() if layer not in guessed])
        extent, quoted = (int(entry["start"]), int(entry["end"])), entry.get("value") or ""
        quoted = text[slice(*extent)] if text[slice(*extent)].lower() == quoted.lower() else quoted
        marks.append(Mark(where, _TYPE, (extent,), quoted, id_, details, guessed))
        authors[id_] = as_name(entry.get("user"))
    if not (takes_all or any(map(counts, every))):
        return [source]
    relations, unknown = [], set()
    for number, link in enumerate(links, 1):
        ends = f"T{link['start_entity']}", f"T{link['end_entity']}"
        relation = between(f"R{number}", link["relation"], *ends)
        if counts(link, layer := RELATION + relation.type):
            relations.append(relation)
        else:
            unknown.add(layer)
    unchecked = sorted((int(e["start"]), int(e["end"])) for e in kept if not counts(e))
    source = replace(
        annotated(file, source, marks, relations, is_read=bool(every)),
        unchecked=[(start, end) for start, end in unchecked if 0 <= start < end <= len(text)],
        has_stray_guesses=bool(unchecked),
        unknown_layers=[((0, len(text)), tuple(sorted(unknown)))] if unknown else [],
        layers=layers,
    )
    # Someone who has rejected every concept has annotated the document too.
    return by_author(file, source, authors or {"": as_name(every[0].get("user")) if every else ""})


def _details(annotation: _Entry, tasks: list[_Entry]) -> Details:
    code, comment = as_name(annotation.get("cui")), as_name(annotation.get("comment"))
    values = ((type_name(task["name"]), as_name(task.get("value"))) for task in tasks)
    return Details(
        tuple((name, value) for name, value in values if value),
        (Link("", code),) if code else (),
        (comment,) if comment else (),
    )
