"""The list of documents: how far each has come, whose it is, and which to hand out next."""

from collections import Counter, defaultdict
from functools import cached_property

import numpy as np

from pal.errors import PalError
from pal.project import ids
from pal.project.annotators import as_known
from pal.project.events import Assigned
from pal.project.library import text_numbers
from pal.project.register import DROPPED
from pal.web import requests
from pal.web.dealer import Dealer
from pal.web.views import View


class Catalogue:
    """The documents as they stand for the viewer, for one reply. Each is known by its text."""

    def __init__(self, dealer: Dealer) -> None:
        self.dealer = dealer
        self.book = dealer.book
        self.library = dealer.book.lines.library
        self.name = dealer.book.viewer.name
        self.readers = dealer.seats.readers()

    @cached_property
    def _sizes(self) -> list[int]:
        register = self.book.lines.register
        texts = text_numbers(register.starts[register.states != DROPPED])
        sizes: list[int] = np.bincount(texts, minlength=len(self.library.texts)).tolist()
        return sizes

    @cached_property
    def _answered(self) -> Counter[str]:
        return Counter(map(ids.stem, {id_ for id_, _ in self.book.ledger.standing}))

    @cached_property
    def _awaited(self) -> Counter[str]:
        """The sentences that await the viewer as their second."""
        return Counter(ids.stem(label.id) for label in self.dealer.awaited())

    @cached_property
    def _workers(self) -> dict[str, set[str]]:
        """The people who have answered in each document as a whole."""
        names = defaultdict(set)
        for answer in self.book.ledger.answers.values():
            if answer.mode == "document" and answer.stands:
                names[ids.stem(answer.sentence)].add(answer.annotator)
        return names

    def size(self, key: str) -> int:
        return self._sizes[self.library.numbers[key]]

    def done(self, key: str) -> int:
        """Return how many of its sentences leave nothing for the viewer to do."""
        return self._answered[key] - self._awaited[key]

    def owners(self, key: str) -> list[str]:
        """Return the people to whom a document is assigned, or else who have begun on it."""
        return sorted(self.book.ledger.owners.get(key) or self._workers.get(key, ()))

    def people(self, key: str) -> View:
        return {
            "owners": self.owners(key),
            "assigned": bool(self.book.ledger.owners.get(key)),
            "readers": sorted(self.readers.get(key, set()) - {self.name}),
            "doubled": self.book.overlap.has_document(ids.in_text(key, 0, 1)),
        }

    def is_begun(self, key: str) -> bool:
        """Whether the viewer has taken it on, or has been given it."""
        return self.name in (*self.book.ledger.owners.get(key, ()), *self._workers.get(key, ()))

    def _is_in_clone(self, key: str) -> bool:
        return key in self._awaited or self.book.share.has_document(key)

    def _is_free(self, key: str) -> bool:
        """Whether the document can be handed out. One that two are to annotate has two places."""
        people = self.people(key)
        places = 2 if people["doubled"] or key in self._awaited else 1
        return len({*people["owners"], *people["readers"]}) < places and self._is_in_clone(key)

    def next_after(self, key: str) -> str | None:
        """Return one of the viewer's unfinished documents, or else a free one."""
        at, texts = self.library.numbers.get(key, -1), self.library.texts
        heads = (head for _, head in (*texts[at + 1 :], *texts[: max(at, 0)]) if not head.loose)
        unfinished = [head.key for head in heads if self.done(head.key) < self.size(head.key)]
        theirs = (other for other in unfinished if self.name in self.owners(other))
        return next(theirs, None) or next(filter(self._is_free, unfinished), None)

    def listing(self, request: requests.Documents) -> View:
        """List the documents. Those with the same text share their labels, and so one row."""
        library, wanted = self.library, request.name.strip().casefold()
        names = {key: name for name, key in reversed(library.records) if wanted in name.casefold()}
        heads = [head for _, head in library.texts if head.key in names and not head.loose]
        heads = [h for h in heads if wanted or self._is_in_clone(h.key) or self.is_begun(h.key)]
        unfinished = [head for head in heads if self.done(head.key) < self.size(head.key)]
        shown, tested = unfinished if request.unfinished else heads, self._tested()
        due = Counter(map(ids.stem, self.book.overlap))
        rows = [
            {
                "key": head.key,
                "name": names[head.key],
                "group": head.group,
                "sentences": self.size(head.key),
                "done": self._answered[head.key],
                "awaited": due[head.key],  # of those, by a second annotator
                "test": head.key in tested,
            }
            | self.people(head.key)
            for head in shown[: request.limit]
        ]
        counts = {"total": len(heads), "finished": len(heads) - len(unfinished)}
        return {"documents": rows, "more": len(shown) > len(rows), **counts}

    def _tested(self) -> set[str]:
        """Return the keys of the texts that are held out, or have sentences in the test set."""
        register, paths = self.book.lines.register, self.book.contents.filing.paths
        held = np.unique(text_numbers(register.starts[register.held])).tolist()
        files = {p for p in set(paths.values()) if p.parent == self.book.project.evaluation_dir}
        labelled = {ids.stem(id_) for (id_, _), path in paths.items() if path in files}
        return labelled | {register.library.texts[number][1].key for number in held}

    def assign(self, request: requests.Assign, known: list[str]) -> None:
        """Record who owns the documents. `known` are link holders, whom the ledger may lack."""
        self.book.viewer.require_lead("assign documents")
        if not all(key in self.library.numbers for key in request.keys):
            raise PalError("That document is no longer in the project.")
        names = [*self.book.ledger.annotators, *known]
        owners = tuple(dict.fromkeys(as_known(name, names) for name in request.owners))
        texts = tuple(request.keys)
        self.book.save(
            [Assigned(annotator=self.name, step=request.step, texts=texts, owners=owners)]
        )
