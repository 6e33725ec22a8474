"""From the answer to a task, as the browser sends it, to a verdict on its sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pal.errors import PalError
from pal.learning.selection.alternatives import adapt
from pal.project import ids
from pal.project.opinions import NOTHING
from pal.web import requests
from pal.web.dealer import Dealer
from pal.web.tasks import Task
from pal.web.views import lines_of
from pal.workflow.page.answers import Verdict
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.lines import Line
from pal.workflow.page.marks import Mark, Marks, overlaid, plain, shifted
from pal.workflow.page.statements import UNFIT


def line_for(book: AnswerBook, task: Task) -> Line:
    lines = book.lines
    if task.case:  # the files' marks would show which version is theirs
        return replace(lines.in_corpus(task.ref), state="pool", marks=())
    return lines.find(task.ref.id) or lines.line(task.ref)


def verdict_for(dealer: Dealer, task: Task, request: requests.Answer, is_late: bool) -> Verdict:
    book, passage = dealer.book, request.passage
    named = [id_ for id_, _ in passage.lines]
    if task.ref.id not in named:
        raise PalError(UNFIT)
    focus, marks = named.index(task.ref.id), passage.marks
    if is_late:  # only the sentence itself is logged, as it was shown
        lines = [replace(book.lines.line(task.ref), ref=task.ref)]
        marks, focus = marks and _within(passage, focus, lines[0]), 0
    else:
        lines = lines_of(book, passage, line_for(book, task))
    choice = level = vote = None
    if request.pick is not None and task.alternatives:
        pick = _pick(task, request)
        if not 0 <= pick < len(task.alternatives) or len(lines) > 1:
            raise PalError(UNFIT)
        choice, picked = task.alternatives[pick]
        if task.case:
            vote = task.versions[pick]
            picked = plain(vote.marks)
        marks = list(picked)
        if is_late:
            marks = _clipped(picked, lines[0].width)
        elif any(mark.start < 0 or mark.end > lines[0].width for mark in picked):
            lines, focus, marks = _joining(book, lines[0], picked)
    elif task.mode in ("choose", "adjudicate") and request.pick is None and marks is not None:
        choice = "neither"
    if choice and not (is_late or task.case):
        target = book.project.settings.target_neither_share
        level = adapt(book.history.levels[request.annotator], choice == "neither", target)
    suggested: Sequence[Mark] | None = None
    if task.mode in ("correct", "overlap") and not lines[focus].is_test:
        proposal = shifted(task.suggested or (), sum(line.width for line in lines[:focus]))
        suggested = passage.suggested if task.suggested is None else proposal
    settles = task.case.keys if task.case and not is_late else ()
    if task.case and vote and len(lines) > 1:
        # The adjudicator has not seen the rest of the chosen version, which may still differ.
        others = (v for v in task.case.versions if v.annotator != vote.annotator)
        settles = tuple(key for version in others for key in version.keys) or NOTHING
    is_prompted = suggested is not None or task.mode == "choose"
    return Verdict(
        lines,
        marks,
        "revise" if task.mode == "quick" else task.mode,
        request.seconds,
        focus,
        suggested,
        passage.layers,
        choice,
        level,
        task.answer_id,
        review=task.batch if book.under_review(task.batch, task.ref.id) else None,
        is_second_look=task.is_second_look,
        is_whole=not task.case and task.mode != "quick",
        is_late=is_late,
        prompted=not task.case and (is_prompted or dealer.has_seen(request.annotator, task.ref)),
        is_active=task.is_active,
        strategy=task.strategy,
        plan=task.plan,
        settles=settles,
        chosen=vote.annotation if vote else None,
        chosen_types=vote.types if vote else frozenset(),
    )


def neighbours_verdicts(book: AnswerBook, request: requests.Answer) -> Iterator[Verdict]:
    """Yield a revision of each labelled neighbour that holds an end of a new relation."""
    seen = {id_ for id_, _ in request.passage.lines}
    for passage in request.neighbours:
        (line, *others) = lines_of(book, passage)
        if others or line.id in seen or line.state != "labelled" or passage.marks is None:
            raise PalError(UNFIT)
        if line.id in book.disputes and not line.is_second and request.mode == "adjudicate":
            raise PalError("That neighbour is in dispute. Settle it before you add the relation.")
        seen.add(line.id)
        yield Verdict([line], passage.marks, "revise", layers=passage.layers, is_whole=False)


def _pick(task: Task, request: requests.Answer) -> int:
    """Return the chosen version's place, found by its marks if a restart has reshuffled them."""
    if not task.is_taken_up:
        return request.pick or 0
    shown = [list(marks) for _, marks in task.alternatives]
    marks = request.passage.marks or []
    return shown.index(marks) if marks in shown else -1


def _joining(book: AnswerBook, line: Line, picked: Marks) -> tuple[list[Line], int, list[Mark]]:
    """Return the sentences that a version's marks reach into, which is this one, and all marks."""
    lines, (start, _) = book.lines, ids.stretch(line.id)
    first = start + min(0, *(mark.start for mark in picked))
    last = start + max(line.width, *(mark.end for mark in picked))
    rows = lines.register.overlapping(ids.in_text(ids.stem(line.id), first, last))
    run = [line if row == line.row else lines.at(row) for row in rows]
    shifts = [ids.stretch(line.id)[0] - ids.stretch(run[0].id)[0] for line in run]
    rest = [m for line, by in zip(run, shifts, strict=True) for m in shifted(plain(line.marks), by)]
    focus = run.index(line)
    return run, focus, list(overlaid(shifted(picked, shifts[focus]), rest))


def _within(passage: requests.Passage, focus: int, line: Line) -> list[Mark]:
    """Return the passage's marks, cut short at the line's ends."""
    first = passage.lines[0][0]
    start = ids.stretch(line.id)[0] - ids.stretch(first)[0] if focus and ids.is_valid(first) else 0
    return _clipped(shifted(passage.marks or (), -start), line.width)


def _clipped(marks: Marks, width: int) -> list[Mark]:
    clipped = (m._replace(start=max(m.start, 0), end=min(m.end, width)) for m in marks)
    return [mark for mark in clipped if mark.start < mark.end]
