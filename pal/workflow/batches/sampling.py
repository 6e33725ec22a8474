"""Drawing a test set by document, so that its scores are those of new documents."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pal.errors import counted
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Hold
from pal.project.library import text_numbers
from pal.project.register import LABELLED, OUT
from pal.text.corpus import Array

_FROM_EACH = 10  # sentences from an average document; more add little, being so alike
_MOST_HELD = 0.25  # of the pool, beyond which it takes more sentences from fewer documents
_FEW_DOCUMENTS = 10  # below this, whole long documents would be too much to give up
_LONG = 100  # sentences
_STRETCH = 20  # sentences, or a fifth of the test set if that is more


@dataclass
class TestSet:
    positions: list[int] = field(default_factory=list)  # in the pool
    holds: list[Hold] = field(default_factory=list)


@dataclass(frozen=True)
class _Unit:
    """What is held out as one. A sentence of no document is its own, and needs no hold."""

    positions: Array  # of those of its sentences that can be drawn
    hold: Hold | None = None
    trained_on: int = 0  # sentences


def draw_test_set(contents: Contents, size: int, rng: np.random.Generator) -> TestSet:
    """Draw units with equal chances, and the same share of each, so all sentences count alike.

    Units that nothing is trained on come first. Others take their labels out of training.
    """
    corpus, drawn, seen = contents.pool.corpus, TestSet(), set[int]()
    documents, alone = _units(contents, size)
    available = sum(len(unit.positions) for unit in documents)
    share = max(_FROM_EACH * len(documents), size / _MOST_HELD) / max(available, 1)
    lost = 0
    for unit in _shuffled(documents, alone, rng):
        if len(drawn.positions) >= size:
            break
        wanted = len(unit.positions)
        if unit.hold and not unit.hold.stretch:  # and no one document is to swamp the others
            wanted = min(math.ceil(share * wanted), max(2 * _FROM_EACH, math.ceil(share * size)))
        drawn_positions: list[int] = []
        for position in rng.permutation(unit.positions).tolist():
            if (
                len(drawn_positions) < wanted
                and (fingerprint := corpus.fingerprints[position]) not in seen
            ):
                seen.add(fingerprint)
                drawn_positions.append(position)
        drawn.positions += sorted(drawn_positions)
        if drawn_positions and unit.hold:
            drawn.holds.append(unit.hold)
            lost += unit.trained_on
    _describe(contents, drawn, size, lost)
    return drawn


def _shuffled(documents: list[_Unit], alone: Array, rng: np.random.Generator) -> Iterator[_Unit]:
    clean = [unit for unit in documents if not unit.trained_on]
    for number in rng.permutation(len(clean) + len(alone)):
        place = number - len(clean)
        yield clean[number] if place < 0 else _Unit(alone[place : place + 1])
    touched = [documents[n] for n in rng.permutation(len(documents)) if documents[n].trained_on]
    yield from sorted(touched, key=lambda unit: unit.trained_on / len(unit.positions))


def _units(contents: Contents, size: int) -> tuple[list[_Unit], Array]:
    """Return the documents, groups or stretches to draw from, and the lone sentences."""
    register, library, unseen = contents.register, contents.library, contents.unseen
    names = [library.unit(head.key) for _, head in library.texts]
    distinct, of_text = np.unique(np.array(["", *names]), return_inverse=True)
    unit_of = of_text[1:][text_numbers(register.starts)]  # for each row; 0 if it stands alone
    rows = contents.pool.rows[unseen]
    position_of = np.full(len(unit_of), -1)
    position_of[rows[rows >= 0]] = unseen[rows >= 0]
    is_trained_on = np.isin(register.states, (LABELLED, OUT)) & ~register.held
    order = np.argsort(unit_of, kind="stable")
    members = np.split(order, np.searchsorted(unit_of[order], np.arange(1, len(distinct))))[1:]
    few = sum(not head.loose for _, head in library.texts) < _FEW_DOCUMENTS or len(members) == 1
    units = []
    for name, in_unit in zip(distinct[1:].tolist(), members, strict=True):
        pieces = [(Hold(name), in_unit)]
        is_too_much = len(members) == 1 or (len(in_unit) > _LONG and name in library.numbers)
        if few and is_too_much:
            pieces = list(_stretches(contents, in_unit, min(size, max(_STRETCH, size // 5))))
        for hold, piece in pieces:
            if len(positions := position_of[piece][position_of[piece] >= 0]):
                units.append(_Unit(positions, hold, int(is_trained_on[piece].sum())))
    return units, unseen[np.append(unit_of, 0)[rows] == 0]


def _stretches(contents: Contents, rows: Array, length: int) -> Iterator[tuple[Hold, Array]]:
    register = contents.register
    changes = np.flatnonzero(np.diff(text_numbers(register.starts[rows]))) + 1
    for text in np.split(rows, changes):
        for piece in np.array_split(text, max(len(text) // length, 1)):
            first, last = register.id_of(piece[0]), register.id_of(piece[-1])
            yield Hold(ids.stem(first), (ids.stretch(first)[0], ids.stretch(last)[1])), piece


def _describe(contents: Contents, drawn: TestSet, size: int, lost: int) -> None:
    project = contents.project
    stretches = sum(bool(hold.stretch) for hold in drawn.holds)
    groups = sum(hold.unit not in contents.library.numbers for hold in drawn.holds)
    counts = {"document": len(drawn.holds) - stretches - groups, "group": groups}
    sources = [counted(count, noun) for noun, count in counts.items() if count]
    if stretches:
        sources.append(counted(stretches, "stretch of a document", "stretches of documents"))
    origin = f" from {' and '.join(sources)}, held out from training" if sources else ""
    project.notes.append(
        f"This is a random test set{origin}. It will be imported into {project.evaluation_dir}."
    )
    if lost:
        project.notes.append(
            f"Too few documents were untouched, so {counted(lost, 'sentence')} labelled or sent "
            "out for training will no longer be trained on. pal undo takes this back."
        )
    if 0 < len(drawn.positions) < size:
        project.notes.append(f"The pool has too few new sentences for a test set of {size:,}.")
