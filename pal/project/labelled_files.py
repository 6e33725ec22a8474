"""The labelled files and the test set's, and which judgement each of their sentences is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from pal.errors import PalError
from pal.formats.columns.boundaries import has_guesses
from pal.formats.columns.labelled import ColumnFile, as_written, read_columns, write_columns
from pal.project.events import Judgement, Slot
from pal.project.folders import Project
from pal.text.sentences import Sentence


@dataclass(eq=False)
class LabelledFile:
    columns: ColumnFile  # as it was read
    name: str  # as records give it
    is_test: bool
    digest: bytes  # of the content that was read
    slots: list[Slot] = field(default_factory=list)  # one for each sentence, once reconciled


def read_labelled_files(project: Project) -> dict[Path, bytes]:
    """Read the column files. The project gets a note for each folder that has other files."""
    extension, files = project.settings.data_file_extension.lower(), dict[Path, bytes]()
    for folder in (project.labelled_dir, project.evaluation_dir):
        entries = [p for p in sorted(folder.glob("*")) if not p.name.startswith((".", "~$"))]
        paths = (p for p in entries if p.name.lower().endswith(extension) and p.is_file())
        files |= {path: path.read_bytes() for path in paths}
        if unread := [path.name for path in entries if path not in files]:
            names = ", ".join(unread[:5]) + (", …" if len(unread) > 5 else "")
            project.notes.append(f"Only {extension} files in {folder} are read, not {names}.")
    return files


def parse_labelled_files(
    project: Project, files: Mapping[Path, bytes], expected: Iterable[Judgement]
) -> list[LabelledFile]:
    by_file = defaultdict(list)
    for judgement in expected:
        by_file[judgement.file].append(judgement.sentence)
    labelled_files = []
    for path, content in files.items():
        name = project.relative(path)
        file = _parsed(project, path, content, by_file[name])
        is_test = path.parent == project.evaluation_dir
        labelled_files.append(LabelledFile(file, name, is_test, sha256(content).digest()))
    return labelled_files


def _parsed(project: Project, path: Path, content: bytes, expected: list[Sentence]) -> ColumnFile:
    settings, opener = project.settings, partial(BytesIO, content)
    if file := as_written(path, content, expected, settings.style):
        return file
    if has_guesses(path, opener):
        raise PalError(
            f"{path} holds predictions, and all in that folder counts as checked. "
            "Move it out. If someone has corrected it, bring it in with: pal add --checked"
        )
    return read_columns(path, settings.style, settings.types, opener=opener)


class Filing:
    """Rewrites the files as judgements change. It follows its own changes, so it can go on."""

    def __init__(self, project: Project, labelled_files: list[LabelledFile]) -> None:
        self.project = project
        self._slots = {
            labelled_file.columns.path: list(labelled_file.slots)
            for labelled_file in labelled_files
        }
        self._numbers: dict[Path, dict[Slot, int]] = {}  # the same, by slot
        self._labelled_files = {
            labelled_file.columns.path: labelled_file for labelled_file in labelled_files
        }
        self._files: dict[Path, ColumnFile] = {}  # as they are now, so that none is read twice
        self.paths = {
            slot: labelled_file.columns.path
            for labelled_file in labelled_files
            for slot in labelled_file.slots
        }

    def rewritten(self, changes: Mapping[Slot, Judgement | None]) -> dict[Path, bytes | None]:
        """Return the new content of each file that changes, or None if nothing is left in it.

        A judgement is corrected where it stands, and a new one goes at the end of its file.
        """
        by_path: dict[Path, dict[Slot, Judgement | None]] = defaultdict(dict)
        for slot, judgement in changes.items():
            if slot in self.paths or (judgement and judgement.file):
                by_path[self.paths.get(slot) or self.project.root / slot[1]][slot] = judgement
        contents = {path: self._rewrite(path, in_file) for path, in_file in by_path.items()}
        return {path: new or None for path, new in contents.items() if new is not None}

    def _rewrite(self, path: Path, changes: dict[Slot, Judgement | None]) -> bytes | None:
        """Return the file's new content, or None if it is as it should be."""
        style, numbers = self.project.settings.style, self._numbers_in(path)
        edits: dict[int, Sentence | None] = {}
        file = self._files.pop(path, None)
        for slot in changes.keys() & numbers.keys():
            file = file or self._read(path)
            old = file.sentences[numbers[slot]]
            if (new := changes[slot]) and new.tokens == old.tokens:
                del changes[slot]
                if new.spans != old.spans:
                    edits[numbers[slot]] = file.sentences[numbers[slot]] = new.sentence
            else:
                edits[numbers[slot]] = None
                del self.paths[slot]
        added = [judgement for judgement in changes.values() if judgement]
        is_any_kept = sum(edit is None for edit in edits.values()) < len(numbers)
        if added or None in edits.values():
            slots = [slot for slot in numbers if slot in self.paths] + [j.slot for j in added]
            self._slots[path] = slots
            self.paths.update({judgement.slot: path for judgement in added})
            del self._numbers[path]
        elif file:
            self._files[path] = file
        if not edits and not added:
            return None
        kept = b""
        if is_any_kept:
            kept = file.edited(edits, style) if file and edits else path.read_bytes()
        if kept and added:
            kept = kept.rstrip(b"\r\n") + b"\n\n"
        return kept + write_columns((judgement.sentence for judgement in added), style).encode()

    def _numbers_in(self, path: Path) -> dict[Slot, int]:
        if path not in self._numbers:
            self._numbers[path] = {slot: n for n, slot in enumerate(self._slots.get(path, ()))}
        return self._numbers[path]

    def _read(self, path: Path) -> ColumnFile:
        content, labelled_file = path.read_bytes(), self._labelled_files.get(path)
        sentences = list(labelled_file.columns.sentences if labelled_file else ())
        if labelled_file and labelled_file.digest == sha256(content).digest():
            file = replace(labelled_file.columns, sentences=sentences)
        else:
            file = _parsed(self.project, path, content, sentences)
        if len(file.sentences) != len(self._slots[path]):
            raise PalError(f"{path} was edited while PAL was working. Try again.")
        return file
