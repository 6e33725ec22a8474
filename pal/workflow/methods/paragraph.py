"""A methods paragraph for a paper. It tells what was done, whatever the settings say now."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from pal import __version__
from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, RELATION, reported, short_name
from pal.errors import counted
from pal.evaluation.agreement.results import PROMPTS, ProjectAgreement
from pal.evaluation.agreement.tables import relation_rows, value_rows
from pal.project import suggestions
from pal.project.contents import Contents
from pal.project.events import Event, Method
from pal.project.tally import tally
from pal.workflow.audit.state import latest_audit
from pal.workflow.audit.summary import Summary, at_least
from pal.workflow.counts.results import Counts
from pal.workflow.methods.counts import counts_in_words
from pal.workflow.methods.reading import ReadShare, reading_of
from pal.workflow.methods.wording import PAL, REFERENCES, figure_in_words, joined, model_in_words
from pal.workflow.provenance import Provenance
from pal.workflow.scoring import Evaluation
from pal.workflow.training.method import method_of

_MOST_NAMED = 8  # types; of more, it gives only the number


class Methods(Struct):
    paragraph: str
    references: list[str]  # of the works that it cites
    reading: ReadShare


def methods(
    contents: Contents,
    agreed: ProjectAgreement,
    audit: Summary | None,
    evaluation: Evaluation | None,
    counts: Counts,
) -> Methods:
    reading, latest = reading_of(contents), latest_audit(contents)
    sentences = [*_scheme(contents), *_reading(contents, reading), *_team(contents, agreed)]
    if evaluation:
        sentences += _scores(contents, evaluation)
    if latest and audit and reading.labelled < reading.sentences:
        sentences += _audit(audit, latest.batches[0].sent.method)
    sentences += counts_in_words(counts)
    seeds = _seeds(
        *(way.method for way in reading.ways),
        latest.batches[0].sent.method if latest else None,
        method_of(contents.project.settings) if evaluation else None,
    )
    paragraph = _cited_once(" ".join([*sentences, *seeds]))
    cited = [reference for short, reference in REFERENCES.items() if short in paragraph]
    return Methods(paragraph, cited, reading)


def _scheme(contents: Contents) -> Iterator[str]:
    events, layers = contents.ledger.in_force(Event), reported(contents.view.usage.layers)
    versions = list(dict.fromkeys(event.version for event in events if event.version))
    tool = f"PAL {joined(versions or [__version__])} ({PAL})"
    types = contents.project.settings.types
    marked = [
        f"mentions of {joined(types) if len(types) <= _MOST_NAMED else f'{len(types)} types'}"
    ]
    for prefix, noun in ((ATTRIBUTE, "attribute"), (RELATION, "relation")):
        if names := [short_name(layer) for layer in layers if layer.startswith(prefix)]:
            marked.append(f"the {noun}{'s' * (len(names) > 1)} {joined(names)}")
    marked += ["nested mentions"] * (NESTED in layers) + ["codes"] * (CODES in layers)
    yield f"The annotation scheme had {joined(marked, ';' if len(marked) > 2 else ',')}."
    is_older = any(not event.version and event.judgements for event in events)
    tool += ", and in part with an earlier version" * is_older
    yield f"The corpus was prepared with {tool}."


def _reading(contents: Contents, reading: ReadShare) -> Iterator[str]:
    size = counted(reading.sentences, "sentence")
    size += f" from {counted(reading.documents, 'document')}" * bool(reading.documents)
    if not reading.labelled:
        yield f"None of its {size} had been annotated."
        return
    tokens, is_whole = counted(reading.tokens, "token"), reading.labelled == reading.sentences
    if is_whole:
        yield f"All of its {size} ({tokens}) were annotated."
    else:
        yield f"Of its {size}, {_were(reading.labelled)} annotated ({reading.share}; {tokens})."
    ways = Counter[str]()
    for way in reading.ways:
        ways[way.how] += way.sentences
    parts = [f"{_were(count)} {how}" for how, count in ways.most_common()]
    yield f"Of these, {joined(parts, ';')}." if len(parts) > 1 else f"They were {next(iter(ways))}."
    if not is_whole and any(way.is_selected for way in reading.ways):
        yield "The annotated sentences are therefore not a random sample of the corpus."
    yield from _selecting_models(reading)
    if reading.preannotated:
        prompted = counted(reading.preannotated, "sentence")
        yield f"In {prompted}, an annotator began from pre-annotations."
    if sources := list(suggestions.read_sources(contents.project)):
        yield f"The project had automatic suggestions from outside PAL ({joined(sources)})."
    view = contents.view
    gaps = Counter[str]()
    for row in view.gold:
        gaps.update(dict.fromkeys(view.listed.unknown(row.label.types), view.times(row.label.id)))
    gaps.update({short_name(k): n for k, n in tally(view, view.gold).unchecked.items()})
    if gaps:
        lacking = [
            f"{name} in {counted(count, 'sentence')}" for name, count in sorted(gaps.items())
        ]
        yield f"Nobody checked {joined(lacking)}."


def _selecting_models(reading: ReadShare) -> Iterator[str]:
    models = Counter[str]()
    for way in reading.ways:
        method = way.method
        if method and method.strategy and method.model and way.is_selected:
            models[model_in_words(method)] += way.sentences
    if len(models) > 1:
        used = [f"{model} for {counted(n, 'sentence')}" for model, n in models.most_common()]
        yield f"The model that selected them was {joined(used, ';')}."
    elif models:
        is_partial = any(way.is_selected and not way.method for way in reading.ways)
        start = "Where it is on record, the" if is_partial else "The"
        yield f"{start} selecting model was {next(iter(models))}, trained on the labels so far."


def _team(contents: Contents, agreed: ProjectAgreement) -> Iterator[str]:
    view = contents.view
    if not agreed.sentences:
        if view.rows:
            yield "No sentence has two annotations on record, so agreement was not measured."
        return
    figures = [f"F1 on exact mentions was {figure_in_words(agreed, 'f1')}"] * (
        agreed.f1 is not None
    )
    if agreed.kappa is not None:
        figures.append(f"Cohen's kappa on tokens was {figure_in_words(agreed, 'kappa')}")
    figures += (
        f"kappa on {name.removesuffix(' of mentions').replace('Codes', 'codes')} "
        f"was {figure_in_words(row, 'kappa')}"
        for name, row in value_rows(agreed.layers).items()
        if row.kappa is not None
    )
    if (
        relations := relation_rows(agreed.layers).get("All relations")
    ) and relations.f1 is not None:
        figures.append(f"F1 on relations was {figure_in_words(relations, 'f1')}")
    yield (
        f"Of {counted(len(agreed.annotators), 'annotator')}, two or more annotated the same "
        f"{counted(agreed.sentences, 'sentence')}."
    )
    if figures:
        yield f"Before any adjudication, their pairwise {joined(figures)}."
    if agreed.preannotation.keys() - {PROMPTS[0]}:
        unmarked = agreed.preannotation.get(PROMPTS[0])
        yield "That includes annotations made from pre-annotations, which raise agreement" + (
            f"; without those, F1 was {figure_in_words(unmarked, 'f1')}."
            if unmarked and unmarked.f1 is not None
            else "."
        )
    if agreed.settled:
        yield f"Disagreements were settled in {counted(agreed.settled, 'sentence')}."
    if agreed.disputed:
        yield f"Still in dispute: {counted(agreed.disputed, 'sentence')}."


def _scores(contents: Contents, evaluation: Evaluation) -> Iterator[str]:
    """Yield the sentence on the scores. They are fresh, so the settings describe their model."""
    overall, labels = evaluation.assessment.overall, evaluation.gold.judgements
    if not overall.has_score:
        return
    size = counted(len(labels), "sentence")
    where = f"{evaluation.folds}-fold cross-validation on {size}"
    model = model_in_words(method_of(contents.project.settings))
    remark, selected = "", Provenance(contents).selected
    if evaluation.shared:
        remark = f"; {_were(evaluation.shared)} from documents that it was also trained on"
    elif any(label.id in selected for label in labels):
        remark = "; these include sentences that were selected for being hard"
    yield (
        f"{f'In {where}' if evaluation.folds else f'On a test set of {size}'}, {model} had an F1 "
        f"of {figure_in_words(overall.as_json(), 'f1')} on exact outermost mentions{remark}."
    )


def _audit(audit: Summary, method: Method | None) -> Iterator[str]:
    if audit.state != "done":
        why = f"is outdated, as {audit.outdated}" if audit.outdated else "is unfinished"
        yield f"An audit of a model's predictions for the other sentences {why}."
        return
    model = model_in_words(method) if method else "a model whose settings are not on record"
    repeated = f", and {audit.corpus['repeated']:,} took the labels of an identical sentence"
    yield (
        f"A further {counted(audit.corpus['predicted'], 'sentence')} got the predictions of {model}"
        f"{repeated * bool(audit.corpus['repeated'])}."
    )
    yield (
        f"To audit the predictions, a sample of {_sample(audit)} was drawn at random with known "
        "probabilities, and annotated without seeing them."
    )
    bounds = {"recall": audit.recall, "precision": audit.precision}
    if figures := [
        f"{name} was {bound.estimate:.1%} (at least {at_least(bound.low)})"
        for name, bound in bounds.items()
        if bound
    ]:
        looks = f", and allow for all {audit.look} samples that were drawn" * (audit.look > 1)
        yield (
            f"For the {audit.counts} in the whole corpus, annotated and predicted, the estimated "
            f"{joined(figures)}. The bounds are one-sided at {audit.confidence:.0%}{looks}. They "
            "take the annotations to be right."
        )


def _sample(audit: Summary) -> str:
    sample = audit.sample
    sentences = counted(sample.sentences, "sentence")
    whole = {"document": "whole document", "group": "whole group"}.get(sample.unit)
    return f"{counted(sample.units, whole)} ({sentences})" if whole else sentences


def _seeds(*used: Method | None) -> Iterable[str]:
    seeds = [str(seed) for seed in sorted({method.seed for method in used if method})]
    many = "seeds were" if len(seeds) > 1 else "seed was"
    return [f"The random {many} {joined(seeds)}."] if seeds else []


def _were(count: int) -> str:
    return f"{count:,} {'was' if count == 1 else 'were'}"


def _cited_once(paragraph: str) -> str:
    for short in REFERENCES:
        before, citation, after = paragraph.partition(short)
        paragraph = before + citation + after.replace(f"; {short}", "")
    return paragraph
