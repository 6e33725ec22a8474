"""Taking corrected documents back as labelled files: all of them, or none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from pal.errors import PalError, counted, error_list
from pal.formats.columns import read_columns, write_columns
from pal.formats.marks import Findings
from pal.project import corrections, storage
from pal.project.batches import Batch, imports_by_name, read_batches
from pal.project.corrections import Correction
from pal.project.folders import Project
from pal.project.history import Change, Record, read_history, relative
from pal.project.labelled import read_labelled
from pal.project.locking import locked
from pal.sentences import Sentence, Tokens, count_chunks


@dataclass(frozen=True)
class Imported:
    source: Path
    target: Path
    sentences: list[Sentence]
    edits: Counter[str] | None  # None if no round pre-annotated these sentences


def import_annotated(
    project: Project, path: Path, resolve: bool = False, replace: bool = False
) -> list[Imported]:
    with locked(project):
        history = read_history(project)
        batches, findings = read_batches(project, history), Findings(resolve)
        importer, found = Importer(project, history), []
        for source in corrections.find_sources(path):
            if path.is_dir() and not replace and importer.earlier(source.stem):
                _note_skipped(project, importer, source)
                continue
            try:
                for document in corrections.read_documents(
                    source, project.settings.types, findings
                ):
                    found.append(corrections.interpret(document, batches, findings))
            except PalError as error:
                findings.problems.append(str(error))
        new = _admit(importer, found, findings, replace, several=path.is_dir())
        if findings.problems:
            remedy = "Correct these and import again."
            if findings.resolvable:
                remedy += (
                    " Or add --resolve to keep the longest span of each clash, and each fragment."
                )
            problems = counted(len(findings.problems), "problem")
            raise error_list(f"Nothing was imported: {problems}.", findings.problems, remedy)
        if not new:
            remedy = "Nothing has changed." if replace else "Use --replace for a newer correction."
            raise error_list(f"Everything in {path} is already imported.", project.notes, remedy)
        project.notes.extend(findings.notes)
        return importer.commit(new)


def _note_skipped(project: Project, importer: "Importer", source: Path) -> None:
    recorded = importer.imported.get(source.stem)
    if recorded and recorded["source_digest"] != storage.digest_of(source):
        project.notes.append(f"{source} has changed since it was imported. --replace takes it.")


def _admit(
    importer: "Importer", found: list[Correction], findings: Findings, replace: bool, several: bool
) -> list[Correction]:
    """The corrections that are to be written."""
    new: dict[str, Correction] = {}
    for correction in map(importer.renamed, found):
        source, earlier = correction.source, importer.earlier(correction.name)
        if correction.name in new:
            other = new[correction.name].source
            findings.problems.append(
                f"{source} and {other} are the same batch. Import one of them."
            )
        elif not correction.sentences:
            findings.problems.append(f"{source} has no annotated sentence.")
        elif several and earlier and importer.is_unchanged(correction):
            continue
        elif earlier and not earlier.exists() and (moved := importer.holder(correction)):
            findings.problems.append(
                f"{source} is already imported, and now stands in {moved}. "
                f"To replace it, first move its sentences back to {earlier}."
            )
        elif earlier and not replace:
            findings.problems.append(
                f"{source} is already imported, as {earlier}. --replace takes the newer correction."
            )
        else:
            new[correction.name] = correction
    return list(new.values())


def _text_digest(sentences: Sequence[Sentence]) -> str:
    return sha256("\n".join("\t".join(s.tokens) for s in sentences).encode()).hexdigest()


class Importer:
    """Writes corrections, and keeps each sentence of their batches in exactly one place."""

    def __init__(self, project: Project, history: Sequence[Record]) -> None:
        self.project, self.imported = project, imports_by_name(history)
        self.change = Change(project, history, "import")

    def target(self, correction: Correction) -> Path:
        return self.project.column_file(self.project.labelled_dir, correction.name)

    def earlier(self, name: str) -> Path | None:
        """The file that an earlier import of this document wrote, even if it has moved since."""
        if name in self.imported:
            return self.project.root / str(self.imported[name]["target"])
        for stem in (name, name.replace("brat_tolabel_", "tolabel_")):
            if (path := self.project.column_file(self.project.labelled_dir, stem)).exists():
                return path
        return None

    def holder(self, correction: Correction) -> Path | None:
        """A labelled file, of any name, that holds all of these sentences."""
        texts = {sentence.tokens for sentence in correction.sentences}
        files = read_labelled(self.project).files
        return next((f.path for f in files if texts <= {s.tokens for s in f.sentences}), None)

    def renamed(self, correction: Correction) -> Correction:
        """A text from no round that is imported under another name is still the same text."""
        digest = _text_digest(correction.sentences)
        names = [name for name, entry in self.imported.items() if entry["text_digest"] == digest]
        if correction.batch or not names:
            return correction
        return Correction(correction.source, names[0], correction.sentences, None)

    def is_unchanged(self, correction: Correction) -> bool:
        path, style = self.earlier(correction.name), self.project.settings.style
        return bool(
            path and path.exists() and read_columns(path, style).sentences == correction.sentences
        )

    def commit(self, new: Sequence[Correction]) -> list[Imported]:
        results, entries = [], []
        to_pool: Counter[Tokens] = Counter()
        for correction in new:
            batch = correction.batch
            target = self.earlier(correction.name) or self.target(correction)
            text = write_columns(correction.sentences, self.project.settings.style)
            if kept := self.change.write(target, text):
                self.project.notes.append(f"The earlier {target.name} is kept as {kept}.")
            left_out: Counter[Tokens] = Counter()
            if batch:
                left_out = batch.texts - Counter(s.tokens for s in correction.sentences)
                to_pool.update(left_out)
                to_pool.subtract(self._in_pool(batch))
            edits = corrections.compare(batch.sentences, correction.sentences) if batch else None
            results.append(Imported(correction.source, target, correction.sentences, edits))
            entries.append(self._entry(correction, results[-1], left_out))
            self._point_out(results[-1])
        self._settle_pool(to_pool)
        self.change.commit(documents=entries)
        return results

    def _entry(self, correction: Correction, result: Imported, left_out: Counter[Tokens]) -> Any:
        return {
            "name": correction.name,
            "source": relative(self.project, correction.source),
            "source_digest": storage.digest_of(correction.source),
            "text_digest": _text_digest(correction.sentences),
            "target": relative(self.project, result.target),
            "edits": result.edits and dict(result.edits),
            "returned": list(left_out.elements()),
        }

    def _in_pool(self, batch: Batch) -> Counter[Tokens]:
        """The batch's sentences that an earlier import or an undo gave back to the pool."""
        if batch.name in self.imported:
            return Counter(map(tuple, self.imported[batch.name]["returned"]))
        return batch.texts if batch.record and batch.record.undone else Counter()

    def _settle_pool(self, to_pool: Counter[Tokens]) -> None:
        if not any(to_pool.values()):
            return
        from pal.formats.pool import read_pool

        pool = read_pool(self.project.pool_path)
        leaving, returning = pool.corpus.find((-to_pool).elements()), list(to_pool.elements())
        self.change.edit_pool(pool, remove=leaving, add=returning)
        for moved, where in (
            (returning, "not annotated: back in"),
            (leaving, "now annotated: out of"),
        ):
            if moved:
                self.project.notes.append(f"{counted(len(moved), 'sentence')} {where} the pool.")

    def _point_out(self, result: Imported) -> None:
        listed = {type_.casefold() for type_ in self.project.settings.types}
        for type_, count in count_chunks(result.sentences).items():
            if type_.casefold() not in listed:
                self.project.notes.append(
                    f"The type {type_} ({counted(count, 'chunk')}) is kept in {result.target}, but "
                    "is not learnt until minority_classes lists it."
                )
        if result.edits is not None and result.edits.total() == result.edits["kept"]:
            self.project.notes.append(
                f"{result.source} is just as the round wrote it. If nobody has checked it, "
                "take the import back with pal undo."
            )
