"""The page with layers: key presses, the size of a long document's reply, and how fast it answers.

The folder is that of learning_layers.py. Key presses are counted by key_presses.mjs, with Node.js.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import msgspec
import numpy as np
from layered_corpora import only, read, write
from learning_layers import SIZE, TRIALS, Study, write_names
from tabs import Tab, serving

from common import arguments, measure, print_heading, print_row
from pal.annotation.records import Annotation, Link
from pal.annotation.restricting import restricted
from pal.learning.layers.examples import Example
from pal.project import ids
from pal.project.folders import locate
from pal.text.placed import phrase_at
from pal.text.sentences import Sentence
from pal.web import requests
from pal.web.desk import Desk
from pal.web.doubts import tag_with_doubts
from pal.web.server import offered
from pal.web.serving import open_desk
from pal.web.views import Viewer
from pal.workflow.page.lines import Line
from pal.workflow.page.marks import Mark, as_marks, named, written
from pal.workflow.training.layers import passages_of, train_describer

_SENTENCES = 500  # of each test file
_WHO = {"tab": "t", "annotator": "benchmark", "mode": "correct"}


def _desk(study: Study) -> Desk:
    desk = open_desk(locate(str(study.root)))
    desk.retrainer.worker.stop()
    while desk.codes.offer(requests.Codes(**_WHO, type="", phrase=""))["pending"]:
        time.sleep(0.1)
    return desk


class CodeCosts:
    """The keys that the dialog takes for a mention's codes, after the one that opens it."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.typed = cache(self._typed)

    def as_listed(self, mark: Mark) -> Mark:
        """The corpus may have a code under another of its ids."""
        if not (mark.more and mark.more.codes):
            return mark
        path = self.desk.book.lines.schema.vocabularies[0].path
        codes = dict.fromkeys(self.desk.codes.as_listed(path, code) for code in mark.more.codes)
        return mark._replace(more=msgspec.structs.replace(mark.more, codes=tuple(codes)))

    def _offered(self, **details: object) -> list[str]:
        return [c.id for c in self.desk.codes.offer(requests.Codes(**_WHO, **details))["codes"]]

    def _typed(self, type_: str, code: Link) -> int:
        """Its name is typed until it is on the list, or else its id. Arrows lead down to it."""
        known = self.desk.codes.offer(
            requests.Codes(**_WHO, type=type_, phrase=code.id, is_typed=True)
        )
        name, costs = next((c.name for c in known["codes"]), ""), [len(code.id) + 2]
        for length in range(2, min(len(name), costs[0])):
            found = self._offered(type=type_, phrase=name[:length], is_typed=True)
            costs += [length + min(found.index(code.id), 1) + 1] if code.id in found else []
        return min(costs)

    def of(self, line: Line, mark: Mark, guess: Annotation | None) -> int:
        desk, tokens = self.desk, line.ref.tokens
        desk.retrainer.supply = replace(desk.retrainer.supply, guesses={tokens: guess})
        desk.dealer.revealed[_WHO["annotator"], "correct"] = {tokens} if guess else set()
        phrase, codes = phrase_at(tokens, mark[:2]), mark.more.codes if mark.more else ()
        best = self._offered(type=mark.type, phrase=phrase, sentence=line.id, extent=mark[:2])
        picks = sum(1 if code.id in best else self.typed(mark.type, code) for code in codes)
        return max(picks, 1) + 2 * (len(codes) > 1)  # several take + and Enter


def _sentences(study: Study) -> dict:
    """Gold comes from the project as it is begun. Then its test file becomes unread text."""
    desk = _desk(study)
    labels = desk.book.contents.evaluation.judgements
    chosen = [labels[n] for n in np.sort(study.rng.permutation(len(labels))[:_SENTENCES])]
    gold = {label.id: desk.book.contents.view.annotation(label) for label in chosen}
    study("undo"), study("undo")
    study("add", study.folder / "test.jsonl", "--ignore-labels")
    study("add", study.scratch / "labelled.jsonl")
    desk = _desk(study)
    lines, contents, costs = desk.book.lines, desk.book.contents, CodeCosts(desk)
    unread = [line for line in map(lines.find, gold) if line and line.is_unread]
    describer, schema = train_describer(contents), lines.schema
    guesses = tag_with_doubts(describer, passages_of(contents, [line.ref for line in unread]))
    bare = [restricted(gold[line.id], lambda layer: layer == "nested") for line in unread]
    examples = [
        Example(
            Sentence(line.ref.tokens), said, ids.stem(line.id), lines.short_forms(ids.stem(line.id))
        )
        for line, said in zip(unread, bare, strict=True)
    ]
    completed, rows = describer.complete(examples, contents.project.settings.types), []
    for line, (guess, doubts), said, (asked, _) in zip(
        unread, guesses, bare, completed, strict=True
    ):
        marks = list(map(costs.as_listed, as_marks(named(gold[line.id], ""), schema)))
        code_costs = {
            " ".join(map(str, mark[:3])): [
                1 + costs.of(line, mark, None),
                1 + costs.of(line, mark, guess),
                (cost := costs.of(line, mark, asked)) + (cost > 1),
            ]
            for mark in marks
            if mark.type in schema.coded_types
        }
        desk.codes.remember(line.ref.tokens, gold[line.id].mentions)
        rows.append(
            {
                "line": Viewer(desk.book, "").line(line),
                "gold": written(marks),
                "guess": written(lines.suggested(line.ref, guess)),
                "doubts": doubts,
                "unchecked": written(as_marks(said, schema)),
                "codeCosts": code_costs,
            }
        )
    return {"project": offered(desk), "sentences": rows}


