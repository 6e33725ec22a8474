"""Asking an LLM about a project's sentences. Its replies become a source of suggestions."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pal.annotation.layers import CODES
from pal.errors import PalError, counted, listed, quote
from pal.formats.files import read_text
from pal.project import events, ids, suggestions
from pal.project.access import changing, snapshot
from pal.project.contents import Contents
from pal.project.folders import Project
from pal.project.store import lock, records
from pal.project.suggestions import Seen, Suggested
from pal.workflow.asking.chat import Chat, Message
from pal.workflow.asking.choosing import Choice, choose
from pal.workflow.asking.examples import Examples
from pal.workflow.asking.prompts import Task
from pal.workflow.asking.running import Question, Run, Tally

_MOST_UNBUDGETED = 1_000  # sentences that go to another machine without --sentences
_PROMPTS_TO_JUDGE_BY = 30
_LARGEST_INSTRUCTIONS = 1_000_000  # bytes


@dataclass(frozen=True)
class Request:
    model: str
    sentences: int | None = None  # the budget; None for all
    source: str | None = None  # by default the model's name
    examples: int = 5
    prompt: Path | None = None  # a file of instructions, instead of PAL's
    allow_remote: bool = False
    parallel: int = 4
    timeout: float = 120


class Plan(Struct):
    """What is about to be sent."""

    source: str
    test: int  # sentences
    labelled: int
    unread: int
    tokens: int  # of all those
    characters: int  # roughly, with the instructions and examples
    left: int  # sentences beyond the budget
    first: list[Message]  # the first prompt

    @property
    def sentences(self) -> int:
        return self.test + self.labelled + self.unread


class Asking(Struct):
    plan: Plan
    tally: Tally


def preview(project: Project, request: Request) -> Plan:
    """Return what `ask` would send, and send nothing."""
    work = _Work(snapshot(project), request)
    project.notes.extend(filter(None, [work.clash]))
    return work.plan


def ask(
    project: Project, address: str, request: Request, announce: Callable[[Plan, str], object]
) -> Asking:
    """Ask the LLM. `announce` gets the plan and the server before anything is sent.

    However it ends, the replies so far are kept, and the next run goes on from there.
    """
    chat = Chat(address, request.model, request.allow_remote, request.timeout)
    with closing(chat), lock.asking(project, "Another pal suggest is running in this project."):
        _store_journal(project, is_unfinished=True)
        work = _Work(snapshot(project), request)
        if work.clash:
            raise PalError(work.clash)
        plan = work.plan
        if chat.is_remote and request.sentences is None and plan.sentences > _MOST_UNBUDGETED:
            raise PalError(
                f"That would send {plan.sentences:,} sentences, in about {plan.characters:,} "
                "characters, to a server that may charge for them. Say how many: --sentences N"
            )
        announce(plan, chat.server)
        run, is_unfinished = Run(chat, work.task, partial(_note_down, project, work.record)), True
        try:
            run.ask(work.questions(), plan.sentences, request.parallel)
            is_unfinished = False
        finally:
            _store_journal(project, is_unfinished)
    if plan.sentences and not run.tally.answered:
        raise PalError(f"No sentence got an answer: {'; '.join(run.tally.failures)}.")
    project.notes.extend(_notes(run.tally))
    if others := [quote(name) for name in sorted(chat.other_models)]:
        project.notes.append(
            f"The server says that {listed(others)} answered, and not {request.model}. If that is "
            "another model, take its suggestions back: pal undo"
        )
    return Asking(plan, run.tally)


class _Work:
    def __init__(self, contents: Contents, request: Request) -> None:
        project, self._contents, self._request = contents.project, contents, request
        schema = contents.view.schema.only(lambda layer: layer != CODES)
        guidelines = _text(project.guidelines_path) if project.guidelines_path.is_file() else ""
        replacement = _text(request.prompt) if request.prompt else None
        self.task = Task(project.settings.types, schema, guidelines, replacement)
        name = request.source or request.model
        system = (
            request.model,
            request.examples,
            self.task.instructions.split(),
            self.task.json_schema,
        )
        prompt = ids.key_of(json.dumps(system))
        self.record = Suggested(records.FORMAT, name, (), model=request.model, prompt=prompt)
        stored = *suggestions.read_records(project), *suggestions.read_journal(project)
        named = [record for record in stored if record.source == name]
        earlier = [record for record in named if record.prompt == prompt]
        self.clash = _clash(named[-1], request.model) if named and not earlier else ""
        asked = {seen.hash for record in earlier for seen in record.sentences}
        self._choice: Choice = choose(contents, asked, _unspent(request.sentences, earlier))
        self._examples = Examples(contents)

    def questions(self) -> Iterator[Question]:
        examples, count = self._examples, self._request.examples
        for ref in self._choice.refs(self._contents):
            yield Question(ref, examples.text_of(ref), examples.like(ref, count))

    @property
    def plan(self) -> Plan:
        choice, first = self._choice, list(islice(self.questions(), _PROMPTS_TO_JUDGE_BY))
        prompts = [self.task.messages(text, examples) for _, text, examples in first]
        tokens, texts = choice.tokens(self._contents), sum(len(each.text) for each in first)
        besides = sum(len(message["content"]) for prompt in prompts for message in prompt[:-1])
        characters = len(choice) * besides / max(len(first), 1)
        characters += tokens * texts / max(sum(len(each.ref.tokens) for each in first), 1)
        sizes = len(choice.test), len(choice.labelled), len(choice.pool) + len(choice.waiting)
        prompt = prompts[0] if prompts else self.task.messages("", ())[:1]
        return Plan(self.record.source, *sizes, tokens, round(characters), choice.left, prompt)


def _clash(other: Suggested, model: str) -> str:
    """Say why replies may not join a source, whose scores must stand for one model and prompt."""
    why = f"is of {other.model}" if other.model else "came from a file"
    if other.model == model:
        why = "was asked with other instructions, guidelines, types, layers or --examples"
    return f"The source {other.source} {why}. Name a new one with --source."


def _text(path: Path) -> str:
    if path.stat().st_size > _LARGEST_INSTRUCTIONS:
        raise PalError(f"{path} is too large for a prompt: the limit is 1 MB.")
    return read_text(path)


def _unspent(budget: int | None, earlier: list[Suggested]) -> int | None:
    """Return what the unfinished runs before this one have left of the budget, or else all."""
    unfinished = takewhile(lambda record: record.is_unfinished, reversed(earlier))
    spent = sum(len(record.sentences) for record in unfinished)
    return budget - spent if budget and budget > spent else budget


def _note_down(project: Project, record: Suggested, seen: Seen) -> None:
    with suggestions.journal_path(project).open("ab") as journal:
        journal.write(records.encode(replace(record, sentences=(seen,), is_unfinished=True)))


def _store_journal(project: Project, is_unfinished: bool) -> None:
    """Make one record of the replies that have come, which undo can take back."""
    if not (journal := suggestions.journal_path(project)).exists():
        return
    with changing(project) as change:
        change.put(journal, None)
        if not (replies := suggestions.read_journal(project)):
            change.transaction.commit()
            return
        sentences = tuple(seen for reply in replies for seen in reply.sentences)
        record = replace(replies[0], sentences=sentences, is_unfinished=is_unfinished)
        stamp = project.new_stamp(path.name for path in suggestions.paths(project))
        path = project.suggestions_dir / suggestions.file_name(stamp, 1, record.source)
        change.write(path, records.encode(record))
        change.record(events.Added())


def _notes(tally: Tally) -> Iterator[str]:
    if tally.failures:
        reasons = listed([f"{why} ({count:,})" for why, count in tally.failures.most_common()], 5)
        sentences = counted(tally.failures.total(), "sentence")
        yield f"No answer is stored for {sentences}, so another run may ask again: {reasons}."
    dropped = {
        f"{counted(tally.absent, 'quote')} not in the text": tally.absent,
        f"{counted(tally.untyped, 'mention')} of other types": tally.untyped,
        f"{counted(tally.loose, 'relation')} not between two mentions": tally.loose,
    }
    if any(dropped.values()):
        yield f"Dropped: {', '.join(words for words, count in dropped.items() if count)}."
    if tally.shortened:
        prompts = counted(tally.shortened, "prompt")
        yield f"To fit the model's context, {prompts} had fewer examples."
