"""Putting on record the batches that have no record, such as the original PAL's."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pal.formats.columns.labelled import read_columns
from pal.formats.standoff.stamps import is_unedited
from pal.project.claims import Claims
from pal.project.events import Judgement, Offer, Purpose, Sent
from pal.project.folders import STAMP, Project
from pal.project.ledger import Ledger
from pal.project.pool import Pool
from pal.text.sentences import Sentence, Tokens


def batch_files(project: Project) -> list[Path]:
    return sorted(project.tolabel_dir.glob("tolabel_*"))


def read_unrecorded(
    project: Project, paths: Sequence[Path], ledger: Ledger
) -> dict[str, list[Sentence]]:
    """Return the sentences of each of these batch files that has no record, by its stamp."""
    settings, batches = project.settings, {}
    for path in paths:
        stamp = path.name.removeprefix("tolabel_").removesuffix(settings.data_file_extension)
        if STAMP.fullmatch(stamp) and stamp not in ledger.batches:
            batches[stamp] = read_columns(path, settings.style, settings.types).sentences
    return batches


def adopt_batches(
    project: Project, batches: Mapping[str, Sequence[Sentence]], pool: Pool
) -> Iterator[Sent]:
    ledger = pool.register.ledger
    claims = Claims(pool, (sentence.tokens for batch in batches.values() for sentence in batch))
    judged: dict[Tokens, list[Judgement]] = defaultdict(list)
    for judgement in ledger.standing.values():
        judged[judgement.tokens].append(judgement)
    on_page = {(a.batch, a.sentence) for a in ledger.answers.values() if a.stands}
    for stamp, sentences in batches.items():
        names = (f"brat_tolabel_{stamp}", f"tolabel_{stamp}")
        has_file = any(project.column_file(project.labelled_dir, name).exists() for name in names)
        # If all of it is labelled, it was imported or is a review. Neither may come in again.
        done = has_file or all(judged[sentence.tokens] for sentence in sentences)
        offers = []
        for sentence in sentences:
            copies = judged[sentence.tokens]
            from_batch = [j for j in copies if stamp in j.file or (stamp, j.id) in on_page]
            if label := next(iter(from_batch or copies * done), None):
                revises = (label.slot,) if label.file and done else ()
                offers.append(
                    Offer(label.id, label.tokens, label.edges, sentence.spans, revises, label.spans)
                )
            else:
                ref = claims.new(sentence.tokens)
                offers.append(Offer(ref.id, ref.tokens, ref.edges, sentence.spans))
        purpose = "training" if done else _purpose(project, stamp, sentences)
        yield Sent(stamp=stamp, purpose=purpose, offers=tuple(offers), found=True, done=done)


def _purpose(project: Project, stamp: str, sentences: Sequence[Sentence]) -> Purpose:
    """Tell a batch's purpose. Only this PAL draws test sets, and it sends them out unmarked."""
    folder = project.tolabel_dir
    is_ours = any(folder.glob(f"*_tolabel_{stamp}.json*")) or any(
        is_unedited(path.read_bytes()) for path in folder.glob("*.conf")
    )
    return "unknown" if is_ours and not any(s.spans for s in sentences) else "training"
