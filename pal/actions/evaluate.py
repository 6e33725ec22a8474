"""Measuring a project's model."""

from pal.project.access import snapshot
from pal.project.folders import Project
from pal.workflow.scoring import Evaluation, score_project


def evaluate(project: Project) -> Evaluation:
    result = score_project(snapshot(project))
    project.notes.extend(result.caveats)
    return result
