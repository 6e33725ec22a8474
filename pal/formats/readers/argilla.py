"""Argilla's records, nested or flat: responses are labels, and suggestions are a model's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from pal.errors import PalError
from pal.formats.readers import rows
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import is_span, marks_of, unpacked
from pal.formats.readers.versions import annotated, each_or_last
from pal.formats.sources import Source
from pal.formats.standoff.tasks import expecting
from pal.formats.tables.lines import Row

_FORM = "Argilla's export"
_NESTED = {"fields", "metadata", "responses", "suggestions", "vectors", "_server_id"}
_FIRST_VERSION = {"annotation", "annotation_agent", "prediction", "prediction_agent"}
_SUBMITTED = ("submitted", "completed", "validated")


@dataclass
class _Record:
    row: Row  # with its fields and metadata as columns
    texts: list[str]  # the columns that a question may be about
    # By question: each user, their answer, and whether they have submitted it
    responses: dict[str, list[tuple[str, Any, bool]]] = field(default_factory=dict)
    suggestions: dict[str, Any] = field(default_factory=dict)


def recognises(file: InputFile) -> bool:
    return any(
        _is_nested(row.values)
        or row.values.keys() >= _FIRST_VERSION
        or any(key.endswith((".responses.users", ".suggestion.agent")) for key in row.values)
        for row in file.sample
    )


def _is_nested(values: dict[str, Any]) -> bool:
    return isinstance(values.get("fields"), dict) and bool(
        values.keys() & {"responses", "suggestions"}
    )


def _records(file: InputFile) -> Iterator[_Record]:
    for row in file.table.rows():
        with expecting(row.where, _FORM):
            record = _nested(row) if _is_nested(row.values) else _flat(row)
        yield record


def _nested(row: Row) -> _Record:
    """Read a nested record. A response that does not say if it is a draft goes by the record."""
    values = row.values
    others = {key: value for key, value in values.items() if key not in _NESTED}
    columns = others | (values.get("metadata") or {}) | values["fields"]
    record = _Record(row._replace(values=columns), list(values["fields"]))
    for question, responses in (values.get("responses") or {}).items():
        record.responses[question] = [
            (r.get("user_id"), r["value"], _is_submitted(r.get("status") or values.get("status")))
            for r in responses or ()
        ]
    for question, suggestion in (values.get("suggestions") or {}).items():
        record.suggestions[question] = (suggestion or {}).get("value")
    return record


def _flat(row: Row) -> _Record:
    values, record = row.values, _Record(row._replace(values={}), [])
    for key, value in values.items():
        question, _, part = key.rpartition(".")
        if part == "responses" and (answers := unpacked(value)):
            users = unpacked(values.get(f"{key}.users")) or [""] * len(answers)
            states = unpacked(values.get(f"{key}.status")) or [None] * len(answers)
            submitted = (_is_submitted(state or values.get("status")) for state in states)
            record.responses[question] = list(zip(users, answers, submitted, strict=True))
        elif part == "suggestion":
            record.suggestions[question] = unpacked(value)
        elif ".responses" not in key and ".suggestion." not in key and key != "_server_id":
            record.row.values[key] = value
            record.texts += [key] * (key not in ("id", "status"))
    if values.keys() >= _FIRST_VERSION:
        answer, guess = (unpacked(record.row.values.pop(k)) for k in ("annotation", "prediction"))
        user, is_submitted = values["annotation_agent"], _is_submitted(values.get("status"))
        record.responses[""] = [(user, answer, is_submitted)] if isinstance(answer, list) else []
        record.suggestions[""] = guess
        for key in ("tokens", "annotation_agent", "metrics", "vectors"):
            record.row.values.pop(key, None)
    return record


def _is_submitted(status: str | None) -> bool:
    return not status or status.casefold() in _SUBMITTED


def _spans(value: Any) -> list[Any]:
    """Return an answer's spans. Argilla 1 writes each as its label, start, end and a score."""
    listed = value if isinstance(value, list) else []
    spans = [[*s[1:3], s[0]] if isinstance(s, list | tuple) and s else s for s in listed]
    return [
        {k: v for k, v in s.items() if k != "score"} if isinstance(s, dict) else s for s in spans
    ]


def read(file: InputFile) -> Iterator[Source]:
    answered, suggested = set(), set()
    for record in _records(file):
        for question, responses in record.responses.items():
            answered |= {question for _, value, _ in responses if any(map(is_span, _spans(value)))}
        suggested |= {q for q, v in record.suggestions.items() if any(map(is_span, _spans(v)))}
    questions = sorted(answered | suggested)
    for record in _records(file):
        key = _text_key(file, record, questions)
        source = rows.source_of(file, record.row, "Argilla record", key)
        answers = {
            question: values[0] if len(values) == 1 else values
            for question, responses in record.responses.items()
            if question not in questions and (values := [v for _, v, done in responses if done])
        }
        source = replace(source, fields=source.fields | answers)
        if file.options.ignore_labels or not source.text:
            yield source
            continue
        versions = _versions(file, record, source.name, questions, bool(suggested))
        yield from each_or_last(
            file,
            [
                annotated(
                    file,
                    replace(source, annotator=user),
                    marks_of(file, record.row.where, spans),
                    is_read=True,
                )
                for user, spans in versions.items()
            ]
            or [source],
        )


def _text_key(file: InputFile, record: _Record, questions: list[str]) -> str:
    """Choose the field that the spans are on, which only the dataset's settings would say."""
    texts = [key for key in record.texts if isinstance(record.row.values.get(key), str)]
    if len(texts) == 1 and not file.options.column:
        return texts[0]
    if (
        len(texts) > 1
        and len(questions) > 1
        and not (file.options.column or file.options.ignore_labels)
    ):
        raise PalError(
            f"{file.path} has spans for both {questions[0]!r} and {questions[1]!r}, and does not "
            "say on which fields. If all are on one, name that with --column."
        )
    return rows.text_key(file)


def _versions(
    file: InputFile, record: _Record, name: str, questions: list[str], has_suggestions: bool
) -> dict[str, list[Any]]:
    """Return the spans of each user who has submitted the record, or else any guesses to take."""
    submitted: dict[str, list[Any]] = {}
    has_drafts = False
    for question in questions:
        for user, value, is_submitted in record.responses.get(question, ()):
            # A draft begins as a copy of the suggestions.
            if value is not None and (is_submitted or file.options.guesses_are_checked):
                submitted.setdefault(rows.as_name(user), []).extend(_spans(value))
            has_drafts = True
    guesses = [record.suggestions.get(question) for question in questions]
    is_guessed = any(isinstance(guess, list) for guess in guesses)
    if submitted and not (file.options.suggestions and has_suggestions):
        return submitted
    if is_guessed and file.takes_guesses("record", name):
        return {"": [span for guess in guesses for span in _spans(guess)]}
    if has_drafts or not is_guessed:
        heading = "Taken as not yet annotated, for having no submitted spans, {}"
        remedy = "Add --checked to take the responses of records that are not complete."
        file.tally.add(heading, "record", name, remedy * has_drafts)
    return {}
