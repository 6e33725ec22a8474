"""Putting reviewed sentences back where they stand in the labelled files."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pal.errors import error_list, quote
from pal.formats.columns.labelled import ColumnFile
from pal.project.history import Change
from pal.project.labelled import read_labelled
from pal.text.sentences import Sentence, Tokens

if TYPE_CHECKING:
    from pal.project.corrections import Correction


class Places:
    """Finds a sentence in the labelled files by its tokens."""

    def __init__(self, files: Sequence[ColumnFile]) -> None:
        self._places: dict[Tokens, list[tuple[ColumnFile, int]]] = defaultdict(list)
        for file in files:
            for number, sentence in enumerate(file.sentences):
                self._places[sentence.tokens].append((file, number))

    def of(self, sentence: Sentence) -> list[tuple[ColumnFile, int]]:
        """The copies that are labelled just so or, if there are none, all copies."""
        copies = self._places[sentence.tokens]
        return [(file, n) for file, n in copies if file.sentences[n] == sentence] or copies


def apply_reviews(change: Change, corrections: Sequence["Correction"], replacing: bool) -> None:
    if not corrections:
        return
    places, problems = Places(read_labelled(change.project).files), []
    updates: dict[ColumnFile, dict[int, Sentence]] = defaultdict(dict)
    for correction in corrections:
        before = {s.tokens: s for s in correction.batch.before_review} if correction.batch else {}
        for sentence in correction.sentences:
            was = before.get(sentence.tokens, sentence)
            if not places.of(was):
                problems.append(f"{quote(' '.join(sentence.tokens))} is not in the labelled data.")
            for file, number in places.of(was):
                if file.sentences[number] == sentence or (sentence == was and not replacing):
                    continue
                if file.sentences[number] != was and not replacing:
                    problems.append(
                        f"{file.path}, line {file.lines[number]}: changed since the review "
                        "went out. "
                        "--replace takes the review's version."
                    )
                updates[file][number] = sentence
    if problems:
        raise error_list("Nothing was imported:", problems)
    for file, sentences in updates.items():
        change.write(file.path, file.edited(sentences, change.project.settings.style))
