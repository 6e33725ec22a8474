"""Label Studio's exports: which text a task's results are on, and what they say about it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from msgspec import structs

from pal.annotation.records import Details, Relation
from pal.errors import PalError, quote
from pal.formats.readers import offsets, rows
from pal.formats.readers.input_file import InputFile, Tally
from pal.formats.readers.label_studio_tasks import (
    FORM,
    Annotation,
    Task,
    is_flat,
    is_nested,
    read_tasks,
)
from pal.formats.readers.relations import between, connected
from pal.formats.readers.span_lists import marks_of, unpacked, whole_number
from pal.formats.readers.units import odd_edges
from pal.formats.sources import Source
from pal.formats.standoff.label_studio import CANDIDATES, CODE, SHOWS, TRUE, attribute_of
from pal.formats.standoff.marks import Findings, Mark
from pal.formats.standoff.tasks import BATCH_FIELD, expecting
from pal.formats.typed_codes import with_typed

_KIND = "Label Studio task"
_Results = list[dict[str, Any]]


def recognises(file: InputFile) -> bool:
    return any(is_nested(row.values) or is_flat(row.values) for row in file.sample)


def read(file: InputFile) -> Iterator[Source]:
    keys, controls = _text_keys(file)
    for task in read_tasks(file):
        with expecting(task.where, FORM):
            sources = list(_sources(file, task, keys, controls))
        yield from sources


def _text_keys(file: InputFile) -> tuple[dict[str, str], set[str]]:
    """Work out the field of a task's data that each `to_name` shows, and the controls' names.

    Only the labelling configuration says which field it is, and an export does not include that.
    """
    options = replace(file.options, findings=Findings())
    quiet = InputFile(file.path, file.name, options, Tally(), file.stream)
    keys: dict[str, str] = {}
    controls = set()
    for task in read_tasks(file):
        with expecting(task.where, FORM):
            for results in (annotation.results for annotation in task.submitted):
                spans = _spans(results)
                controls |= {_control(result) for result in results if _is_region(result)}
                for target in {_target(span) for span in spans} - keys.keys():
                    on_target = [span for span in spans if _target(span) == target]
                    keys[target] = _key(
                        file, task, target, _marks(quiet, task.where, on_target, [])
                    )
    return keys, controls


def _key(file: InputFile, task: Task, target: str, marks: list[Mark]) -> str:
    """Return the field that the marks fit, or else the likeliest, so that they are reported."""
    texts = {
        key: value
        for key, value in task.data.values.items()
        if isinstance(value, str) and value and key not in ("id", BATCH_FIELD)
    }
    fitting = [key for key, text in texts.items() if offsets.fits(_widened(marks, text), text)]
    fitting = fitting or list(texts)
    column = file.table.key(file.options.column) if file.options.column else None
    if column and not marks:
        return column
    for key in (column, target, file.table.key("text")):
        if key and key in fitting:
            return key
    if len({texts[key] for key in fitting}) > 1:
        raise PalError(
            f"{task.where} does not show which field is its text. Name one with --column: "
            f"{', '.join(fitting)}."
        )
    return fitting[0] if fitting else "text"


def _sources(
    file: InputFile, task: Task, keys: dict[str, str], controls: set[str]
) -> Iterator[Source]:
    """Yield a document for each of the task's texts. Most projects show only one."""
    shown = list(dict.fromkeys(keys.values()))
    if file.options.column or not shown:
        has_text = file.options.column or rows.text_key(file) in task.data.values
        wanted = [rows.text_key(file) if has_text else _key(file, task, "", [])]
    else:
        wanted = [key for key in shown if key in task.data.values] or shown[:1]
    for key in shown:
        if key not in wanted and key in task.data.values and not file.options.ignore_labels:
            file.note(f"the spans on {key!r} are left out, as --column names another field.")
    versions: dict[str, _Results | None] = {"": None}
    if task.submitted and not file.options.ignore_labels:
        versions = dict(_versions(file, task))
    unread = _controls_left(file, task, controls)
    for (annotator, results), key in product(versions.items(), wanted):
        source = rows.source_of(file, task.data, _KIND, key, [*wanted, *unread])
        source = structs.replace(source, annotator=annotator)
        if len(wanted) > 1:
            source = structs.replace(source, name=f"{source.name}_{key}")
        if results is not None:
            spans = [span for span in _spans(results) if keys[_target(span)] == key]
            unit = file.options.offsets or (offsets.UTF16 if task.is_old else offsets.CODE_POINTS)
            marks = _marks(file, task.where, spans, results)
            if (widened := _widened(marks, source.text or "")) != marks:
                heading = "Taken as whole words, of which the quotes have only part: spans in {}"
                file.tally.add(heading, "task", source.name)
            marks = offsets.verified(file, widened, source.text or "", unit)
            relations = connected(file, task.where, marks, _relations(results))
            fields = _answers(results) | source.fields
            # A project in which nobody has marked a span may have been about something else.
            checked = bool(keys or source.batch) or file.is_checked(False, "task", source.name)
            source = structs.replace(
                source,
                marks=marks,
                relations=relations,
                checked=checked,
                fields=fields,
                layers=_layers(results),
            )
        elif source.text and not file.options.ignore_labels:
            heading = "Taken as not yet annotated, as nobody has submitted them, {}"
            file.tally.add(heading, "task", source.name)
        yield source


