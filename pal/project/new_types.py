"""Types that were added midway: which sentences were labelled before anyone looked for them."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b

from pal.project import storage
from pal.project.batches import Batch, read_batches
from pal.project.folders import Project
from pal.project.history import read_history
from pal.project.labelled import Labelled, read_labelled
from pal.project.store.transaction import Transaction
from pal.text.sentences import Sentence, Tokens, count_chunks


def _key(tokens: Tokens) -> str:
    return blake2b("\n".join(tokens).encode(), digest_size=8).hexdigest()


def _read(project: Project) -> dict[str, list[str]]:
    path = project.state_dir / "types.json"
    return dict(storage.load(path)["labelled_before"]) if path.exists() else {}


def note_types(project: Project) -> None:
    """Record a change of types when it is first seen. The project must be locked.

    A file that has chunks of a new type by then counts as annotated for it.
    """
    before, types, groups = _read(project), project.settings.types, []
    if set(before) == set(types):
        return
    if before:
        batches = read_batches(project, read_history(project))
        groups = read_labelled(replace(project, notes=[])).by_file
        groups += [batch.sentences for batch in batches if batch.is_open]
    before = {t: before[t] if t in before else _lacking(t, groups) for t in types}
    transaction = Transaction(project.state_dir)
    transaction.write(project.state_dir / "types.json", storage.dump({"labelled_before": before}))
    transaction.commit()


def unreviewed(
    project: Project, labelled: Labelled, batches: Sequence[Batch]
) -> dict[str, set[int]]:
    """For each added type, the labelled sentences that may hold it unmarked."""
    before, types = _read(project), project.settings.types
    found = {}
    for type_ in (type_ for type_ in types if before.get(type_)):
        reviews = (
            batch for batch in batches if batch.record and type_ in batch.record.details["types"]
        )
        keys = set(before[type_]) - {_key(tokens) for batch in reviews for tokens in batch.reviewed}
        found[type_] = {
            number
            for number, sentence in enumerate(labelled.sentences)
            if _key(sentence.tokens) in keys and type_ not in count_chunks([sentence])
        }
    return {type_: numbers for type_, numbers in found.items() if numbers}


def _lacking(type_: str, groups: Sequence[Sequence[Sentence]]) -> list[str]:
    return [_key(s.tokens) for group in groups if type_ not in count_chunks(group) for s in group]
