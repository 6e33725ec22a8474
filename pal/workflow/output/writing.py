"""Writing texts in an export's format, and counting what goes into it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pal import progress
from pal.annotation.records import Annotation
from pal.formats.corpora import FORMATS, Target, Text
from pal.project.folders import Project
from pal.workflow.output.files import write_output


@dataclass
class Written:
    """What has gone into an output."""

    sentences: Counter[str] = field(default_factory=Counter)
    repeated: int = 0  # of the predicted sentences
    predicted_chunks: int = 0
    beyond_chunks: int = 0  # nested mentions, mentions with details, and relations
    drafts: int = 0  # mentions and relations that people have marked in unchecked sentences
    files: list[Path] = field(default_factory=list)

    def counting(self, texts: Iterable[Text]) -> Iterator[Text]:
        for text in texts:
            self.sentences.update([entry.standing for entry in text.entries])
            for entry in text.entries:
                self.repeated += entry.is_repeat
                self.predicted_chunks += len(entry.confidences)
                if entry.annotation:
                    self.beyond_chunks += _beyond_chunks(entry.annotation)
                if entry.drafts:
                    self.drafts += len(entry.drafts.mentions) + len(entry.drafts.relations)
            progress.report(f"Writing sentence {self.sentences.total():,}")
            yield text


def _beyond_chunks(annotation: Annotation) -> int:
    mentions = [m for m in annotation.mentions if m.is_inner or m.details or len(m.fragments) > 1]
    return len(mentions) + len(annotation.relations)


def write_texts(
    texts: Iterable[Text], form: str, target: Target, overwrite: bool, project: Project | None
) -> Written:
    written = Written()
    pieces = FORMATS[form].write(written.counting(texts), target)
    files = write_output(pieces, target.output, overwrite, project)
    written.files = files if FORMATS[form].suffix else [target.output]
    drafts = written.drafts * (not FORMATS[form].has_whole_documents)
    if project and drafts and FORMATS[form].holds_layers:
        project.notes.append(
            f"{form} cannot hold {drafts:,} mentions or relations that people have marked in "
            "unchecked sentences. The formats documents and brat have them."
        )
    elif (
        project and not FORMATS[form].holds_layers and (left_out := written.beyond_chunks + drafts)
    ):
        others = "documents and brat" if written.drafts else "documents, sentences and brat"
        project.notes.append(
            f"{form} cannot hold {left_out:,} nested or discontinuous spans, spans' details or "
            f"relations. The formats {others} have them."
        )
    return written
