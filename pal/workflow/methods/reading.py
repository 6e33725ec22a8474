"""How much of a corpus has been read, and how it came to be. It counts as an export does."""

from collections import Counter

from msgspec import Struct

from pal.project.contents import Contents
from pal.project.events import Method
from pal.workflow.methods.wording import route_in_words
from pal.workflow.provenance import Provenance, Route


class Way(Struct):
    """Some sentences that came to be read in the same way."""

    sentences: int
    how: str
    is_selected: bool  # PAL favoured them over others
    method: Method | None  # None if PAL did not choose them, or that is not on record


class ReadShare(Struct):
    documents: int
    sentences: int
    labelled: int  # sentences, with those in dispute
    tokens: int  # of those
    preannotated: int  # sentences in which someone began from suggested marks
    ways: list[Way]

    @property
    def share(self) -> str:
        """The share that is labelled, which is never rounded to none or all."""
        share = self.labelled / max(self.sentences, 1)
        return "under 0.1%" if 0 < share < 0.001 else f"{min(share, 0.999) if share < 1 else 1:.1%}"


def reading_of(contents: Contents) -> ReadShare:
    view, provenance = contents.view, Provenance(contents)
    routes, tokens, preannotated = Counter[Route](), 0, 0
    for id_, (label, *_) in view.rows.items():
        routes[route := provenance.route(id_)] += (times := view.times(id_))
        tokens += times * len(label.tokens)
        versions = view.case(label).versions if route.kind != "files" or label.prompted else ()
        preannotated += times * any(provenance.is_prompted(id_, version) for version in versions)
    return ReadShare(
        sum(not parts[0][1].loose for parts in view.library.records.values()),
        routes.total() + contents.repeats.unlabelled,
        routes.total(),
        tokens,
        preannotated,
        [Way(n, route_in_words(r), r.is_selected, r.method) for r, n in routes.most_common()],
    )
