"""Batches: the sentences that a round sent out for annotation."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pal.formats.columns import read_columns
from pal.project.folders import Project
from pal.project.history import Record, in_force
from pal.sentences import Sentence, Span, Tokens

STAMP = re.compile(r"\d{8}_\d{6}")


@dataclass(frozen=True)
class Batch:
    stamp: str
    sentences: list[Sentence]  # as pre-annotated
    record: Record | None  # the original PAL's rounds have none
    is_open: bool

    @property
    def name(self) -> str:
        return f"brat_tolabel_{self.stamp}"

    @property
    def texts(self) -> Counter[Tokens]:
        return Counter(sentence.tokens for sentence in self.sentences)


def as_json(sentences: Sequence[Sentence]) -> list[Any]:
    return [[sentence.tokens, sentence.spans] for sentence in sentences]


def from_json(rows: list[Any]) -> list[Sentence]:
    return [Sentence(tuple(tokens), tuple(Span(*s) for s in spans)) for tokens, spans in rows]


def imports_by_name(history: Sequence[Record]) -> dict[str, dict[str, Any]]:
    """What the latest import of each document recorded about it."""
    return {d["name"]: d for r in in_force(history, "import") for d in r.details["documents"]}


def read_batches(project: Project, history: Sequence[Record]) -> list[Batch]:
    """Oldest first. A batch that was undone is listed, as closed, in case a copy comes back."""
    settings, imported = project.settings, imports_by_name(history)
    rounds = {record.details["stamp"]: record for record in history if record.kind == "round"}
    sentences = {stamp: from_json(record.details["sentences"]) for stamp, record in rounds.items()}
    for path in project.tolabel_dir.glob("tolabel_*"):
        stamp = path.name.removeprefix("tolabel_").removesuffix(settings.data_file_extension)
        if STAMP.fullmatch(stamp) and stamp not in rounds:
            sentences[stamp] = read_columns(path, settings.style, settings.types).sentences

    def is_open(stamp: str) -> bool:
        names = (f"brat_tolabel_{stamp}", f"tolabel_{stamp}")
        return not (
            (stamp in rounds and rounds[stamp].undone)
            or names[0] in imported
            or any(project.column_file(project.labelled_dir, name).exists() for name in names)
        )

    return [Batch(s, sentences[s], rounds.get(s), is_open(s)) for s in sorted(sentences)]


def new_stamp(project: Project, history: Sequence[Record]) -> str:
    """The time, or the first later second that no file or record has."""
    folders: list[Path] = [project.tolabel_dir, project.labelled_dir, project.pool_path.parent]
    names = [path.name for folder in folders for path in folder.glob("*")]
    used = {*STAMP.findall(" ".join(names)), *(record.details.get("stamp") for record in history)}
    moment = datetime.now()
    while (stamp := moment.strftime("%Y%m%d_%H%M%S")) in used:
        moment += timedelta(seconds=1)
    return stamp
