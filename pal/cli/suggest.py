"""Ask an LLM to mark the project's sentences, and keep its replies as suggestions.

They pre-annotate, and are never labels. Any server that speaks the chat-completions protocol will
do, such as llama.cpp, Ollama, vLLM or LM Studio. A key is read from PAL_LLM_KEY.
No sentence is asked about twice, so after Ctrl+C the same command goes on where it stopped.
"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pal.cli.common import command_line, open_project, positive, source_name
from pal.cli.output import say, say_json, say_notes
from pal.errors import PalError, counted

if TYPE_CHECKING:
    from pal.actions.suggest import Plan

EXAMPLE = "pal suggest --llm http://127.0.0.1:11434/v1 --model qwen3 --sentences 500"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--llm", metavar="URL", help="the server's address")
    add("--model", type=source_name, metavar="NAME", help="the model, as the server names it")
    add("--sentences", type=positive, metavar="N", help="the most to ask about (default: all)")
    add("--allow-remote", action="store_true", help="let the text leave this machine")
    add("--show-prompt", action="store_true", help="print the first prompt, and send nothing")
    add("--prompt", type=Path, metavar="FILE", help="instructions of your own, instead of PAL's")
    add("--examples", type=_count, default=5, metavar="N", help="in each prompt (default: 5)")
    add("--source", type=source_name, metavar="NAME", help="of the replies (default: the model)")
    add("--parallel", type=positive, default=4, metavar="N", help="requests at once (default: 4)")
    add("--timeout", type=positive, default=120, metavar="SECONDS", help="default: 120")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"must be a whole number from 0 up, not {text!r}")
    return int(text)


def run(options: Namespace) -> None:
    from pal.actions.suggest import Request, ask, preview

    if not (options.show_prompt or (options.llm and options.model)):
        raise PalError(f"Name the server and the model, as in: {EXAMPLE}")
    project = open_project(options)
    what = options.sentences, options.source, options.examples, options.prompt
    how = options.allow_remote, options.parallel, options.timeout
    request = Request(options.model or options.source or "the model", *what, *how)
    if options.show_prompt:
        plan = preview(project, request)
        if options.json:
            say_json(plan, project.notes)
            return
        for message in plan.first:
            say(f"--- {message['role']}\n{message['content']}\n")
        _say_plan(sys.stdout, plan, "", "Would send")
    else:
        stream = sys.stderr if options.json else sys.stdout
        result = ask(project, options.llm, request, partial(_say_plan, stream))
        if options.json:
            say_json(result, project.notes)
            return
        if (tally := result.tally).answered:
            size = (
                f"{counted(tally.answered, 'sentence')} with {counted(tally.mentions, 'mention')}"
            )
            say(f"Suggestions from {result.plan.source}: {size}.")
            say(f"To see how good they are, run: {command_line(project, 'evaluate')}")
    say_notes(project.notes)


def _say_plan(stream: TextIO, plan: "Plan", server: str, verb: str = "Sending") -> None:
    if not plan.sentences:
        say(f"Nothing is left to ask {plan.source}. To begin anew, name another --source.", stream)
        return
    parts = {"of the test set": plan.test, "labelled": plan.labelled, "unread": plan.unread}
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in parts.items() if count)
    say(
        f"{verb} {counted(plan.sentences, 'sentence')}{server and ' to '}{server}: {kinds}.", stream
    )
    size = f"{counted(plan.tokens, 'token')}, and about {plan.characters:,} characters"
    say(f"That is {size} with the instructions and examples.", stream)
    if plan.left:
        say(f"Beyond the budget: {counted(plan.left, 'sentence')}.", stream)
