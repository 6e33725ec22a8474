"""Teaching a fast model, and scoring it beside its teacher and the untaught one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pal.annotation.layers import NESTED
from pal.errors import counted
from pal.evaluation.assessment import Assessment, Estimate, assess
from pal.evaluation.layers.scores import LayerScores, layer_title, score_layers
from pal.evaluation.layers.trials import labels_for, run_trial
from pal.learning.layers.describer import Describer
from pal.learning.teaching.course import Course
from pal.project.contents import Contents
from pal.tagger import Tagger
from pal.workflow.scoring import score_project
from pal.workflow.training.layers import examples_in
from pal.workflow.training.teaching import project_course

_TITLES = {"teacher": "teacher", "pupil": "taught model", "untaught": "plain model, untaught"}


class Scores(NamedTuple):
    assessment: Assessment
    layers: LayerScores | None

    def figures(self) -> Iterator[tuple[str, Estimate]]:
        """Yield the mentions' score, and each layer's from end to end."""
        yield "mentions", self.assessment.overall
        for layer, score in self.layers.by_way["end_to_end"].items() if self.layers else ():
            title = "inner mentions" if layer == NESTED else layer_title(layer)
            yield title, next(iter(score.parts.values()))

    def as_json(self) -> dict[str, Any]:
        return self.assessment.as_json() | (
            {"layers": self.layers.as_json()} if self.layers else {}
        )


@dataclass(frozen=True)
class Distilled:
    tagger: Tagger
    sentences: int  # that the teacher has tagged
    tokens: int
    tested: int  # sentences
    scores: dict[str, Scores]  # of the teacher, the pupil and the untaught model, if there are any

    @property
    def summary(self) -> str:
        sizes = counted(self.sentences, "unread sentence"), counted(self.tokens, "token")
        return "Taught a fast model on the labels and {} ({}).".format(*sizes)

    def table(self) -> list[list[str]]:
        heading = ["End to end", "Model", "Labelled", "Precision", "Recall", "F1", "95% interval"]
        by_layer = zip(*(scores.figures() for scores in self.scores.values()), strict=True)
        return [heading] + [
            [layer, _TITLES[name], *estimate.cells()]
            for figures in by_layer
            for name, (layer, estimate) in zip(self.scores, figures, strict=True)
        ]

    def as_json(self) -> dict[str, Any]:
        scores = {name: name in self.scores and self.scores[name].as_json() for name in _TITLES}
        sizes = {"sentences": self.sentences, "tokens": self.tokens, "test_sentences": self.tested}
        return sizes | {name: figures or None for name, figures in scores.items()}


def distil(contents: Contents) -> Distilled:
    project, test = contents.project, contents.evaluation.sentences
    course = project_course(contents, contents.view.schema)
    pupil = course.pupil(calibrated=True)
    if not test:
        remedy = "Draw one with: pal select --evaluation N"
        if any(batch.purpose == "evaluation" for batch in contents.ledger.open_batches):
            remedy = "One has been drawn, and waits to be annotated."
        project.notes.append(
            "There is no test set, so neither the teacher nor the taught model has been scored. "
            + remedy
        )
    sizes = len(course.text), len(course.text.ids), len(test)
    scores = _compared(contents, course, pupil) if test else {}
    return Distilled(Tagger(pupil, project.settings.language), *sizes, scores)


def _compared(contents: Contents, course: Course, pupil: Describer) -> dict[str, Scores]:
    notes, teacher = contents.project.notes, score_project(contents, course.trainer)
    untaught = score_project(contents, course.trainer.with_resources(encoder=None, suggestions=()))
    notes += untaught.caveats
    for name, beside in teacher.sources.sources.items() if teacher.sources else ():
        if lacking := len(teacher.predicted) - beside.sentences:
            notes.append(
                f"{name} has no suggestions for {counted(lacking, 'test sentence')}, so the "
                "teacher is scored without them there."
            )
    taught = _scored(contents, course, pupil)
    if taught.assessment.overall.score.f1 < untaught.overall.f1:
        notes.append(
            "The taught model finds mentions less well on the test set than an untaught one."
        )
    return {
        "teacher": Scores(teacher.assessment, teacher.layers),
        "pupil": taught,
        "untaught": Scores(untaught.assessment, untaught.layers),
    }


def _scored(contents: Contents, course: Course, pupil: Describer) -> Scores:
    test, types = contents.evaluation, course.trainer.types
    if not course.layers.schema:
        tagged = pupil.model.tag(sentence.tokens for sentence in test.sentences)
        return Scores(assess(test.sentences, tagged, types), None)
    labels = labels_for(course.layers, types, examples_in(contents, test))
    trial = run_trial(labels, [(pupil, range(len(test.sentences)))])
    return Scores(assess(test.sentences, trial.tagged, types), score_layers(labels, trial, True))
