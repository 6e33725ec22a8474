"""Saves a vocabulary from being indexed again in each round."""

from pal import progress
from pal.formats.record_cache import key_of
from pal.formats.terminology import read_terminology
from pal.learning.layers.codes.index import CodeIndex
from pal.project.folders import Project
from pal.project.store.cache import record_cache
from pal.project.store.records import digest_of


def code_index(project: Project, name: str) -> CodeIndex:
    """Return the index of the vocabulary with this name, or with no name an empty one."""
    if not name:
        return CodeIndex.of({})
    table = project.find("vocabularies", name)

    def index() -> CodeIndex:
        progress.report(f"Indexing {name}")
        return CodeIndex.of(read_terminology(table))

    return record_cache(project, "resources").recall(
        key_of("codes", table.name, digest_of(table)), CodeIndex, index
    )
