"""The report: one HTML file with everything in it."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import median
from typing import Any

import jinja2
import numpy as np
from msgspec.structs import asdict

from pal import progress
from pal.actions.evaluate import evaluate
from pal.actions.page.history import History
from pal.actions.status import status
from pal.evaluation.curves import score_model
from pal.evaluation.plots import plot_lines
from pal.learning.models.training import Trainer
from pal.project.contents import Contents, without_copies
from pal.project.events import Answer, Sent
from pal.project.ledger import Ledger
from pal.project.resources import project_trainer
from pal.text.sentences import count_tokens

_SHARES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)  # of the labelled data, for the learning curve
_FEWEST_FOR_CURVE = 5  # sentences, so that a fifth of them can be held out


def render_report(contents: Contents) -> str:
    project, facts = contents.project, status(contents)
    rounds = {e.model.tokens: asdict(e.model) for e in contents.ledger.in_force(Sent) if e.model}
    models = sorted(
        (rounds | {own["tokens"]: own for own in facts["trend"]}).values(),
        key=lambda own: own["tokens"],
    )
    page = {"name": project.root.resolve().name, "time": datetime.now(), "models": models, **facts}
    distinct = len({sentence.tokens for sentence in contents.labelled.sentences})
    if contents.labelled.chunks and (distinct > 1 or contents.evaluation.sentences):
        trainer = project_trainer(contents)
        result = evaluate(contents, trainer)
        page |= {
            "scores": result.assessment.table(),
            "sources": result.sources and result.sources.table(),
            "folds": result.folds,
            "caveats": result.caveats,
        }
        if distinct >= _FEWEST_FOR_CURVE:
            page["curve"] = _image(*_learning_curve(contents, trainer), "Labelled tokens", "Score")
    if models:
        lines = {"Pool uncertainty": [own["uncertainty"] for own in models]}
        lines["Agreement with an earlier model"] = [own.get("agreement") for own in models]
        page["uncertainty"] = _image(
            [own["tokens"] for own in models], lines, "Labelled tokens", "Per cent"
        )
    page["answers"] = _answer_rows(contents.ledger)
    loader = jinja2.PackageLoader("pal.actions", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True)
    environment.filters["number"] = "{:,}".format
    environment.filters["share"] = lambda value: f"{value:.0%}" if isinstance(value, float) else "–"
    return environment.get_template("report.html").render(page)


def _image(x: Sequence[int], lines: dict[str, list[Any]], x_name: str, y_name: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(plot_lines(x, lines, x_name, y_name)).decode()


def _learning_curve(contents: Contents, trainer: Trainer) -> tuple[list[int], dict[str, list[Any]]]:
    """Growing shares of the labelled data in a random order, tested on one fixed set."""
    labelled = without_copies(contents.project, contents.labelled.sentences, contents.tested)
    if not (test := contents.evaluation.sentences):
        folds = trainer.with_options(nr_of_cross_validation_splits=5).fold_numbers(labelled)
        test = [sentence for sentence, fold in zip(labelled, folds, strict=True) if not fold]
        held_out = {sentence.tokens for sentence in test}
        labelled = [sentence for sentence in labelled if sentence.tokens not in held_out] or test
    order = np.random.default_rng(contents.project.settings.random_seed).permutation(len(labelled))
    labelled = [labelled[number] for number in order.tolist()]
    sizes = sorted({max(round(share * len(labelled)), 1) for share in _SHARES})
    with progress.within("Learning curve"):
        models = trainer.train_each([labelled[:size] for size in sizes], "Model")
        scores = [score_model(model, test) for model in models]
    lines = {
        name: [getattr(s, name.lower()) for s in scores] for name in ("F1", "Precision", "Recall")
    }
    return [count_tokens(labelled[:size]) for size in sizes], lines


def _answer_rows(ledger: Ledger) -> list[dict[str, Any]]:
    """Each sentence counts once, for whoever first answered it. A revision adds only its time."""
    rows: dict[tuple[str, str], dict[str, Any]] = defaultdict(
        lambda: {"counts": Counter(), "seconds": [], "minutes": 0.0}
    )
    for answer, state in History(ledger).credited():
        row = rows[answer.annotator, answer.mode]
        row["counts"].update([state, answer.choice])
        row["seconds"].append(answer.seconds)
    for answer in ledger.in_force(Answer):
        batch = ledger.batches.get(answer.batch or "")
        mode = "revise" if batch and batch.purpose == "review" else answer.mode
        if answer.seconds:
            rows[answer.annotator, mode]["minutes"] += answer.seconds / 60
    return [
        row | {"annotator": name, "mode": mode, "median": median(row["seconds"] or [0])}
        for (name, mode), row in sorted(rows.items())
    ]
