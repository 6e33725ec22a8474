"""Write the corpus as CoNLL, JSON lines, BRAT or a spaCy DocBin, or its text redacted.

It holds checked sentences only, unless you ask for predictions. After pal audit, those are the
audited ones.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING

from pal.cli import redacted
from pal.cli.common import add_output_arguments, open_project
from pal.cli.output import say, say_files, say_notes, say_repeated
from pal.errors import PalError, counted
from pal.text.sentences import count_chunks

if TYPE_CHECKING:
    from pal.actions.audit.state import Audit

EXAMPLE = "pal export --format brat --output corpus/"


def add_arguments(parser: ArgumentParser) -> None:
    add_output_arguments(parser, "conll", "export/corpus", more=["redacted"])
    parser.add_argument(
        "--predictions", action="store_true", help="add the rest of the text, marked as predicted"
    )
    parser.add_argument(
        "--retrain", action="store_true", help="predict with a new model, and not as was audited"
    )
    parser.add_argument(
        "--annotator", metavar="NAME", help="this person's own version, and not the settled corpus"
    )
    redacted.add_arguments(parser)


def run(options: Namespace) -> None:
    if options.retrain and not options.predictions:
        raise PalError("--retrain goes with --predictions.")
    if options.format == "redacted":
        redacted.run(options)
    else:
        redacted.refuse_options(options)
        _export(options)


def _export(options: Namespace) -> None:
    from pal.actions import export
    from pal.actions.outputs import check_output, write_output
    from pal.formats.corpora import FORMATS, Target
    from pal.project import annotators
    from pal.project.access import snapshot

    project, form = open_project(options), FORMATS[options.format]
    if options.annotator and options.predictions:
        raise PalError("An annotator's own version has no predictions. Leave one option out.")
    whose = f"_{annotators.in_file_name(options.annotator)}" if options.annotator else ""
    output = options.output or project.root / "export" / f"corpus{whose}{form.suffix}"
    check_output(project, output, options.overwrite)
    contents = snapshot(project)
    name = annotators.among(options.annotator, contents.ledger.annotators) if whose else None
    labels = (label for part in contents.all_labelled for label in part.judgements)
    versions = (own for label in labels for own in export.versions_of(contents, label, name))
    checked = [contents.listed.respell(own.sentence) for own in versions]
    disputed = 0 if whose else len(contents.disputes)
    if not checked and options.format != "documents":
        why = (
            "every labelled sentence is in dispute"
            if disputed
            else "no sentence has been labelled yet"
        )
        why = f"{options.annotator} has no version of their own" if whose else why
        raise PalError(f"There is nothing to export: {why}.")
    texts = export.gather(contents, options.predictions or options.format == "documents", name)
    audit = None
    if options.predictions:
        from pal.actions.audit.state import latest_audit
        from pal.actions.predicting import Predictor, undisputed, with_predictions
        from pal.actions.repeats import Repeats

        audit = latest_audit(contents)
        predictor = Predictor(
            contents, audit.predictions if audit and not options.retrain else None
        )
        texts = with_predictions(texts, predictor, Repeats(contents), undisputed(contents))
    counts: Counter[str] = Counter()
    types = list(dict.fromkeys([*project.settings.types, *count_chunks(checked)]))
    pieces = form.write(
        export.tally(texts, counts), Target(output, "checked", types, options.boundaries)
    )
    files = write_output(pieces, output, options.overwrite, project)
    kinds = ("checked", "test", "held_out", "predicted")
    sizes = [f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in kinds if counts[kind]]
    say(f"Exported sentences: {', '.join(sizes) or 'none checked'}.")
    say_repeated(counts["repeated"])
    if audit:
        _say_audit(audit, options.retrain)
    if disputed:
        say(f"Not exported as checked, as annotators disagree: {counted(disputed, 'sentence')}.")
    if counts["unchecked"] and options.format == "brat":
        say(
            f"Unchecked spans cover the other {counted(counts['unchecked'], 'sentence')} of "
            "these documents."
        )
    if counts["extras"] and not form.keeps_extras:
        project.notes.append(
            f"{options.format} cannot hold {counts['extras']:,} nested or discontinuous spans, "
            "spans' details or relations. The formats documents and brat have them."
        )
    say_files(files if form.suffix else [output])
    say_notes(project.notes)


def _say_audit(audit: "Audit", is_retrained: bool) -> None:
    from pal.actions.audit.summary import summarise

    if is_retrained:
        say("The predictions are a new model's, so the audit's figures are not about them.")
        return
    facts = summarise(audit)
    whose = "a new model's, and not measured" if audit.lapse else "the audited ones"
    say(f"The predictions are {whose}. {facts['summary']}")
    audit.contents.project.notes.extend(facts["cautions"])
