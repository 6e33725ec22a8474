"""Checking the codes that annotators have typed against the project's vocabularies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from pal.annotation.census import Marked
from pal.annotation.layers import CODES, of_mentions
from pal.annotation.records import Link
from pal.annotation.schema import Vocabulary
from pal.errors import quote
from pal.formats.sources import Source
from pal.formats.standoff.marks import Findings, Mark
from pal.formats.typed_codes import code_word
from pal.project.contents import Contents
from pal.workflow.batches.menus import menus

if TYPE_CHECKING:
    from pal.learning.layers.codes.index import CodeIndex


class CodeChecker:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._indexes: dict[str, tuple[CodeIndex, str]] = {}  # each with its usual source

    @cached_property
    def _vocabularies(self) -> dict[str, Vocabulary]:
        return {t: v for v in menus(self._contents.view).vocabularies for t in v.types}

    @cached_property
    def _known(self) -> dict[str, Link]:
        """The codes that the project has labelled or sent out, which a vocabulary may lack."""
        ledger = self._contents.ledger
        sent = (o.shown for batch in ledger.batches.values() for o in batch.offers if o.shown)
        said: list[Marked] = [*sent, *ledger.opinions, *ledger.standing.values()]
        mentions = (mention for each in said for mention in each.mentions)
        return {code_word(link): link for mention in mentions for link in mention.details.links}

    def checked(self, source: Source, is_asked: bool, findings: Findings) -> Source:
        """Return it with each typed code as the project has it.

        If its annotator `is_asked` for codes, a mention with no answer is unchecked for them.
        """
        marks = [self._checked(mark, is_asked, findings) for mark in source.marks]
        return source if marks == source.marks else structs.replace(source, marks=marks)

    def _checked(self, mark: Mark, is_asked: bool, findings: Findings) -> Mark:
        is_answered = mark.has_typed_codes or bool(mark.details.links)
        if mark.has_typed_codes:
            links, notes = list[Link](), list[str]()
            for typed, link in self._looked_up(mark):
                links += [link] if link else []
                if not link:
                    notes.append(f"unknown code {typed}")
                    problem = f"{mark} has the code {quote(typed)}, which its vocabulary lacks"
                    findings.conflict(problem, "kept as a note")
            is_answered = bool(links or not notes)
            details = structs.replace(
                mark.details, links=tuple(dict.fromkeys(links)), notes=(*mark.details.notes, *notes)
            )
            mark = replace(mark, details=details)
        if is_answered or not (is_asked and mark.type in self._vocabularies):
            return mark
        return replace(mark, unchecked=of_mentions([*mark.unchecked, CODES]))

    def _looked_up(self, mark: Mark) -> Iterator[tuple[str, Link | None]]:
        """Yield each id on a mark with its code. With no table for its type, any id is a code."""
        path = self._vocabularies.get(mark.type, Vocabulary(())).path
        for typed in mark.details.links:
            link = self._known.get(word := code_word(typed))
            if path and not link:
                from pal.project.store.index_cache import code_index  # slow to import

                if path not in self._indexes:
                    index = code_index(self._contents.project, path)
                    self._indexes[path] = index, index.usual_source(self._known.values())
                index, source = self._indexes[path]
                link = (
                    None if (number := index.number(typed)) is None else index.link(number, source)
                )
            is_id = not (path or word.startswith("#") or " " in typed.id)
            yield word.replace("␠", " "), link or (typed if is_id else None)
