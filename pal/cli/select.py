"""Train, select the sentences most worth labelling, and pre-annotate them.

The batch goes from the pool to the tolabel folder, ready to be corrected in BRAT.
"""

from argparse import ArgumentParser, Namespace

from pal.cli.common import command_line, open_project
from pal.cli.output import chunk_counts, say, say_notes
from pal.errors import counted
from pal.sentences import count_chunks, count_tokens

EXAMPLE = "pal select --project data/example_project"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-preannotation", action="store_true", help="leave the .ann file empty")


def run(options: Namespace) -> None:
    from pal.project.rounds import run_round

    project = open_project(options)
    result = run_round(project, preannotate=not options.no_preannotation)
    labelled, batch = result.labelled, result.sentences
    say(
        f"Read {counted(len(labelled.sentences), 'labelled sentence')} with "
        f"{chunk_counts(labelled.chunks)}, and a pool of {counted(result.pool_size, 'sentence')}."
    )
    say(
        f"Selected {counted(len(batch), 'sentence')} ({counted(count_tokens(batch), 'token')}) and "
        f"pre-annotated {chunk_counts(count_chunks(batch))}. "
        f"Left in the pool: {result.pool_size - len(batch):,}."
    )
    say("Wrote:\n" + "\n".join(f"  {path}" for path in result.files))
    say_notes(project.notes)
    say("Next, correct the batch in BRAT and run:")
    say("  " + command_line(project, "import", f"--annotated={result.annotated}"))
