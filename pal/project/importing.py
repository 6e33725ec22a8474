"""Deciding what to import: all of what is new, or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pal.errors import PalError, counted, error_list, quote
from pal.formats.standoff.marks import Findings
from pal.formats.standoff.tools import find_annotated, tool_for
from pal.project.batches import Batch, read_batches
from pal.project.corrections import Correction, interpret, known_types
from pal.project.filing import Filer, Imported, content_digest
from pal.project.folders import Project
from pal.project.history import read_history
from pal.project.labelled import read_labelled
from pal.project.locking import locked


def import_annotated(
    project: Project, path: Path, resolve: bool = False, replacing: bool = False
) -> list[Imported]:
    with locked(project):
        history, findings = read_history(project), Findings(resolve)
        filer = Filer(project, history)
        found = _read(project, path, read_batches(project, history), findings)
        new: dict[str, Correction] = {}
        for correction in map(filer.under_earlier_name, found):
            if (len(found) > 1 or path.is_dir()) and _passes_over(filer, correction, replacing):
                continue
            correction = _less_taken_again(project, _less_page_answers(correction))
            if replacing and filer.was_corrected_since(correction):
                problem = f"{filer.earlier(correction)} has been corrected since it was imported"
                correction.findings.conflict(problem, "replaced all the same")
            findings.absorb(correction.findings)
            if obstacle := _obstacle(filer, correction, new.get(correction.name), replacing):
                findings.problems.append(obstacle)
            new[correction.name] = correction
        findings.raise_problems("Nothing was imported")
        if not new:
            remedy = (
                "Nothing has changed." if replacing else "Use --replace for a newer correction."
            )
            raise error_list(
                f"Nothing in {path} is ready that is not already imported.", project.notes, remedy
            )
        project.notes.extend(findings.notes)
        return filer.commit(list(new.values()), replacing)


def _read(
    project: Project, path: Path, batches: Sequence[Batch], findings: Findings
) -> list[Correction]:
    found, types = [], known_types(project, batches)
    for source in find_annotated(path):
        try:
            tool = tool_for(source)
            for document in tool.read(source, types, findings.resolve) if tool else ():
                found.append(interpret(document, batches))
        except PalError as error:
            findings.problems.append(str(error))
    return found


def _passes_over(filer: Filer, correction: Correction, replacing: bool) -> bool:
    """A folder or an export also holds batches that are done, and ones that nobody has begun."""
    batch = correction.batch
    if batch and not batch.remaining:
        return not _less_page_answers(correction).findings.problems
    if not filer.earlier(correction):
        is_blank = correction.source.suffix == ".ann" and not correction.source.stat().st_size
        if untouched := bool(batch and is_blank and correction.sentences == batch.sentences):
            filer.project.notes.append(
                f"{correction.source} is still empty, and was passed over. "
                "If it has been read and has no chunks, import it by name."
            )
        return untouched
    recorded = filer.imported.get(correction.name, {}).get("digest")
    if recorded == content_digest(_less_page_answers(correction).sentences):
        return True
    if not replacing:
        state = (
            f"has changed since {correction.name} was imported"
            if recorded
            else "has a labelled file already"
        )
        filer.project.notes.append(f"{correction.source} {state}. --replace takes it.")
    return not replacing


def _less_page_answers(correction: Correction) -> Correction:
    """Sentences that were answered on the annotation page are in the labelled data already."""
    batch, findings = correction.batch, Findings(correction.findings.resolve)
    if not batch or not batch.answers:
        return correction
    findings.absorb(correction.findings)
    for sentence in correction.sentences:
        answer = batch.answers.get(sentence.tokens)
        if answer and sentence not in batch.sentences and sentence != answer.sentence:
            text = quote(" ".join(sentence.tokens))
            problem = f"{correction.source}: {text} was corrected here, and differently on the page"
            findings.conflict(problem, "the page's answer kept")
    rest = [sentence for sentence in correction.sentences if sentence.tokens not in batch.answers]
    findings.notes.append(f"{counted(len(batch.answers), 'sentence')} already done on the page.")
    return replace(correction, sentences=rest, findings=findings)


def _less_taken_again(project: Project, correction: Correction) -> Correction:
    """A sentence that went back to the pool may have left it again, and must not count twice."""
    returned = correction.batch.returned if correction.batch else {}
    if not (wanted := [s.tokens for s in correction.sentences if s.tokens in returned]):
        return correction
    from pal.project.pool_cache import load_pool

    pool = load_pool(project).corpus
    gone = set(wanted) - {pool[position] for position in pool.find(wanted)}
    for tokens in sorted(gone):
        problem = f"{quote(' '.join(tokens))} went back to the pool, and has been handed out again"
        correction.findings.conflict(f"{correction.source}: {problem}", "left out here")
    return replace(correction, sentences=[s for s in correction.sentences if s.tokens not in gone])


def _obstacle(
    filer: Filer, correction: Correction, twin: Correction | None, replacing: bool
) -> str:
    source, batch, earlier = correction.source, correction.batch, filer.earlier(correction)
    if twin:
        return f"{source} and {twin.source} are the same batch. Import one of them."
    if batch and not batch.remaining:
        return f"{source} has been finished on the annotation page."
    if not batch and not correction.sentences:
        return f"{source} has no annotated sentence."
    if earlier and not earlier.exists() and (moved := _holder(filer.project, correction)):
        return (
            f"{source} is already imported, and now stands in {moved}. "
            f"To replace it, first move its sentences back to {earlier}."
        )
    if earlier and not replacing:
        return f"{source} is already imported, as {earlier}. --replace takes the newer correction."
    return ""


def _holder(project: Project, correction: Correction) -> Path | None:
    """A labelled file, of any name, that holds all of these sentences."""
    texts = {sentence.tokens for sentence in correction.sentences}
    folder = correction.batch.destination(project) if correction.batch else project.labelled_dir
    files = read_labelled(project, folder).files
    return next((f.path for f in files if texts <= {s.tokens for s in f.sentences}), None)
