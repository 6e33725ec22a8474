"""One spelling for each code, since labels may give it by any of a vocabulary's `other_ids`."""

from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from pal.annotation.records import Annotation, Details, Link
from pal.project.contents import Contents

if TYPE_CHECKING:
    from pal.learning.layers.codes.index import CodeIndex


class ListedCodes:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.link = cache(self._link)

    @cached_property
    def _indexes(self) -> "dict[str, tuple[CodeIndex, str]]":
        """Each type's index of codes, with the source that annotators write for them."""
        from pal.project.store.index_cache import code_index  # slow to import

        project, view, indexes = self._contents.project, self._contents.view, {}
        links = [
            k for row in view.rows.values() for m in row.label.mentions for k in m.details.links
        ]
        for vocabulary in (each for each in view.schema.vocabularies if each.path):
            index = code_index(project, vocabulary.path)
            indexes.update(dict.fromkeys(vocabulary.types, (index, index.usual_source(links))))
        return indexes

    def _link(self, type_: str, link: Link) -> Link:
        """Return the code as its type's vocabulary has it, if that has it."""
        index, source = self._indexes.get(self._contents.listed.spelt(type_), (None, ""))
        return index.as_listed(link, source) if index else link

    def details(self, type_: str, details: Details) -> Details:
        links = dict.fromkeys(self.link(type_, link) for link in details.links)
        return structs.replace(details, links=tuple(links))

    def annotation(self, annotation: Annotation) -> Annotation:
        mentions = (
            structs.replace(mention, details=self.details(mention.type, mention.details))
            for mention in annotation.mentions
        )
        return structs.replace(annotation, mentions=tuple(mentions))
