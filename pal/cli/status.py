"""Show where the project stands, and whether to go on. It trains nothing."""

from argparse import ArgumentParser, Namespace
from typing import Any

from pal.cli.common import open_project
from pal.cli.output import say, say_json, say_notes, say_table
from pal.errors import counted

EXAMPLE = "pal status --json"
_LATEST = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print it all as JSON")


def run(options: Namespace) -> None:
    from pal.actions.status import status
    from pal.project.access import snapshot

    facts = status(snapshot(open_project(options)))
    if options.json:
        say_json(facts)
        return
    for title, key in (("Labelled", "labelled"), ("Test set", "evaluation"), ("Pool", "pool")):
        say(
            f"{title + ':':10}{counted(facts[key]['sentences'], 'sentence')}, "
            f"{counted(facts[key]['tokens'], 'token')}"
        )
    for title, key, why in (
        ("Held out", "held_out", ", the rest of the test set's documents"),
        ("Doubled", "doubled", " with two or more annotators; see pal agreement"),
        ("Awaiting", "awaiting_second", " that a second annotator has yet to do"),
        ("Disputed", "disputed", "; settle them with pal annotate --mode adjudicate"),
        ("Skipped", "skipped", ""),
        ("Deleted", "deleted", " of documents, taken out of the pool by hand"),
        ("Flagged", "flagged", ", under Find on the annotation page"),
    ):
        if facts[key]:
            say(f"{title + ':':10}{counted(facts[key], 'sentence')}{why}")
    if phrases := facts["marked_phrases"]:
        say(f"{'Marked:':10}{counted(phrases, 'phrase')} in sentences that are otherwise unread")
    rows = [
        [name, f"{own['chunks']:,}", f"{own['sentences']:,}"]
        for name, own in facts["labelled"]["types"].items()
    ]
    say_table([["Type", "Chunks", "Sentences"], *rows])
    batches = [f"{b['name']} ({b['sentences']} for {b['purpose']})" for b in facts["open_batches"]]
    more = f", and {len(batches) - _LATEST} more" if len(batches) > _LATEST else ""
    say(f"Open batches: {', '.join(batches[:_LATEST]) or 'none'}{more}")
    _say_series("Pre-annotations kept", facts["preannotations"], "kept_share")
    _say_series("Pool uncertainty", facts["trend"], "uncertainty")
    _say_series("Agreement between models", facts["trend"], "agreement")
    if (copies := facts["pool_copies"])["files"]:
        say(
            f"Pool copies: {copies['files']}, taking {copies['bytes'] / 1e6:,.1f} MB (see "
            "pool_copies_to_keep)"
        )
    audit = facts["audit"]
    if audit:
        say(audit["summary"])
    elif facts["advice"]["stop"] and facts["pool"]["sentences"]:
        say("To measure what predictions for the rest would miss, run: pal audit --draw 300")
    say_notes([*(audit["cautions"] if audit else ()), *facts["notes"]])
    say(f"{'You can stop' if facts['advice']['stop'] else 'Go on'}: {facts['advice']['reason']}.")


def _say_series(title: str, rows: list[dict[str, Any]], key: str) -> None:
    if shares := [f"{row[key]:.0%}" for row in rows if row[key] is not None]:
        say(f"{title}, latest last: {', '.join(shares[-_LATEST:])}")
