"""The log of what was answered on the annotation page: a JSON line for each event."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pal.formats.files import read_text
from pal.project import storage
from pal.project.folders import Project
from pal.text.sentences import Sentence, Span, Tokens

# "withdrawn" takes an answer back. "superseded" keeps one that came after someone else's.
Status = Literal["labelled", "skipped", "withdrawn", "superseded"]


@dataclass(frozen=True)
class Answer:
    """A later event with the same id takes the place of an earlier one."""

    id: str
    time: str
    annotator: str
    mode: str  # choose, correct, plain or revise
    seconds: float
    status: Status
    choice: str | None  # the model's "first" or "second" tagging, or "neither"
    level: float  # of difficulty, after this event
    tokens: Tokens
    spans: tuple[Span, ...]
    suggested: tuple[Span, ...] | None = None  # in correct mode
    batch: str | None = None  # its time stamp; None for a sentence from the pool
    file: str | None = None  # the labelled file, relative to the project

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.tokens, self.spans)

    @property
    def holds(self) -> bool:
        return self.status in ("labelled", "skipped")

    def as_line(self) -> str:
        return storage.dump(asdict(self))


def _parse(line: str, path: Path) -> Answer:
    fields = storage.parse(line, path)
    try:
        for name in ("spans", "suggested"):
            if fields[name] is not None:
                fields[name] = tuple(Span(*span) for span in fields[name])
        fields["tokens"] = tuple(fields["tokens"])
        return Answer(**fields)
    except (KeyError, TypeError):
        raise storage.damaged(path) from None


def read_log(project: Project) -> list[Answer]:
    """Oldest first."""
    paths = sorted(project.log_dir.glob("page_*.jsonl"))
    return [_parse(line, p) for p in paths for line in read_text(p).split("\n") if line.strip()]


def standing(log: list[Answer]) -> list[Answer]:
    """The latest event of each answer that has not been withdrawn."""
    return [answer for answer in {answer.id: answer for answer in log}.values() if answer.holds]
