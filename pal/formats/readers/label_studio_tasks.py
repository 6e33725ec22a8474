"""Label Studio's tasks, in one shape whether they were exported as JSON, JSON-MIN or CSV."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pal.formats.readers.input_file import InputFile
from pal.formats.readers.rows import as_name
from pal.formats.readers.span_lists import unpacked
from pal.formats.readers.unread import name_keys
from pal.formats.standoff.tasks import expecting
from pal.formats.tables.lines import Row

FORM = "a Label Studio export"
# What JSON-MIN and CSV add to a task's data
_ADDED = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_ADDED |= {"was_cancelled", "ground_truth", "history"}
_KNOWN = {"data", "annotations", "completions", "predictions", "drafts"}  # in a nested task


class Annotation(NamedTuple):
    results: list[dict[str, Any]]
    time: str
    is_ground_truth: bool
    annotator: str


class Task(NamedTuple):
    data: Row  # with the task's id, unless it has one of its own
    where: str
    submitted: list[Annotation]
    is_old: bool = False  # from before version 1.0
    is_flat: bool = False


def is_nested(values: dict[str, Any]) -> bool:
    """Whether a row is from the full JSON export, or from a file of tasks to import."""
    lists = values.keys() & {"annotations", "completions", "predictions"}
    return isinstance(values.get("data"), dict) and bool(lists or values.keys() <= {"id", "data"})


def is_flat(values: dict[str, Any]) -> bool:
    return {"annotation_id", "annotator"} <= values.keys() or any(
        "labels" in region for value in values.values() for region in _regions(value)[:1]
    )


def read_tasks(file: InputFile) -> Iterator[Task]:
    # A flat export has a row for each annotation, and those of one task follow each other.
    def task_of(row: Row) -> object:
        id_ = as_name(row.values.get("id"))
        return id_ if id_ and "annotator" in row.values else row.number

    predicted = file.options.suggestions and any(_predictions(row.values) for row in file.sample)
    for _, run in groupby(file.table.rows(), task_of):
        rows = list(run)
        where = f"{file.path}, task {as_name(rows[0].values.get('id')) or rows[0].number}"
        with expecting(where, FORM):
            task = _nested(rows[0], where) if is_nested(rows[0].values) else _flat(rows, where)
            if not task.is_flat:
                name_keys(file, rows[0].values, _KNOWN)
            if predicted:
                task = task._replace(submitted=_predictions(rows[0].values))
        yield task


def _nested(row: Row, where: str) -> Task:
    """Read a task. Drafts, skips and predictions that nobody submitted are not annotations."""
    values = row.values
    submitted = [
        _annotation(annotation, list(annotation["result"] or ()))
        for annotation in values.get("annotations") or values.get("completions") or ()
        if not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ]
    data = row._replace(values={"id": values.get("id")} | values["data"])
    return Task(data, where, submitted, "completions" in values)


def _predictions(values: dict[str, Any]) -> list[Annotation]:
    """Return a task's predictions, less those of which the export gives only the id."""
    listed = values.get("predictions")
    return [
        _annotation(entry, entry["result"])
        for entry in (listed if isinstance(listed, list) else ())
        if isinstance(entry, dict) and isinstance(entry.get("result"), list)
    ]


def _flat(rows: list[Row], where: str) -> Task:
    submitted = []
    controls = set()
    for row in rows:
        results = []
        for name, value in row.values.items():
            for region in _regions(value):
                controls.add(name)
                # Only their offsets show which results are about the same region.
                id_ = f"{region['start']}-{region.get('end')}"
                results.append({"id": id_, "from_name": name, "to_name": name, "value": region})
        has_author = any(as_name(row.values.get(key)) for key in ("annotation_id", "annotator"))
        if (results or has_author) and not _is_true(row.values.get("was_cancelled")):
            submitted.append(_annotation(row.values, results))
    data = {key: value for key, value in rows[0].values.items() if key not in _ADDED | controls}
    for row in rows:  # so that damage in any annotator's row shows
        for name, value in row.values.items():
            is_text = isinstance(value, str) and value.strip() and unpacked(value) is value
            if is_text and (name in controls or value.lstrip().startswith('[{"')):
                data[name] = value
    return Task(rows[0]._replace(values=data), where, submitted, is_flat=True)


def _regions(value: Any) -> list[dict[str, Any]]:
    if isinstance(value := unpacked(value), list):
        return value if all(isinstance(item, dict) and "start" in item for item in value) else []
    return []


def _annotation(values: dict[str, Any], results: list[dict[str, Any]]) -> Annotation:
    time = as_name(values.get("updated_at") or values.get("created_at"))
    return Annotation(results, time, _is_true(values.get("ground_truth")), _annotator(values))


def _annotator(values: dict[str, Any]) -> str:
    """Return the annotator's name. Most exports give only the user's number."""
    user = values.get("completed_by", values.get("annotator"))
    if isinstance(user, dict):
        user = user.get("email") or user.get("username") or user.get("id")
    name = as_name(user).removesuffix(".0")  # as a spreadsheet may have saved it
    return f"user {name}" if name.isdecimal() else name


def _is_true(value: Any) -> bool:
    return as_name(value).casefold() in ("true", "1")
