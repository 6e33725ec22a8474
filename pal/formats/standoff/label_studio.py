"""Label Studio: tasks with predictions go out, and its JSON export comes back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pal.errors import PalError
from pal.formats.files import read_text
from pal.formats.standoff import offsets, tasks
from pal.formats.standoff.marks import Findings, Mark, Marked
from pal.formats.standoff.stamps import stamped
from pal.text.placed import Placed, as_line
from pal.text.sentences import Sentence

_LABELS, _TEXT = "label", "text"  # the names that tie results to the labelling configuration


def write_batch(sentences: Sequence[Sentence], types: Sequence[str], stamp: str) -> dict[str, str]:
    rows = []
    for sentence in sentences:
        text, placed, results = as_line(sentence.tokens), Placed.in_line(sentence.tokens), []
        for span in sentence.spans:
            start, end = placed.extent(span)
            value = {"start": start, "end": end, "text": text[start:end], "labels": [span.type]}
            link = {"from_name": _LABELS, "to_name": _TEXT, "type": "labels"}
            results.append({"id": f"pal{start}", **link, "value": value})
        predictions = [{"model_version": "PAL", "result": results}] if results else []
        rows.append({"data": {_TEXT: text, tasks.BATCH_FIELD: stamp}, "predictions": predictions})
    return {
        f"label_studio_tolabel_{stamp}.json": json.dumps(rows, ensure_ascii=False, indent=1) + "\n"
    }


def configuration(types: Sequence[str]) -> dict[str, str]:
    view = ElementTree.Element("View")
    labels = ElementTree.SubElement(view, "Labels", name=_LABELS, toName=_TEXT)
    for type_ in types:
        ElementTree.SubElement(labels, "Label", value=type_)
    ElementTree.SubElement(view, "Text", name=_TEXT, value=f"${_TEXT}")
    ElementTree.indent(view)
    body = ElementTree.tostring(view, encoding="unicode") + "\n"
    return {"label_studio_config.xml": stamped(body, "<!-- {} -->")}


def read_export(path: Path, types: Sequence[str], resolve: bool) -> list[Marked]:
    """Drafts, skipped tasks and predictions that nobody submitted are not annotations."""
    rows, found, touched = tasks.parse_json(read_text(path), path), [], set()
    form = "Label Studio's JSON export (not JSON-MIN)"
    with tasks.expecting(str(path), form):
        for number, row in enumerate(rows, 1):
            where, findings = f"{path}, task {row.get('id', number)}", Findings(resolve)
            text, batch = (
                tasks.checked_text(row["data"][_TEXT], where),
                row["data"].get(tasks.BATCH_FIELD, ""),
            )
            annotations = row.get("annotations") or []
            marks = _marks([a for a in annotations if not a.get("was_cancelled")], where, findings)
            fitted = marks if marks is None else offsets.fit(marks, text, where, findings)
            found.append(tasks.Task(str(batch), text, fitted, findings))
            touched |= {str(batch)} if annotations else set()
    if not touched:
        raise PalError(
            f"{path} has no submitted task. Export the project from Label Studio as JSON."
        )
    return tasks.as_documents(path, [task for task in found if task.batch in touched])


def _marks(submitted: list[Any], where: str, findings: Findings) -> list[Mark] | None:
    versions = []
    for annotation in sorted(submitted, key=lambda a: a.get("updated_at") or ""):
        spans = [part for part in annotation["result"] if part.get("type") == "labels"]
        if len(spans) < len(annotation["result"]):
            findings.notes.append(f"{where}: relations, choices and notes are not imported.")
        versions.append(
            [
                tasks.checked_mark(
                    where, value["start"], value["end"], label, value.get("text") or ""
                )
                for value in (part["value"] for part in spans)
                for label in value["labels"] or [""]
            ]
        )
    if len({frozenset((mark.fragments, mark.type) for mark in marks) for marks in versions}) > 1:
        findings.conflict(
            f"{where} has {len(versions)} annotations that differ", "the latest taken"
        )
    return versions[-1] if versions else None
