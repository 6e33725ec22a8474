"""Writing imported corrections, so that each sentence of a batch ends up in exactly one place."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from pal.errors import counted
from pal.formats.columns.labelled import read_columns, write_columns
from pal.project.batches import imports_by_name
from pal.project.corrections import Correction, compare
from pal.project.folders import Project
from pal.project.history import Change, Record, relative
from pal.project.reviewing import apply_reviews
from pal.text.sentences import Sentence, Tokens, count_chunks


@dataclass(frozen=True)
class Imported:
    target: Path  # for a review, the labelled folder
    sentences: list[Sentence]
    edits: Counter[str] | None  # None if no round sent these sentences out


def content_digest(sentences: Sequence[Sentence], spans: bool = True) -> str:
    rows = sorted((s.tokens, list(map(tuple, s.spans)) if spans else []) for s in sentences)
    return sha256(ascii(rows).encode()).hexdigest()


def _is_review(correction: Correction) -> bool:
    return bool(correction.batch and correction.batch.purpose == "review")


class Filer:
    def __init__(self, project: Project, history: Sequence[Record]) -> None:
        self.project, self.imported = project, imports_by_name(history)
        self.change = Change(project, history, "import")

    def _target(self, correction: Correction, name: str) -> Path:
        batch = correction.batch
        folder = batch.destination(self.project) if batch else self.project.labelled_dir
        return folder if _is_review(correction) else self.project.column_file(folder, name)

    def earlier(self, correction: Correction) -> Path | None:
        """Where an earlier import of this document went, even if it has moved since."""
        if entry := self.imported.get(correction.name):
            return self.project.root / str(entry["target"])
        names = (correction.name, correction.name.replace("brat_tolabel_", "tolabel_"))
        return next((path for n in names if (path := self._target(correction, n)).is_file()), None)

    def _held_by(self, path: Path | None) -> list[Sentence]:
        if not path or not path.is_file():
            return []
        return read_columns(
            path, self.project.settings.style, self.project.settings.types
        ).sentences

    def under_earlier_name(self, correction: Correction) -> Correction:
        """A text from no round is known by its sentences. Its name may be another text's too."""
        if correction.batch:
            return correction
        digest = content_digest(correction.sentences, spans=False)
        for name, entry in self.imported.items():
            if entry["text_digest"] == digest:
                return replace(correction, name=name)
        texts, stem = {sentence.tokens for sentence in correction.sentences}, correction.name
        numbers = count(2)
        while path := self.earlier(correction):
            if any(sentence.tokens in texts for sentence in self._held_by(path)):
                break
            correction = replace(correction, name=f"{stem}_{next(numbers)}")
        return correction

    def was_corrected_since(self, correction: Correction) -> bool:
        """By hand, or in a review, in the labelled file that an earlier import wrote."""
        entry, held = self.imported.get(correction.name), self._held_by(self.earlier(correction))
        if not entry or not held:
            return False
        return content_digest(held) not in (entry["digest"], content_digest(correction.sentences))

    def commit(self, new: Sequence[Correction], replacing: bool) -> list[Imported]:
        results, entries = [], []
        to_pool: Counter[Tokens] = Counter()
        for correction in new:
            batch, sentences = correction.batch, correction.sentences
            target = self.earlier(correction) or self._target(correction, correction.name)
            left_out: Counter[Tokens] = Counter()
            if not _is_review(correction):
                self.change.write(target, write_columns(sentences, self.project.settings.style))
            if batch and not _is_review(correction):
                left_out.update(sentence.tokens for sentence in batch.remaining)
                left_out -= Counter(sentence.tokens for sentence in sentences)
                to_pool.update(left_out)
                to_pool.subtract(batch.returned)
            edits = compare(batch.sentences, sentences) if batch else None
            results.append(Imported(target, sentences, edits))
            entries.append(self._entry(correction, results[-1], left_out))
            self._point_out(correction, results[-1])
        apply_reviews(self.change, list(filter(_is_review, new)), replacing)
        self._settle_pool(to_pool)
        self.change.commit(documents=entries)
        for name, kept in self.change.record.older.items():
            self.project.notes.append(f"The earlier {name} is kept as {self.project.root / kept}.")
        return results

    def _entry(self, correction: Correction, result: Imported, left_out: Counter[Tokens]) -> Any:
        return {
            "name": correction.name,
            "source": relative(self.project, correction.source),
            "digest": content_digest(result.sentences),
            "text_digest": content_digest(result.sentences, spans=False),
            "target": relative(self.project, result.target),
            "edits": result.edits and dict(result.edits),
            "returned": list(left_out.elements()),
            "reviewed": [s.tokens for s in result.sentences] if _is_review(correction) else [],
        }

    def _settle_pool(self, to_pool: Counter[Tokens]) -> None:
        if not any(to_pool.values()):
            return
        from pal.project.pool_cache import load_pool

        pool = load_pool(self.project)
        leaving, returning = pool.corpus.find((-to_pool).elements()), list(to_pool.elements())
        self.change.edit_pool(pool, remove=leaving, add=returning)
        for moved, where in (
            (returning, "not annotated: back in"),
            (leaving, "now annotated: out of"),
        ):
            if moved:
                self.project.notes.append(f"{counted(len(moved), 'sentence')} {where} the pool.")

    def _point_out(self, correction: Correction, result: Imported) -> None:
        listed = {type_.casefold() for type_ in self.project.settings.types}
        for type_, chunks in count_chunks(result.sentences).items():
            if type_.casefold() not in listed:
                self.project.notes.append(
                    f"The type {type_} ({counted(chunks, 'chunk')}) is kept in "
                    f"{result.target}, but "
                    "is not learnt until minority_classes lists it."
                )
        if result.edits and result.sentences and result.edits.total() == result.edits["kept"]:
            self.project.notes.append(
                f"{correction.source} is just as the round wrote it. If nobody has checked it, "
                "take the import back with pal undo."
            )
