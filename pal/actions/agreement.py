"""Agreement between the annotators' own versions, in a project or in two files."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, astuple

from pal.annotation.layers import reported
from pal.errors import counted, error_list, quote
from pal.evaluation.agreement.figures import corpus_scores, figures, measure, scores
from pal.evaluation.agreement.files import SharedSentences
from pal.evaluation.agreement.items import Item, Reading, in_common, with_whole_mentions
from pal.evaluation.agreement.passages import read_side
from pal.evaluation.agreement.results import (
    PROMPTS,
    CorpusScores,
    Figures,
    FileAgreement,
    Period,
    ProjectAgreement,
)
from pal.formats.readers.registry import Reader
from pal.project import ids
from pal.project.annotators import UNNAMED
from pal.project.cases import Case
from pal.project.contents import Contents
from pal.project.overlap import team_counts
from pal.project.people import People, is_impersonal
from pal.workflow.provenance import Provenance

_PERIODS = 10
_MENTIONS_IN_PERIOD = 100  # of both sides together; with fewer, a trend is mostly chance
_FAR_APART = 10**9  # characters between sentences of no document, so that no two overlap
_CORPUS = ""  # the name of the settled corpus as a reading, which no annotator has
_RESAMPLED_SINGLY = (
    "Sentences whose documents are not known are resampled singly, which makes the intervals too "
    "narrow if they share documents."
)


class _Labelled(NamedTuple):
    """A labelled sentence with two or more versions, or with a correction."""

    case: Case
    item: Item  # with its annotators' own versions
    group: str
    is_test: bool


class _Compared(NamedTuple):
    item: Item
    prompted: frozenset[str]  # those who began from a pre-annotation
    has_document: bool
    is_from_elsewhere: bool  # a version of it came from no batch or page
    is_test: bool
    is_selected: bool  # by a model, and so not typical
    doubled_at: tuple[str, int]  # the time and number of the event that gave it a second version


def agreement(contents: Contents) -> ProjectAgreement:
    view = contents.view
    labelled = list(_labelled(contents))
    compared = list(_compared(contents, [one for one in labelled if one.case.is_doubled]))
    items = [sentence.item for sentence in compared]
    result = measure(items, contents.project.settings.types)
    overall = Figures(*astuple(result)[: len(Figures.__struct_fields__)])

    def of_subsets(subsets: dict[str, list[Item]]) -> dict[str, Figures]:
        return {
            n: overall if part == items else figures(part) for n, part in subsets.items() if part
        }

    parts = {
        name: [sentence.item for sentence in compared if sentence.is_test == is_test]
        for name, is_test in (("training", False), ("test set", True))
    }
    prompts, left_out = _by_prompt(compared), _left_out(contents, items)
    result.caveats[:0] = [
        *_on_names(view.cases.values(), contents.ledger.people),
        *_caveats(compared, prompts, left_out),
    ]
    if against_corpus := _against_corpus(contents, labelled):
        count = counted(len(view.disputes), "sentence")
        result.caveats.append(
            "The settled corpus is made from these same versions, so agreement with it is not "
            "accuracy. It is measured on the sentences with two versions or a correction."
            + f" Leaving out {count} in dispute makes it higher."
            * bool(view.disputes)
        )
    return ProjectAgreement(
        **asdict(result),
        left_out=left_out,
        parts=of_subsets(parts),
        preannotation=of_subsets(prompts),
        trend=_trend(compared),
        against_corpus=against_corpus,
        **asdict(team_counts(contents)),
    )


def agreement_of_files(
    reader: Reader, paths: Sequence[Path], empty_is_checked: bool, language: str
) -> FileAgreement:
    """Compare two files or folders. The notes on reading them are left with the reader."""
    sides = [read_side(reader, path, empty_is_checked, language) for path in paths]
    shared, notes = SharedSentences(sides, reader.checked_for), reader.findings.notes
    if not shared.items:
        raise error_list("The two have no sentence in common that both have read.", notes)
    result, (only_in_a, only_in_b) = measure(shared.items), shared.only_in
    if only_in_a or only_in_b:
        result.caveats.append(
            f"Left out: {counted(only_in_a, 'sentence')} only in A, and {only_in_b:,} only in B."
        )
    if not all(isinstance(item.unit, str) for item in shared.items):
        result.caveats.append(_RESAMPLED_SINGLY)
    if any(reported(r.annotation.layers - i.layers) for i in shared.items for r in i.readings):
        notes.append(
            "Where a file neither has nor declares a layer, that counts as unknown. If both "
            "annotators did look for it, name it in --checked-for."
        )
    if count := shared.paired_by_labels:
        notes.append(
            f"Paired so that they agree most: {counted(count, 'copy', 'copies')} of repeated "
            "text that no id or document tells apart. So the figures may be too high."
        )
    return FileAgreement(
        **asdict(result),
        only_in_a=only_in_a,
        only_in_b=only_in_b,
        empty_in_a=list(map(str, sides[0].empty_files)),
        empty_in_b=list(map(str, sides[1].empty_files)),
        paired_by_labels=shared.paired_by_labels,
        disagreements=list(shared.disagreements()),
    )


def _labelled(contents: Contents) -> Iterator[_Labelled]:
    view = contents.view
    rows = ((p, *row) for p in view.parts for row in zip(p.sentences, p.judgements, strict=True))
    for number, (part, sentence, label) in enumerate(rows):
        if (case := view.cases.get(label.id)) and (case.is_doubled or label.settles):
            item = _item(contents, case, sentence.group, number)
            yield _Labelled(case, item, sentence.group, part is view.test)


def _item(contents: Contents, case: Case, group: str, number: int) -> Item:
    """Return a sentence as an item. As in training, types that are not listed are left out.

    Its tokens are those of an annotator's own version, since an adjudicator may have cut others.
    """
    label, listed = case.judgement, contents.listed.types
    opinions = (j for j in contents.ledger.opinions.on(label.id) if j.id == label.id)
    same = (j for j in opinions if ids.characters(j.tokens) == ids.characters(label.tokens))
    readings = (
        Reading(person or UNNAMED, v.annotation, in_common(v.types, listed), v.unread)
        for person, v in case.independent.items()
    )
    is_bare, edges = ids.is_bare(label.id), tuple(next(same, label).offsets())
    start = number * _FAR_APART if is_bare else ids.stretch(label.id)[0]
    text = "" if is_bare else ids.stem(label.id)
    return Item(group or label.id, edges, tuple(readings), text, start)


def _compared(contents: Contents, doubled: Sequence[_Labelled]) -> Iterator[_Compared]:
    provenance = Provenance(contents)
    items = with_whole_mentions([sentence.item for sentence in doubled])
    for item, (case, _, group, is_test) in zip(items, doubled, strict=True):
        id_, versions = case.judgement.id, case.independent.values()
        origins = (provenance.origin(id_, version) for version in versions)
        yield _Compared(
            item,
            frozenset(
                person or UNNAMED
                for person, v in case.independent.items()
                if provenance.is_prompted(id_, v)
            ),
            bool(group),
            any(provenance.is_from_elsewhere(id_, version) for version in versions),
            is_test,
            id_ in provenance.selected,
            sorted((event.time, event.number) for event in origins)[1],
        )


def _against_corpus(contents: Contents, labelled: Sequence[_Labelled]) -> dict[str, CorpusScores]:
    by_name = defaultdict(list)
    for case, item, *_ in (sentence for sentence in labelled if not sentence.case.is_open):
        types = in_common(case.filed.types, contents.listed.types)
        corpus = Reading(_CORPUS, contents.view.annotation(case.judgement), types)
        for reading in item.readings:
            by_name[reading.annotator].append(replace(item, readings=(corpus, reading)))
    return {name: corpus_scores(with_whole_mentions(by_name[name])) for name in sorted(by_name)}


def _by_prompt(compared: Sequence[_Compared]) -> dict[str, list[Item]]:
    unmarked, mixed, marked = subsets = [list[Item]() for _ in PROMPTS]
    for item, prompted, *_ in compared:
        for subset, is_prompted in ((unmarked, False), (marked, True)):
            alike = tuple(r for r in item.readings if (r.annotator in prompted) == is_prompted)
            if len(alike) > 1:
                subset.append(item if alike == item.readings else replace(item, readings=alike))
        mixed += (pair for pair in item.pairs if len(prompted.intersection(pair.names)) == 1)
    return dict(zip(PROMPTS, subsets, strict=True))


def _left_out(contents: Contents, items: Sequence[Item]) -> dict[str, int]:
    """Count the labelled sentences that have one version, and the documents with only such."""
    sentences = [sentence for part in contents.view.parts for sentence in part.sentences]
    units = {sentence.group for sentence in sentences} - {"", *(item.unit for item in items)}
    return {"sentences": len(sentences) - len(items), "documents": len(units)}


def _trend(compared: Sequence[_Compared]) -> list[Period]:
    """Return periods of about equal size, by when a sentence got its second version."""
    by_event: dict[tuple[str, int], list[Item]] = defaultdict(list)  # so an import stays whole
    for sentence in compared:
        by_event[sentence.doubled_at] += sentence.item.pairs
    sizes = {when: sum(pair.size for pair in pairs) for when, pairs in by_event.items()}
    left = sum(sizes.values())
    least = max(_MENTIONS_IN_PERIOD, left / _PERIODS)
    runs: list[list[tuple[str, int]]] = [[]]
    size = 0
    for when in sorted(by_event):
        if size >= least and left >= least / 2:
            runs.append([])
            size = 0
        runs[-1].append(when)
        size, left = size + sizes[when], left - sizes[when]
    return [
        Period(
            **asdict(scores([pair for when in run for pair in by_event[when]])),
            start=run[0][0],
            end=run[-1][0],
        )
        for run in runs
        if run
    ]


def _setting_for(name: str) -> str:
    return f"annotator_names = {{{name or UNNAMED!r}: 'NAME'}}"


def _on_names(cases: Collection[Case], people: People) -> Iterator[str]:
    """Say which names the figures do not count as people, and which they take on trust."""
    left_out, trusted = Counter[str](), set[str]()
    for case in (case for case in cases if len(case.versions) > 1):
        kept = {version.annotator for version in case.independent.values()}
        for name in case.people.keys() - kept:
            person = case.people[name]
            other = name if person is None else case.independent[person].annotator
            doubtful = max(name, other, key=lambda name: (name != person, name))
            left_out.update([doubtful] * (people.as_stated(doubtful) == doubtful))
        if case.is_doubled and not all(map(is_impersonal, case.independent)):
            trusted.update(filter(people.is_vague, kept))
    for name, count in sorted(left_out.items()):
        yield (
            f"{quote(name or UNNAMED)} does not count as a further person in "
            f"{counted(count, 'sentence')}, where another version may be by the same person. If it "
            f"is someone else, say who in settings.py: {_setting_for(name)}"
        ) + (
            ". PAL names whichever version came second so, which need not always be one person's."
        ) * name.endswith(")")
    for name in sorted(trusted):
        yield (
            f"{quote(name or UNNAMED)} counts as a further person. If that is one of the others, "
            f"the figures are too high. Say who it is in settings.py: {_setting_for(name)}"
        )


def _caveats(
    compared: list[_Compared], prompts: dict[str, list[Item]], left_out: dict[str, int]
) -> Iterator[str]:
    size = counted(len(compared), "sentence")
    if compared and left_out["sentences"]:
        documents = counted(left_out["documents"], "document or group", "documents or groups")
        yield (
            f"Left out: {counted(left_out['sentences'], 'sentence')} that only one annotator has "
            f"read{f', with all of {documents}' * bool(left_out['documents'])}."
        )
    if count := sum(bool(sentence.prompted) for sentence in compared):
        advice = (
            "Report the unmarked figure" if prompts[PROMPTS[0]] else "Say so where you report it"
        )
        yield (
            f"In {count:,} of the {size}, an annotator began from a pre-annotation. That raises "
            f"agreement, above all where both did. {advice}."
        )
    if count := sum(sentence.is_from_elsewhere for sentence in compared):
        yield (
            f"For {count:,} of the {size}, PAL did not hand out every version, and counts those "
            "as unmarked. If they were pre-annotated, say so where you report agreement."
        )
    if count := sum(sentence.is_selected for sentence in compared):
        yield (
            f"PAL selected {count:,} of the {size}. Those are harder than average, so "
            "agreement on ordinary text is likely to be higher."
        )
    if not all(sentence.has_document for sentence in compared):
        yield _RESAMPLED_SINGLY
