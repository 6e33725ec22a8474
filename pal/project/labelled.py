"""A folder of labelled files, and what of it the settings ask a model to learn."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pal.errors import PalError, counted
from pal.formats.columns.labelled import ColumnFile, read_columns
from pal.project.folders import Project
from pal.project.settings.values import Settings
from pal.text.sentences import Sentence, Span, count_chunks


@dataclass(frozen=True)
class Labelled:
    files: list[ColumnFile]  # with every label as it stands
    sentences: list[Sentence]  # the same, end to end, with the listed labels only
    ignored: Counter[str]  # tokens for each label that counts as outside

    @property
    def chunks(self) -> Counter[str]:
        return count_chunks(self.sentences)

    @property
    def with_all_labels(self) -> list[Sentence]:
        return [sentence for file in self.files for sentence in file.sentences]

    @property
    def by_file(self) -> list[list[Sentence]]:
        rest = iter(self.sentences)
        return [list(islice(rest, len(file.sentences))) for file in self.files]

    @property
    def places(self) -> list[tuple[Path, int]]:
        """The file and line on which each sentence starts."""
        return [(file.path, line) for file in self.files for line in file.lines]


def read_labelled(project: Project, folder: Path | None = None) -> Labelled:
    """Adds a note to the project for everything that is left out or read as something else."""
    settings, folder = project.settings, folder or project.labelled_dir
    entries = [path for path in sorted(folder.glob("*")) if not path.name.startswith((".", "~$"))]
    extension = settings.data_file_extension.lower()
    paths = [path for path in entries if path.name.lower().endswith(extension) and path.is_file()]
    if unread := [path.name for path in entries if path not in paths]:
        names = ", ".join(unread[:5]) + (", …" if len(unread) > 5 else "")
        project.notes.append(f"Only {extension} files in {folder} are read, not {names}.")
    files = [read_columns(path, settings.style, settings.types) for path in paths]
    listed = ListedLabels(settings)
    sentences = [listed.keep(sentence) for file in files for sentence in file.sentences]
    project.notes.extend(listed.notes(folder))
    return Labelled(files, sentences, listed.ignored)


def require_chunks(project: Project, labelled: Labelled) -> None:
    if labelled.chunks:
        return
    found = f" It has only {', '.join(list(labelled.ignored)[:30])}." if labelled.ignored else ""
    raise PalError(
        f"There is no labelled chunk to learn from: {project.labelled_dir} has no "
        f"{project.settings.data_file_extension} file with a label from minority_classes "
        f"({', '.join(project.settings.minority_classes)}).{found}"
    )


class ListedLabels:
    """Reduces sentences to the labels in minority_classes, and counts what that changes."""

    def __init__(self, settings: Settings) -> None:
        self.style = settings.style
        self.spelling = {t.casefold(): t for t in settings.types} | {t: t for t in settings.types}
        self.labels = set(settings.minority_classes)
        self.ignored: Counter[str] = Counter()
        self.respelt: Counter[tuple[str, str]] = Counter()

    def _listed(self, type_: str) -> str | None:
        return self.spelling.get(type_) or self.spelling.get(type_.casefold())

    def respell(self, sentence: Sentence) -> Sentence:
        """With every chunk kept, and the listed types spelt as they are listed."""
        return sentence.with_spans(
            s._replace(type=self._listed(s.type) or s.type) for s in sentence.spans
        )

    def keep(self, sentence: Sentence) -> Sentence:
        spans = []
        for start, end, found in sentence.spans:
            type_ = self._listed(found)
            if type_ is None:
                self.ignored[self.style.beginning + found] += 1
            elif type_ != found:
                self.respelt[found, type_] += 1
            inside = self.style.inside + (type_ or found)
            if inside not in self.labels and end - start > 1:
                self.ignored[inside] += end - start - 1
                end = start + 1
            if type_:
                spans.append(Span(start, end, type_))
        return sentence.with_spans(spans)

    def notes(self, source: Path) -> list[str]:
        notes = [
            f"{source} has {counted(count, 'chunk')} of type {found}, read as {meant}."
            for (found, meant), count in self.respelt.items()
        ]
        if counts := ", ".join(f"{label} ({n:,})" for label, n in self.ignored.most_common(30)):
            counts += ", …" if len(self.ignored) > 30 else ""
            notes.append(f"Labels in {source} ignored, as minority_classes lacks them: {counts}.")
        return notes
