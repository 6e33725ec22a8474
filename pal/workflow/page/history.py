"""What each annotator has done on the page, and can undo. It all follows from the ledger."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pal.project import events
from pal.project.events import Answer, Flagged, OnPage
from pal.project.ledger import Ledger

Step = list[OnPage]


class Prior(NamedTuple):
    """How things stood before an answer's event."""

    answer: Answer | None  # with the same id
    level: float


class History:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.steps: dict[str, Step] = {}
        self.done: dict[str, dict[str, Step]] = defaultdict(dict)  # by annotator, latest last
        self.undone: dict[str, dict[str, Step]] = defaultdict(dict)  # the undoings, likewise
        self.levels: dict[str, float] = defaultdict(float)  # a newcomer gets the hardest sentences
        self.priors: dict[str, Prior] = {}  # by an event's key
        self.begun: dict[str, Answer] = {}  # each answer as it was before any revision
        self.by_sentence: dict[str, list[str]] = defaultdict(list)  # the ids of its answers
        # By annotator and sentence: answers that were taken back, and still have their marks
        self.returned: dict[str, dict[str, Answer]] = defaultdict(dict)
        self.earlier_flags: dict[str, Flagged | None] = {}  # that each flag's event has replaced
        self._flags: dict[tuple[str, str], Flagged | None] = {}
        self._latest: dict[str, Answer] = {}
        self._credits: dict[str, list[tuple[Answer, str]]] = {}  # by sentence
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._read = 0
        self.follow()

    def follow(self) -> None:
        """Take in the events that the ledger has gained."""
        touched = set[str]()
        for event in self.ledger.events[self._read :]:
            if event.key in self.ledger.undone:
                continue
            if isinstance(event, events.Retyped | events.Removed):
                for table in (self.done, self.undone, self.returned):  # they hold what is no more
                    table.clear()
            if isinstance(event, Answer):
                for answer in filter(None, (event, self._latest.get(event.id))):
                    touched.update(
                        [answer.sentence, answer.subject], (id_ for id_, _ in answer.withdrawn)
                    )
                    touched.update(judgement.id for judgement in answer.judgements)
                self._answer(event)
            if isinstance(event, Flagged):
                self.earlier_flags[event.key] = self._flags.get(event.place)
                self._flags[event.place] = event if event.clears is None else None
            if isinstance(event, OnPage) and event.step:
                self._step(event)
        self._read = len(self.ledger.events)
        for id_ in touched:
            for first, state in self._credits.get(id_, ()):
                self._counts[first.annotator][state] -= 1
            self._credits[id_] = list(self._credited(id_))
            for first, state in self._credits[id_]:
                self._counts[first.annotator][state] += 1

    def _answer(self, answer: Answer) -> None:
        earlier, name = self._latest.get(answer.id), answer.annotator
        self.priors[answer.key] = Prior(earlier, self.levels[name])
        self._latest[answer.id] = answer
        self.levels[name] = answer.level
        if answer.stands and not (earlier and (earlier.stands or answer.redoes)):
            self.begun[answer.id] = answer
        for id_ in {answer.sentence, answer.subject}:
            if answer.id not in self.by_sentence[id_]:
                self.by_sentence[id_].append(answer.id)
        if answer.status != "superseded":
            self.returned[name].pop(answer.sentence, None)
        if answer.status == "withdrawn" and answer.undoes and answer.tokens:
            self.returned[name][answer.sentence] = answer

    def _step(self, event: OnPage) -> None:
        is_new = event.step not in self.steps
        self.steps.setdefault(event.step, []).append(event)
        is_late = isinstance(event, Answer) and event.status == "superseded"
        if not is_new or is_late or isinstance(event, events.Assigned):
            return
        done, undone = self.done[event.annotator], self.undone[event.annotator]
        if event.undoes:
            done.pop(event.undoes, None)
        elif event.redoes:
            undone.pop(event.redoes, None)
        else:
            undone.clear()
        (undone if event.undoes else done)[event.step] = self.steps[event.step]

    def answers_to(self, id_: str) -> Iterator[Answer]:
        """Yield the answers that stand for a sentence, latest first."""
        answers = (
            self.ledger.answers[answer_id] for answer_id in reversed(self.by_sentence.get(id_, ()))
        )
        return (answer for answer in answers if answer.stands)

    def credited(self) -> Iterator[tuple[Answer, str]]:
        """Yield the first answer to each sentence that was judged on the page, and its state now.

        A second annotator's and an adjudicator's count too. A revision adds nothing, and neither
        does what has since been deleted or reviewed.
        """
        return (credit for credited in self._credits.values() for credit in credited)

    def _credited(self, sentence: str) -> Iterator[tuple[Answer, str]]:
        ledger, seen = self.ledger, set[tuple[str, bool]]()
        for id_ in self.by_sentence.get(sentence, ()) if ledger.is_judged(sentence) else ():
            first, latest = self.begun.get(id_), ledger.answers[id_]
            if not first or first.mode == "revise" or not latest.stands:
                continue
            batch, name = ledger.batches.get(first.batch or ""), first.annotator
            if latest.subject != sentence or (batch and batch.purpose == "review"):
                continue
            if latest.status == "skipped" and latest.judgements and sentence in ledger.labelled:
                continue  # someone else has answered it since
            is_beside = not first.judgements or bool(ledger.opinions.get((sentence, name)))
            if (key := (name if is_beside else "", first.mode == "adjudicate")) not in seen:
                seen.add(key)
                yield first, ledger.state(sentence) if first.judgements else latest.status

    def last_step(self, annotator: str) -> str:
        return next(reversed(self.done[annotator]), "")

    def revisions(self, annotator: str) -> int:
        """Count this annotator's steps that have revised a labelled sentence."""
        firsts = (step[0] for step in self.done[annotator].values())
        return sum(isinstance(event, Answer) and event.mode == "revise" for event in firsts)

    def counts(self, annotator: str) -> Counter[str]:
        """Count this annotator's labelled sentences, and their skipped ones."""
        return self._counts[annotator]
