"""Batches: the sentences that a round sent out for annotation, and what has become of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from pal.formats.columns.labelled import read_columns
from pal.project.answers import Answer, read_log, standing
from pal.project.folders import STAMP, Project
from pal.project.history import Record, in_force
from pal.text.sentences import Sentence, Span, Tokens

# A batch for review holds copies of labelled sentences. The others hold sentences from the pool.
Purpose = Literal["training", "evaluation", "review"]


@dataclass(frozen=True)
class Batch:
    stamp: str
    sentences: list[Sentence]  # as pre-annotated
    record: Record | None = None  # the original PAL's rounds have none
    is_imported: bool = False
    returned: Counter[Tokens] = field(default_factory=Counter)  # by an import, or by undo
    answers: dict[Tokens, Answer] = field(default_factory=dict)  # given on the annotation page
    imported_reviews: tuple[Tokens, ...] = ()

    @property
    def name(self) -> str:
        return f"brat_tolabel_{self.stamp}"

    @property
    def purpose(self) -> Purpose:
        purpose: Purpose = self.record.details["purpose"] if self.record else "training"
        return purpose

    @property
    def is_undone(self) -> bool:
        return bool(self.record and self.record.undone)

    @property
    def remaining(self) -> list[Sentence]:
        return [sentence for sentence in self.sentences if sentence.tokens not in self.answers]

    @property
    def is_open(self) -> bool:
        return not (self.is_imported or self.is_undone) and bool(self.remaining)

    @property
    def texts(self) -> Counter[Tokens]:
        return Counter(sentence.tokens for sentence in self.sentences)

    @property
    def before_review(self) -> list[Sentence]:
        """A review's sentences as they were labelled, without the suggestions added for it."""
        return from_json(self.record.details.get("before", [])) if self.record else []

    @property
    def reviewed(self) -> set[Tokens]:
        on_page = {tokens for tokens, answer in self.answers.items() if answer.status == "labelled"}
        return on_page.union(self.imported_reviews) if self.purpose == "review" else set()

    def destination(self, project: Project) -> Path:
        return project.evaluation_dir if self.purpose == "evaluation" else project.labelled_dir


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
    answers: dict[str | None, dict[Tokens, Answer]] = defaultdict(dict)
    for answer in standing(read_log(project)):
        answers[answer.batch][answer.tokens] = answer

    def batch(stamp: str) -> Batch:
        record, names = rounds.get(stamp), (f"brat_tolabel_{stamp}", f"tolabel_{stamp}")
        by_hand = any(project.column_file(project.labelled_dir, name).exists() for name in names)
        if entry := imported.get(names[0]):
            returned = Counter(map(tuple, entry["returned"]))
        else:
            returned = Counter(
                tokens for _, tokens in (record.taken if record and record.undone else ())
            )
        reviews = tuple(map(tuple, entry["reviewed"])) if entry else ()
        is_imported = bool(entry) or by_hand
        return Batch(
            stamp, sentences[stamp], record, is_imported, returned, answers[stamp], reviews
        )

    return list(map(batch, sorted(sentences)))


def new_stamp(project: Project, history: Sequence[Record]) -> str:
    """The time, or the first later second that no file or record has."""
    folders: list[Path] = [project.tolabel_dir, project.labelled_dir, project.pool_path.parent]
    names = [path.name for folder in folders for path in folder.glob("*")]
    used = {*STAMP.findall(" ".join(names)), *(record.details.get("stamp") for record in history)}
    moment = datetime.now()
    while (stamp := moment.strftime("%Y%m%d_%H%M%S")) in used:
        moment += timedelta(seconds=1)
    return stamp