def keys(corpora: Path, names: Sequence[str]) -> None:
    print_heading(
        "Corpus", "Sentences", "From nothing", "Correcting", "Share", "Questions", "For each"
    )
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            study = Study(corpora / name, Path(scratch), 1, None)
            table = study.folder / "medic.tsv"
            flags = ["--vocabulary", f"Disease={table}"] if table.exists() else []
            study.begin(only(study.train, study.lines[:SIZE]), *flags)
            script, data = Path(__file__).with_name("key_presses.mjs"), _sentences(study)
        reply = subprocess.check_output(["node", script], input=msgspec.json.encode(data))
        n = json.loads(reply)
        print_row(
            name,
            f"{n['sentences']} of {n['sentences'] + n['unreached']}",
            *(n[mode] / n["sentences"] for mode in ("plain", "correct")),
            f"{n['correct'] / n['plain']:.2f}",
            n["questions"],
            f"{n['answers'] / n['questions']:.2f}" if n["questions"] else "",
        )


def _timed(tab: Tab, action: str, **details: object) -> float:
    start = time.perf_counter()
    tab.send(action, **details)
    return 1000 * (time.perf_counter() - start)


def _print_times(work: str, times: Sequence[float]) -> None:
    print_row(work, *np.percentile(times, [50, 95]).tolist())


def waits(corpora: Path, scratch: Path, names: int) -> None:
    """All through a real server, while it retrains."""
    write_names(corpora / "ncbi-codes/medic.tsv", table := scratch / "names.tsv", names)
    documents, root = read(corpora / "ncbi-codes/train.jsonl"), scratch / "coded"
    texts = cycle(f"{n} {document['text']}" for n in range(99) for document in documents[100:])
    (novel := scratch / "novel.txt").write_text("\n\n".join(islice(texts, 4_000))[:5_000_000])
    labelled = write(scratch / "few.jsonl", documents[:100])
    flags = "--vocabulary", f"Disease={table}", "--attribute", "negated:Disease", "--nested"
    measure("-m", "pal", "init", root, "--text", labelled, *flags)
    measure("-m", "pal", "add", "--project", root, novel)
    print_heading("Request", "Median, ms", "95%, ms")
    with serving(root) as (_, (address,)):
        tab, mention = Tab(address, "correct"), {"type": "Disease", "is_typed": True}
        while tab.send("codes", phrase="", **mention)["pending"] or not tab.view["trained_on"]:
            time.sleep(0.5)
        phrases = sorted({d["text"][a:b] for d in documents for a, b, _ in d["label"]})[::40]
        typed = (phrase[:length] for phrase in phrases for length in range(1, len(phrase) + 1))
        times = [_timed(tab, "codes", phrase=text, **mention) for text in typed]
        _print_times(f"A code search in {names:,} names, letter by letter", times)
        tab.send("look")
        _print_times("An answer with layers", [tab.answer() for _ in range(100)])
        key = tab.send("documents", name="novel")["documents"][0]["key"]
        places = range(0, 4_000_000, 400_000)
        _print_times("A part of 5 MB", [_timed(tab, "document", key=key, around=n) for n in places])
        print(f"\nThat reply has {len(msgspec.json.encode(tab.view)) / 1e6:.2f} MB.")


def main() -> None:
    parser = arguments(__doc__, [*TRIALS, "waits"])
    parser.add_argument("--names", type=int, default=1_000_000)
    options = parser.parse_args()
    corpora = options.corpora.resolve()
    if names := [name for name in TRIALS if name in options.parts]:
        keys(corpora, names)
    if "waits" in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            waits(corpora, Path(scratch), options.names)


if __name__ == "__main__":
    main()
