"""Simulated teams: twenty at one server that is killed, and three who err in different ways."""

import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from statistics import mean
from threading import Event

import msgspec
import numpy as np
from tabs import Tab, serving

from common import (
    Data,
    arguments,
    in_parallel,
    load,
    print_heading,
    print_row,
    write_project,
)
from pal.actions.agreement import agreement
from pal.actions.select import run_round
from pal.evaluation.curves import score_model
from pal.evaluation.effort import editing
from pal.formats.columns.labelled import read_columns
from pal.formats.columns.pool import write_pool
from pal.project.access import snapshot
from pal.project.events import Answer, Ref
from pal.project.folders import locate
from pal.text.scores import score
from pal.text.sentences import Sentence, Span, count_chunks
from pal.text.tags import TagStyle
from pal.web.desk import Desk
from pal.web.requests import read_request
from pal.web.serving import open_desk
from pal.workflow.page.people import Person
from speed import add_invented

PEOPLE, OVERLAP = 20, 0.2
RUNS, RUN_SECONDS = 3, 40  # of the server, which is killed after each but the last
PAUSE = 0.5, 1.5  # seconds between one annotator's answers

SENTENCES, SHARES = 600, (0, 0.1, 0.2, 0.5, 1)
SLIPS = 0.3  # of the chunks that each annotator meets


def annotate(address: str, stop: Event) -> tuple[dict, list[float]]:
    """The answers that the server has acknowledged, by step, and the delays while it was up."""
    tab, rng, acknowledged, delays = Tab(address), random.Random(), {}, []
    tab.send()
    while not stop.wait(rng.uniform(*PAUSE)):
        if not tab.task:
            tab.send()
            continue
        line = tab.line
        marks = [*tab.task["alternatives"], [[0, len(line["tokens"][0]), "Disease"]]][0]
        delay = tab.answer(marks)
        acknowledged[tab.step] = line["id"], tuple(Span(*mark) for mark in marks)
        delays += [delay] * (tab.tries == 1)
    tab.send("leave")
    return acknowledged, delays


def load_test(corpora: Path) -> None:
    data, names, stop = load(corpora, "bc5cdr"), [f"annotator {n}" for n in range(PEOPLE)], Event()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(PEOPLE) as threads:
        write_project(root := Path(folder), data, data.sample(500, seed=1), f"overlap = {OVERLAP}")
        add_invented(root, data, 20_000)
        running, models = [], set()
        for run in range(RUNS):
            with serving(folder, "--link", *names) as (server, (lead_link, *links)):
                running = running or [threads.submit(annotate, link, stop) for link in links]
                watcher, end = Tab(lead_link), time.monotonic() + RUN_SECONDS
                while time.monotonic() < end:
                    models.add(watcher.send("status")["trained_on"])
                    time.sleep(0.5)
                if run < RUNS - 1:
                    server.kill()
                else:
                    stop.set()
                    results = [future.result() for future in running]
        contents = snapshot(locate(folder))
        filed = sum(len(read_columns(p, TagStyle()).sentences) for p in root.glob("labelled/page*"))
    steps = Counter(answer.step for answer in contents.ledger.in_force(Answer))
    cases = [
        contents.view.case(label)
        for label in contents.labelled.judgements
        if label.source == "page"
    ]
    kept = {(case.judgement.id, v.annotator): v.marks for case in cases for v in case.versions}
    given = [
        (name, *answer)
        for name, (all_, _) in zip(names, results, strict=True)
        for answer in all_.values()
    ]
    lost = sum(kept.get((id_, name)) != marks for name, id_, marks in given)
    doubled = steps.total() - len(steps) + len(kept) + lost - len(given) + filed - len(cases)
    share = 100 * mean(len(case.versions) > 1 for case in cases)
    delays = np.percentile([delay for _, waits in results for delay in waits], [50, 95]).tolist()
    times = "Median, ms", "95th percentile, ms"
    print_heading(
        "Answers", "Models", "Lost", "Doubled", f"Overlap, % (set to {OVERLAP:.0%})", *times
    )
    print_row(f"{len(given):,}", len(models - {0}), lost, doubled, share, *delays)


Slip = Callable[[Span, Sentence, list[str]], Span | None]


def overlooks(span: Span, sentence: Sentence, types: list[str]) -> None:
    return None


def shifts_an_edge(span: Span, sentence: Sentence, types: list[str]) -> Span:
    if span.end - span.start > 1:
        return span._replace(start=span.start + 1)
    wider = span._replace(start=max(span.start - 1, 0))
    return wider if sum(map(wider.overlaps, sentence.spans)) == 1 else span


def mistypes(span: Span, sentence: Sentence, types: list[str]) -> Span:
    return span._replace(type=types[types.index(span.type) - 1])


ANNOTATORS: list[Slip] = [overlooks, shifts_an_edge, mistypes]


