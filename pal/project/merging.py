"""Leaving each sentence in the files once, after a merge or an import of files that share it."""

from collections.abc import Container

from pal.errors import counted
from pal.project.cases import rival_labels
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Edited, Imported, Judgement
from pal.project.opinions import statement


def fold_copies(contents: Contents) -> bool:
    """Turn each sentence's further labels into opinions, and say whether there were any."""
    if not (spare := contents.view.spare_slots):
        return False
    ledger, opinions, imported = contents.ledger, [], 0
    related = (j for j in (*ledger.standing.values(), *ledger.opinions) if j.relations)
    far_ends = {end for judgement in related for end in judgement.annotation.outside_ends}
    for id_ in sorted({id_ for id_, _ in spare}):
        kept = next(label for label in ledger.labels(id_) if label.slot not in spare)
        for rival in rival_labels(kept, ledger):
            writer = ledger.writers[rival.slot]
            parts = writer.parts if isinstance(writer, Imported) else ()
            is_one_import = {kept.file, rival.file} <= {part.target for part in parts}
            imported += is_one_import
            if not (is_one_import and _repeats(ledger.standing[rival.slot], kept, far_ends)):
                opinions.append(rival)
    event = Edited(withdrawn=tuple(sorted(spare)), opinions=tuple(opinions))
    Change(contents).record(event, keep_older=False)
    project = contents.project
    if imported:
        project.notes.append(
            f"One import has labelled {counted(imported, 'sentence')} twice, from files that share "
            "text. Where the two differ, both are kept, and the sentence is in dispute."
        )
    if cloned := len(spare) - imported:
        advice = "" if project.settings.annotators_apart else " annotators_apart prevents that."
        project.notes.append(
            f"Two clones have both labelled {counted(cloned, 'sentence')}.{advice} Both versions "
            "are kept. See: pal agreement"
        )
    return True


def _repeats(copy: Judgement, kept: Judgement, far_ends: Container[str]) -> bool:
    """Whether a label adds nothing, so that keeping it would only dispute its next revision."""
    said = copy.annotation
    if said.outside_ends or any(id_ in far_ends for id_ in said.by_id()):
        return False
    one, other = ((j.annotator, set(j.types), j.layers, statement(j)) for j in (copy, kept))
    return one == other
