"""Tagging new text, or the project's unchecked sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pal.errors import PalError
from pal.formats.corpora import FORMATS, Target, Text
from pal.formats.readers.registry import Reader
from pal.learning.cluster import workers_at
from pal.learning.layers.describer import Describer
from pal.project.contents import Contents
from pal.project.folders import Project
from pal.tagger import Tagger
from pal.workflow.intake.reading import read_documents
from pal.workflow.output import gathering
from pal.workflow.output.files import check_output, write_output
from pal.workflow.output.predicting import Predictor, with_predictions
from pal.workflow.output.writing import Written, write_texts
from pal.workflow.training.layers import train_describer
from pal.workflow.training.resources import project_trainer


def train_tagger(contents: Contents, to_save: bool = False) -> Tagger:
    """Train a tagger. If it is `to_save` and cannot be saved, refuse before the long training."""
    if to_save and contents.project.settings.own_classifier:
        project_trainer(contents).require_saveable(contents.for_training())
    describer = train_describer(contents, calibrated=True)
    if to_save:
        describer.model.require_weights()
    return Tagger(describer, contents.project.settings.language)


def model_path(project: Project | None, given: Path | None, overwrite: bool) -> Path:
    """Return where to save a model, once it is known that it can go there."""
    path = given or (project.model_dir if project else Path()) / "model.npz"
    check_output(project, path, overwrite, "file for --save-model")
    return path


def save_model(
    tagger: Tagger, path: Path, overwrite: bool, project: Project | None, notes: list[str]
) -> None:
    write_output([(path, tagger.to_bytes())], path, overwrite, project)
    notes.append(
        "A saved model spells out no word of the text, but whoever has it can test whether a "
        "name occurred there, and how it was labelled."
    )


def new_texts(reader: Reader, paths: Sequence[Path], language: str) -> Iterable[Text]:
    return gathering.from_inputs(read_documents(reader, paths, language))


def unfinished_texts(contents: Contents) -> Iterable[Text]:
    """Return the project's texts that have an unchecked sentence."""
    texts = gathering.gather(contents.view)
    return (text for text in texts if any(entry.standing == "unchecked" for entry in text.entries))


def tag(
    describer: Describer,
    texts: Iterable[Text],
    form: str,
    target: Target,
    overwrite: bool = False,
    project: Project | None = None,
    copies_from: Contents | None = None,
    scheduler: str | None = None,
) -> Written:
    """Tag and write the texts. A repeat of a checked sentence of `copies_from` gets its labels."""
    if not FORMATS[form].holds_layers:
        describer = Describer(describer.model)
    target = target._replace(layers=sorted({*target.layers, *describer.layers}))
    with workers_at(scheduler) as workers:
        texts = with_predictions(texts, Predictor(describer, workers), copies_from)
        if not FORMATS[form].has_whole_documents:
            texts = (replace(t, entries=[e for e in t.entries if not e.by_person]) for t in texts)
        written = write_texts(texts, form, target, overwrite, project)
    if not written.sentences["predicted"]:
        raise PalError("There is no unchecked sentence left to tag.")
    return written