def as_marked(gold: Sentence, slip: Slip, types: list[str], seed: int) -> Sentence:
    """People are consistent: whether one errs depends on the phrase, and not on the occasion."""

    def errs(span: Span) -> bool:
        return random.Random(f"{seed} {slip.__name__} {gold.phrase(span).lower()}").random() < SLIPS

    return gold.with_spans(
        filter(None, (slip(s, gold, types) if errs(s) else s for s in gold.spans))
    )


class DirectTab(Tab):
    """It asks the desk itself, with no HTTP between."""

    def __init__(self, desk: Desk, person: Person, mode: str) -> None:
        self.desk, self.person, self.mode, self.task = desk, person, mode, None
        self.layers = desk.book.lines.schema.layers

    def post(self, body: str) -> dict:
        reply = self.desk.handle(read_request(body.encode()), self.person)
        return json.loads(msgspec.json.encode(reply))

    @property
    def ref(self) -> Ref:
        return Ref("", tuple(self.line["tokens"]))


def adjudicate(tab: DirectTab, gold: dict, trained: Callable[[Sentence], Sentence]) -> Counter:
    """By someone who knows the labels. Counts key presses, beside those for a fresh start."""
    keys = Counter()
    while tab.send()["task"]:
        ref, right = tab.ref, gold[tab.ref.tokens]
        shown = [
            ref.as_spans(map(Span._make, alternative)) for alternative in tab.task["alternatives"]
        ]
        keys["adjudicating"] += 1
        if right.spans not in shown:
            shared = right.with_spans(ref.as_spans(map(Span._make, tab.task["suggested"])))
            cursor = ref.offsets().index(tab.task["disputed"][0][0])
            keys["adjudicating"] += editing(shared, right, cursor)[0]
        keys["unmarked"] += editing(Sentence(right.tokens), right)[0]
        keys["pre-annotated"] += editing(trained(right), right)[0]
        keys["disputes"] += 1
        tab.answer(ref.as_marks(right.spans))
    return keys


def study(corpora: Path, name: str, share: float, seed: int) -> list[float]:
    data: Data = load(corpora, name)
    distinct = list(
        {sentence.tokens: sentence for sentence in data.sample(len(data.train), seed)}.values()
    )
    gold, types = (
        {sentence.tokens: sentence for sentence in distinct[:SENTENCES]},
        sorted(count_chunks(data.train)),
    )
    trainer = data.trainer()
    other = trainer.train(distinct[SENTENCES : SENTENCES + SENTENCES // 2])

    def f1() -> float:
        return score_model(trainer.train(snapshot(project).for_training()), data.test).f1

    with tempfile.TemporaryDirectory() as folder:
        settings = f"overlap = {share}\nnr_of_samples = {SENTENCES}"
        write_project(Path(folder), data, [], settings).write_bytes(write_pool(gold))
        run_round(project := locate(folder))
        desk = open_desk(project, "")
        tabs = {slip: DirectTab(desk, Person(slip.__name__, True), "plain") for slip in ANNOTATORS}
        idle = 0
        for slip, tab in cycle(tabs.items()):
            if (idle := 0 if tab.send()["task"] else idle + 1) == len(tabs):
                break
            if tab.task:
                marked = as_marked(gold[tab.ref.tokens], slip, types, seed)
                tab.answer(tab.ref.as_marks(marked.spans))
        unsettled, judge = f1(), DirectTab(desk, Person("adjudicator"), "adjudicate")
        keys = adjudicate(judge, gold, lambda sentence: other.tag([sentence.tokens])[0])
        contents = snapshot(project)
        labelled = contents.labelled.sentences
        quality = score([gold[sentence.tokens] for sentence in labelled], labelled).f1
        figures = agreement(contents).f1 or np.nan, quality, unsettled, f1()
    counts = (keys[kind] for kind in ("disputes", "adjudicating", "unmarked", "pre-annotated"))
    return [*(100 * figure for figure in figures), *counts]


def quality(corpora: Path, seeds: int) -> None:
    scores = "Agreement", "F1 of the labels", "Model, unsettled", "Model, settled"
    presses = "Keys to adjudicate", "Afresh, unmarked", "Afresh, pre-annotated"
    print_heading("Corpus", "Overlap", *scores, "Disputes", *presses)
    for name in ("bc5cdr", "swedish-news"):
        load(corpora, name).trainer()  # learns the vectors once
        for share in SHARES:
            runs = in_parallel(study, [(corpora, name, share, n + 1) for n in range(seeds)])
            means = np.mean(runs, axis=0).tolist()
            figures = ("-" if np.isnan(figure) else figure for figure in means[:4])
            print_row(name, f"{share:.0%}", *figures, *(f"{figure:,.0f}" for figure in means[4:]))


def main() -> None:
    options = arguments(__doc__, ["load", "quality"]).parse_args()
    if "load" in options.parts:
        load_test(options.corpora)
    if "quality" in options.parts:
        quality(options.corpora, options.seeds)


if __name__ == "__main__":
    main()
