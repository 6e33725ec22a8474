"""The codes to offer for a mention: a model's, those that its phrase has had, and the nearest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

from pal.annotation.records import Link, Mention
from pal.formats.terminology import link_of
from pal.formats.typed_codes import code_word
from pal.learning.layers.codes.index import CodeIndex
from pal.learning.layers.codes.lookup import nearest_codes, warmed
from pal.learning.layers.codes.phrases import folded
from pal.learning.layers.codes.short_forms import spell_out
from pal.project import ids
from pal.project.ledger import Ledger
from pal.project.store.index_cache import code_index
from pal.text.placed import phrase_at
from pal.text.sentences import Tokens
from pal.web import requests
from pal.web.dealer import Dealer
from pal.web.jobs import Job, Worker
from pal.web.suggester import Suggester
from pal.web.views import View
from pal.workflow.page.lines import Line

_OFFERED = 9  # each has a digit


class CodeFinder:
    """Offers codes from the vocabularies, which it reads in the background from the start."""

    def __init__(self, dealer: Dealer, suggester: Suggester) -> None:
        self.dealer = dealer
        self.book = book = dealer.book
        self.suggester = suggester
        self.job: Job[dict[str, CodeIndex]] = Job(Worker(lambda: ThreadPoolExecutor(1)))
        self._indexes: dict[str, CodeIndex] = {}  # by path
        self._ledger: Ledger | None = None
        self._read = 0
        self._by_phrase: dict[str, Counter[Link]] = defaultdict(Counter)
        self._used: dict[str, Link] = {}
        self._sources: dict[str, str] = {}  # the usual one for each vocabulary, by its path
        if paths := {v.path for v in book.lines.schema.vocabularies if v.path}:
            self.job.start(lambda: {path: warmed(code_index(book.project, path)) for path in paths})

    def offer(self, request: requests.Codes) -> View:
        self._follow()
        path = self._path(request.type)
        links = self._typed(request, path) if request.is_typed else self._likeliest(request, path)
        distinct: dict[str, Link] = {}
        for link in map(partial(self.as_listed, path), links):
            distinct.setdefault(code_word(link), link)
        return {
            "codes": list(islice(distinct.values(), _OFFERED)),
            "pending": self.job.busy,
            "fault": self.job.failure,
        }

    def _path(self, type_: str) -> str:
        """Return the path of a type's vocabulary, after taking in any that have been read."""
        self._indexes |= self.job.result() or {}
        return next((v.path for v in self.book.lines.schema.vocabularies if type_ in v.types), "")

    def name_of(self, type_: str, link: Link) -> str:
        path = self._path(type_)
        index = self._indexes.get(path)
        return index.titles[n] if index and (n := index.number(link)) is not None else ""

    def as_listed(self, path: str, link: Link) -> Link:
        """Return a code under its vocabulary's id and name, if it has it under any id."""
        number = index.number(link) if (index := self._indexes.get(path)) else None
        if not index or number is None:
            return link
        if path not in self._sources:
            self._sources[path] = index.usual_source(self._used.values())
        return index.link(number, self._sources[path])

    def _typed(self, request: requests.Codes, path: str) -> Iterator[Link]:
        """Yield the codes that fit what was typed. With no table for the type, any id does."""
        typed, index = " ".join(request.phrase.split()), self._indexes.get(path)
        if index and (number := index.number(link_of(typed))) is not None:
            yield index.link(number)
        yield from self._nearest(path, typed)[: _OFFERED - 2]
        wanted = typed.casefold()
        known = (c for word, c in self._used.items() if wanted in f"{word} {c.name}".casefold())
        yield from islice(known, _OFFERED - 1)
        yield from [link_of(typed)] if typed and not (path or " " in typed) else ()

    def _likeliest(self, request: requests.Codes, path: str) -> Iterator[Link]:
        """Yield the codes to offer: only the vocabulary's, where nothing may be suggested."""
        book, line = self.book, self.book.lines.find(request.sentence)
        if line and not self._is_blind(line):
            tokens = line.ref.tokens
            is_shown = line.state == "labelled" or self.dealer.has_seen(request.annotator, line.ref)
            if is_shown and tokens not in self.dealer.seats.questions():
                guess = self.suggester.guess(tokens)
                for mention in guess.mentions if guess else ():
                    if mention.extent == request.extent and mention.guess:
                        yield from (link for link, _ in mention.guess.candidates)
            counts = self._by_phrase.get(folded(request.phrase), Counter())
            yield from (link for link, _ in counts.most_common(3))
            yield from () if path else islice(self._used.values(), _OFFERED)
        short_forms = book.lines.short_forms(ids.stem(line.id)) if line else {}
        yield from self._nearest(path, spell_out(request.phrase, short_forms))

    def _is_blind(self, line: Line) -> bool:
        lines, tasks = self.book.lines, self.dealer.seats.tasks()
        is_overlap = any(task.ref.id == line.id and task.mode == "overlap" for task in tasks)
        return (
            is_overlap or line.is_second or lines.is_unprompted(line) or lines.is_audited(line.id)
        )

    def _nearest(self, path: str, phrase: str) -> list[Link]:
        index = self._indexes.get(path)
        return list(map(index.link, nearest_codes(index, phrase, _OFFERED))) if index else []

    def _follow(self) -> None:
        ledger = self.book.ledger
        if ledger is self._ledger:
            labels = [label for event in ledger.events[self._read :] for label in event.judgements]
        else:
            labels = list(ledger.standing.values())
            self._by_phrase.clear()
            self._used.clear()
            self._sources.clear()
        self._ledger, self._read = ledger, len(ledger.events)
        for label in labels:
            self.remember(label.tokens, label.mentions)

    def remember(self, tokens: Tokens, mentions: Iterable[Mention]) -> None:
        for mention in (mention for mention in mentions if mention.details.links):
            self._used |= {code_word(link): link for link in mention.details.links}
            self._by_phrase[folded(phrase_at(tokens, mention.extent))].update(mention.details.links)