def _widened(marks: list[Mark], text: str) -> list[Mark]:
    """Widen partial quotes to the whole words that the offsets have with granularity="word"."""
    if offsets.fits(marks, text):
        return marks

    def widened(mark: Mark) -> Mark:
        held, quoted = offsets.held(mark, text), mark.text.replace("\\n", "\n").strip()
        is_part = quoted in held and len(quoted.split()) == len(held.split())
        return replace(mark, text=held) if is_part and not odd_edges([mark], text) else mark

    return list(map(widened, marks))


def _controls_left(file: InputFile, task: Task, controls: set[str]) -> list[str]:
    """List the columns for spans that have none in this row, and refuse any that are damaged."""
    values = task.data.values if task.is_flat else {}
    for name, value in values.items():
        is_damaged = isinstance(value, str) and isinstance(unpacked(value), str)
        is_spans = name in controls or (is_damaged and value.lstrip().startswith('[{"'))
        if is_spans and is_damaged and value.strip() and not file.options.ignore_labels:
            raise PalError(
                f"{task.where}: {name!r} is not a list of spans in JSON: {quote(value)}."
            )
    return [name for name in controls if name in values]


def _versions(file: InputFile, task: Task) -> Iterator[tuple[str, _Results]]:
    """Yield the task's annotations: one for each annotator if that is wanted, or else one in all.

    Label Studio calls what was uploaded with a task ground truth, and credits the uploader. So that
    overrules nobody, and is a version of its own if the uploader has annotated the task too.
    """
    by_name: dict[str, list[Annotation]] = {}
    authors = {made.annotator for made in task.submitted if not made.is_ground_truth}
    for annotation in task.submitted:
        name = annotation.annotator
        if annotation.is_ground_truth and name in authors:
            name = f"{name} (ground truth)".lstrip()
        by_name.setdefault(name if file.options.each_annotator else "", []).append(annotation)
    for name, annotations in by_name.items():
        if len({_summary(annotation.results) for annotation in annotations}) > 1:
            problem = f"{task.where} has {len(annotations)} annotations that differ"
            if len({(made.annotator, made.is_ground_truth) for made in annotations}) > 1:
                problem += ", which pal import would keep as each annotator's version"
            file.options.findings.conflict(problem, "the latest taken")
        latest = sorted(annotations, key=lambda annotation: annotation.time)[-1]
        yield name or latest.annotator, latest.results


def _summary(results: _Results) -> frozenset[tuple[Any, ...]]:
    """Return all that an annotation says, with each region named by its place and not its id."""

    def place(region: dict[str, Any]) -> tuple[Any, ...]:
        return _target(region), *(whole_number(region["value"].get(k)) for k in ("start", "end"))

    places = {rows.as_name(span.get("id")): place(span) for span in _spans(results)}
    regions = (
        (
            place(region),
            frozenset(_types(region["value"])),
            _details({}, [region]),
            *_texts([region], CODE),
        )
        for region in filter(_is_region, results)
    )
    relations = ((r.type, *map(places.get, r.ends)) for r in _relations(results))
    return frozenset([*regions, *relations])


def _is_region(result: dict[str, Any]) -> bool:
    return "start" in (result.get("value") or {})


def _target(result: dict[str, Any]) -> str:
    return str(result.get("to_name"))


