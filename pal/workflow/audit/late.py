"""The labelled sentences, and their repeats, that an export gives guesses in unknown layers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.project.contents import Contents
from pal.project.events import Judgement, Slot
from pal.workflow.output.unchecked import likeness, open_layers


@dataclass
class Alike:
    """Sentences that share their guesses."""

    first: Judgement  # one of them, or the checked copy of one
    annotation: Annotation
    layers: set[str]  # that are open
    copies: int = 0  # in the export, less those in dispute
    labels: list[Judgement] = field(default_factory=list)  # of those that are checked

    def can_go_out(self, busy: set[Slot]) -> bool:
        return bool(self.labels) and busy.isdisjoint(label.slot for label in self.labels)


def as_labelled(contents: Contents) -> Iterator[tuple[Judgement, Annotation, int, bool]]:
    """Yield all that people have said, how often it is written, and whether that is as repeats."""
    view, repeats = contents.view, contents.repeats
    for row in view.rows.values():
        yield row.label, view.annotation(row.label), view.times(row.label.id), False
    for fingerprint, times in repeats.repeated.items():
        if copy := repeats.copy(fingerprint):
            yield copy.label, copy.annotation, times, True


def late_sentences(contents: Contents, schema: Schema) -> dict[int, Alike]:
    """Return the sentences that get guesses by their `likeness`, in rising order."""
    groups: dict[int, Alike] = {}
    for label, annotation, times, is_repeat in as_labelled(contents) if schema else ():
        if layers := open_layers(annotation, schema):
            key = likeness(label.tokens, annotation, schema)
            alike = groups.setdefault(key, Alike(label, annotation, layers))
            if label.id not in contents.view.disputes:
                alike.copies += times
                alike.labels += [label] * (not is_repeat)
    return dict(sorted(groups.items()))
