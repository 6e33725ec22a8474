"""Which column names the documents of a table."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

# What a row of text may be, likeliest first. A person has several rows, and a row_id may shift.
_ROWS = (
    *("note", "doc", "document", "text", "report", "letter", "article", "abstract", "pm", "pmc"),
    *("message", "post", "tweet", "comment", "review", "essay", "response", "sentence", "file"),
    *("record", "example", "sample", "item", "visit", "encounter", "case", "u", "uu", "gu", ""),
)
_RANKS = {f"{noun}id": rank for rank, noun in enumerate(_ROWS)} | {"docno": 1}


def folded(column: str) -> str:
    """Return what is the same in note_id, NOTE_ID and Note Id."""
    return re.sub(r"[ _.-]", "", column.casefold())


def obvious_ids(columns: Iterable[str]) -> list[str]:
    """Return the columns that are named as documents' ids are, such as note_id, DocID and PMID."""
    ranks = {column: _RANKS.get(folded(column)) for column in columns}
    ranked = [(rank, column) for column, rank in ranks.items() if rank is not None]
    return [column for _, column in sorted(ranked)]


def choose_id(
    columns: Collection[str], known: Sequence[str], sample: Sequence[dict[str, Any]]
) -> str:
    """Choose the first column that tells the rows apart: a `known` one, id, or an obvious one."""
    spelt = {folded(column): column for column in columns if column != "_id"}
    named = [spelt[folded(name)] for name in (*known, "id") if folded(name) in spelt]
    is_known = any(folded(name) in spelt for name in known)  # then a repeat is no reason to change
    for column in named if is_known else (*named, *obvious_ids(columns)):
        distinct = {repr(row): row.get(column) for row in sample}.values()
        values = [repr(value) for value in distinct if value not in (None, "")]
        if len(set(values)) == len(values):
            return column
    return next(iter(named), "")
