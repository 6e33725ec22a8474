"""Labelled sentences as training and scoring see them: each once, with the listed labels only."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pal.errors import PalError, counted
from pal.project.events import Judgement
from pal.project.folders import Project
from pal.project.labelled_files import LabelledFile
from pal.project.settings.values import Settings
from pal.text.sentences import Sentence, Span, count_chunks


@dataclass(frozen=True)
class Labelled:
    """Three lists with an item for each sentence."""

    sentences: list[Sentence] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)  # with every label as it stands
    filed_at: list[tuple[LabelledFile, int]] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)  # tokens of each label read as outside

    @cached_property
    def chunks(self) -> Counter[str]:
        return count_chunks(self.sentences)

    def line_of(self, number: int, token: int = 0) -> tuple[Path, int]:
        """Return the file and line of a token of a sentence."""
        labelled_file, place = self.filed_at[number]
        return labelled_file.columns.path, labelled_file.columns.token_lines[place][token]


def require_chunks(project: Project, labelled: Labelled) -> None:
    if labelled.chunks:
        return
    others = f" It has only {', '.join(list(labelled.ignored)[:30])}." if labelled.ignored else ""
    raise PalError(
        f"There is no labelled mention to learn from: {project.labelled_dir} has no "
        f"{project.settings.data_file_extension} file with a label from minority_classes "
        f"({', '.join(project.settings.minority_classes)}).{others}"
    )


class ListedLabels:
    """Reduces sentences to the labels in minority_classes, and counts what that changes."""

    def __init__(self, settings: Settings) -> None:
        self.style = settings.style
        self.types = frozenset(settings.types)
        self.spelling = {t.casefold(): t for t in settings.types} | {t: t for t in settings.types}
        self.schema = settings.declared
        self.undirected = {r.name for r in self.schema.relations if not r.is_directed}
        self.labels = set(settings.minority_classes)
        self.ignored: Counter[str] = Counter()
        self.respelt: Counter[tuple[str, str]] = Counter()
        self._whole = {type_ for type_ in self.types if self.style.inside + type_ in self.labels}
        self._unknown: dict[tuple[str, ...], frozenset[str]] = {}

    def listed(self, type_: str) -> str | None:
        """Return the type as the settings spell it, if they have it."""
        return self.spelling.get(type_) or self.spelling.get(type_.casefold())

    def spelt(self, type_: str) -> str:
        return self.listed(type_) or type_

    def unknown(self, looked_for: tuple[str, ...]) -> frozenset[str]:
        """Return the listed types that are not among these."""
        if looked_for not in self._unknown:
            self._unknown[looked_for] = self.types.difference(map(self.listed, looked_for))
        return self._unknown[looked_for]

    def respell(self, sentence: Sentence) -> Sentence:
        """Return the sentence with all its chunks, and the listed types spelt as listed."""
        return sentence.with_spans(s._replace(type=self.spelt(s.type)) for s in sentence.spans)

    def keep(self, sentence: Sentence) -> Sentence:
        if self._whole.issuperset([span.type for span in sentence.spans]):
            return sentence
        spans = []
        for start, end, written in sentence.spans:
            type_ = self.listed(written)
            if type_ is None:
                self.ignored[self.style.beginning + written] += 1
            elif type_ != written:
                self.respelt[written, type_] += 1
            inside = self.style.inside + (type_ or written)
            if inside not in self.labels and end - start > 1:
                self.ignored[inside] += end - start - 1
                end = start + 1
            if type_:
                spans.append(Span(start, end, type_))
        return sentence.with_spans(spans)

    def notes(self, source: Path) -> list[str]:
        notes = [
            f"{source} has {counted(count, 'mention')} of type {written}, read as {meant}."
            for (written, meant), count in self.respelt.items()
        ]
        if counts := ", ".join(f"{label} ({n:,})" for label, n in self.ignored.most_common(30)):
            counts += ", …" if len(self.ignored) > 30 else ""
            notes.append(f"Labels in {source} ignored, as minority_classes lacks them: {counts}.")
        return notes
