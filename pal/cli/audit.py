"""Measure how complete the corpus is, with predictions for all that is unread.

First --draw a random sample, and annotate it like any other batch. With no option, this then gives
the recall and precision of what pal export --predictions writes, with 95% bounds.
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from pal.cli import common
from pal.cli.output import say, say_json, say_notes, say_table
from pal.cli.select import say_sent
from pal.errors import PalError, counted

if TYPE_CHECKING:
    from pal.project.folders import Project
    from pal.workflow.audit.summary import Summary, Target

EXAMPLE = "pal audit --draw 300"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--draw",
        type=common.positive,
        metavar="N",
        help="send out N random sentences with predictions",
    )
    add(
        "--unit",
        choices=["sentence", "document", "group"],
        default="sentence",
        help="with --draw: document draws N whole documents, or whole groups if there are any, "
        "which pal count --share needs",
    )
    add("--ungrouped", action="store_true", help="draw single documents, even if they have groups")
    add("--retrain", action="store_true", help="with --draw: audit a new model in any case")
    common.add_tool_argument(parser)
    add(
        "--target",
        type=common.per_cent,
        metavar="RECALL",
        help="say what it takes to show this recall",
    )
    add("--redaction", action="store_true", help="say what a redaction would leave unmasked")
    add("--types", **common.NAMES, help="the same, for a redaction of only these types")


def run(options: Namespace) -> None:
    from pal.actions.audit import audit_result
    from pal.project.access import snapshot

    project = common.open_project(options)
    if options.ungrouped and options.unit != "document":
        raise PalError("--ungrouped goes with --unit document.")
    if options.draw:
        if options.target or options.types or options.redaction:
            raise PalError(
                "--target, --types and --redaction are for the result. Leave them out with --draw."
            )
        _draw(project, options)
        return
    if options.retrain or options.unit != "sentence":
        raise PalError(f"--{'retrain' if options.retrain else 'unit'} goes with --draw.")
    command = common.command_line(project, "audit", "--draw", "300")
    summary = audit_result(snapshot(project), options.types, options.target, command)
    if options.json:
        say_json(summary, project.notes)
    else:
        _say(summary, bool(options.redaction or options.types))
        say_notes([*summary.cautions, *project.notes])


def _draw(project: "Project", options: Namespace) -> None:
    from pal.actions.audit import draw_sample

    drawn = draw_sample(
        project, options.draw, options.format, options.retrain, options.unit, not options.ungrouped
    )
    batches = list(filter(None, (drawn.sent, drawn.review)))
    size = sum(len(batch.sentences) for batch in batches)
    labelled = len(drawn.review.sentences) if drawn.review else 0
    if options.json:
        files = [str(file) for batch in batches for file in batch.files]
        facts: dict[str, object] = {
            "sentences": size,
            "unread": drawn.unread,
            "adds_to": drawn.earlier,
        }
        facts |= {"labelled": labelled, "with_guesses": drawn.late}
        facts |= {"unit": drawn.unit, "units": drawn.units or size}
        say_json(facts | {"look": drawn.look, "files": files}, project.notes)
        return
    more = f", to add to the sample of {drawn.earlier:,}" if drawn.earlier else ""
    if drawn.units:
        whole = counted(drawn.all_units, drawn.unit)
        say(f"Drew {drawn.units:,} of {whole} that are not wholly checked, at random{more}.")
    if drawn.sent:
        whole = counted(drawn.unread, "unread sentence")
        if drawn.units:
            say(f"The batch has their {counted(size - labelled, 'unread sentence')}, in order.")
        else:
            say(f"Drew {size - labelled:,} of {whole} at random{more}.")
        what = "every mention, in every layer," if drawn.has_layers else "every mention"
        say(f"They are unmarked. Mark {what} in each, and skip none.")
        say("Then run pal audit for recall and precision, or pal count for counts.")
    if drawn.look > 1:
        project.notes.append(
            f"This is the project's sample number {drawn.look}. Its bounds are wider for that, so "
            "that they hold however often you draw."
        )
    if drawn.sent:
        say_sent(project, drawn.sent)
        project.notes.clear()
    if drawn.review:
        whole = counted(drawn.late, "labelled sentence")
        lead, more = ("A second batch has", "") if drawn.sent else ("Drew", more)
        lead, more = ("The batch has", "") if drawn.units and not drawn.sent else (lead, more)
        say(f"{lead} {labelled:,} of {whole} in which export guesses a layer, at random{more}.")
        say("They have their mentions, and no guesses. Complete every layer. Then run pal audit.")
        say_sent(project, drawn.review)


def _say(summary: "Summary", as_redaction: bool) -> None:
    if summary.state != "done":
        say(summary.summary)
        return
    sizes = ", ".join(f"{count:,} {kind}" for kind, count in summary.corpus.items() if count)
    say(f"Sentences that export --predictions writes: {sizes}.")
    say(f"From a random sample of {summary.sample.in_words()}, with one-sided 95% bounds:")
    say_table(summary.table())
    if summary.layers:
        say("")
        say_table(summary.layer_table())
        say(summary.layer_scope or "")
    say(f"This assumes: {summary.assumes[0].lower()}{summary.assumes[1:]}")
    if summary.masking and as_redaction:
        say(f"As a redaction, it would leave {summary.masking.in_words()}.")
    if summary.target:
        _say_target(summary.target)


def _say_target(target: "Target") -> None:
    goal = f"a recall of at least {100 * target.recall:g}%"
    if target.reached:
        say(f"The audit shows {goal}.")
    elif target.sentences:
        say(
            f"To show {goal}, read about {counted(target.sentences, 'more sentence')} "
            f"({counted(target.tokens, 'token')}) as PAL selects them, and then draw a new "
            f"sample of {target.sample:,}."
        )
    else:
        say(f"To show {goal}, draw a further sample of about {target.sample:,}.")