def _types(value: dict[str, Any]) -> list[str]:
    paths = [path[-1] for path in value.get("taxonomy") or ()]
    return value.get("labels") or paths or value.get("choices") or []


def _spans(results: _Results) -> _Results:
    """Return the results that give a region its type. The others with the same id describe it."""
    regions = list(filter(_is_region, results))
    labelled = {region.get("id") for region in regions if "labels" in region["value"]}
    spans = []
    for region in regions:
        if "labels" in region["value"] or region.get("id") not in labelled:
            spans.append(region)
            labelled.add(region.get("id"))
    return spans


def _marks(file: InputFile, where: str, spans: _Results, results: _Results) -> list[Mark]:
    about: dict[Any, _Results] = {}
    for result in filter(_is_region, results):
        about.setdefault(result.get("id"), []).append(result)
    marks, used = [], Counter[str]()
    for span in spans:
        value = span["value"]
        if "startOffset" in value:
            raise PalError(
                f"{where} has spans on HTML or on a dialogue, whose offsets do not count the "
                "characters of one text. PAL reads projects that use Label Studio's Text tag."
            )
        given = {key: value.get(key) for key in ("start", "end", "text")}
        described = about.get(span.get("id"), []) if span.get("id") else [span]
        details = _details(span, described)
        typed, lines = (_texts(described, control) for control in (CODE, CANDIDATES))
        for mark in marks_of(file, where, [given | {"labels": _types(value)}]):
            id_ = rows.as_name(span.get("id"))
            used[id_] += 1
            mark_id = f"{id_}_{used[id_]}" if id_ and used[id_] > 1 else id_
            marks.append(
                with_typed(replace(mark, id=mark_id, details=details), ",".join(typed), lines)
            )
    return marks


def _texts(results: _Results, control: str) -> list[str]:
    """Return what one of PAL's text fields holds for a region."""
    fields = (result["value"].get("text") for result in results if _control(result) == control)
    return [str(text) for field in fields if isinstance(field, list) for text in field]


def _control(result: dict[str, Any]) -> str:
    return str(result.get("from_name"))


def _layers(results: _Results) -> frozenset[str]:
    """Return the layers that PAL's labelling configuration says it has shown."""
    chosen = (r["value"]["choices"] for r in results if _control(r).startswith(SHOWS))
    return frozenset(str(layer) for layers in chosen for layer in layers)


def _details(span: dict[str, Any], results: _Results) -> Details:
    """Return a region's details, from its controls and from what was typed in its panel."""
    attributes: list[tuple[str, str | bool]] = []
    notes: list[str] = []
    for result in results:
        value = result["value"]
        typed = (result.get("meta") or {}).get("text") or []
        notes += [typed] if isinstance(typed, str) else typed
        if result is span or "labels" in value or _control(result) in (CODE, CANDIDATES):
            continue
        if isinstance(value.get("text"), list):
            notes += value["text"]
        elif answer := _answer(value):
            name = attribute_of(_control(result))
            attributes.append((name or _control(result), bool(name and answer == TRUE) or answer))
    return Details(tuple(attributes), notes=tuple(dict.fromkeys(map(str, notes))))


def _answer(value: dict[str, Any]) -> str:
    """Return what was chosen or typed in a control, as text."""
    given = [v for key, v in value.items() if key not in ("start", "end", "text")]
    answers = given[0] if given else value.get("text")
    return ", ".join(
        "/".join(map(str, answer)) if isinstance(answer, list) else rows.as_name(answer)
        for answer in (answers if isinstance(answers, list) else [answers])
    )


def _answers(results: _Results) -> dict[str, str]:
    """Return what the controls for the whole task hold."""
    whole = [result for result in results if result.get("value") and not _is_region(result)]
    return {_control(r): _answer(r["value"]) for r in whole if not _control(r).startswith(SHOWS)}


def _relations(results: _Results) -> list[Relation]:
    relations: list[Relation] = []
    for result in results:
        if result.get("type") == "relation":
            ends = rows.as_name(result["from_id"]), rows.as_name(result["to_id"])
            ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}
            for source, target in ways.get(result.get("direction") or "", [ends]):
                for type_ in result.get("labels") or [""]:
                    relations.append(between(f"R{len(relations) + 1}", type_, source, target))
    return relations
