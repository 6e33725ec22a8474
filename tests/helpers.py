"""Small builders, and readers of a project's files that owe nothing to the code under test."""

import csv
import io
import json
import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from hypothesis import strategies as st

from pal.text.sentences import Sentence, Span
from pal.text.tags import TagStyle

ROOT = Path(__file__).parent.parent
STYLE = TagStyle()
TYPES = ("drug", "disorder")
LABELS = 'minority_classes = ["B-drug", "I-drug", "B-disorder", "I-disorder"]\n'


def sentence(text):
    """From text such as 'Took [drug aspirin] today'."""
    tokens, spans = [], []
    for match in re.finditer(r"\[(\S+) ([^\]]+)\]|\S+", text):
        words = match[2].split() if match[1] else [match[0]]
        if match[1]:
            spans.append(Span(len(tokens), len(tokens) + len(words), match[1]))
        tokens += words
    return Sentence(tuple(tokens), tuple(spans))


def clinic(count, seed=0):
    """Distinct made-up sentences about drugs and disorders, with their labels."""
    rng = random.Random(seed)
    stems = ["amo", "bri", "cle", "dor", "eta", "flu", "gan", "hal", "ibu", "keto", "lora", "meto"]
    frames = [
        "The patient took {drug} for {disorder} on day {n} .",
        "After {n} days of {drug} the {disorder} eased .",
        "No sign of {disorder} was seen at visit {n} .",
        "She was sent home from ward {n} in the morning .",
        "We stopped {drug} and started {other} in week {n} .",
    ]
    found = {}
    while len(found) < count:
        drug, other = (rng.choice(stems) + rng.choice(["cillin", "zole", "pril"]) for _ in "ab")
        disorder = rng.choice(["back pain", "chest pain", "fever", rng.choice(stems) + "itis"])
        text = rng.choice(frames).format(
            drug=f"[drug {drug}]",
            other=f"[drug {other}]",
            disorder=f"[disorder {disorder}]",
            n=rng.randrange(2, 400),
        )
        found[text] = sentence(text)
    return list(found.values())


def make_project(root, labelled=None, pool=None, settings=""):
    data = clinic(60)
    labelled = data[:25] if labelled is None else labelled
    pool = [s.tokens for s in data[25:]] if pool is None else pool
    for folder in ("labelled", "unlabelled"):
        (root / folder).mkdir(parents=True)
    (root / "settings.py").write_text(LABELS + settings, encoding="utf-8")
    (root / "labelled/seed.csv").write_bytes(as_columns(labelled).encode())
    (root / "unlabelled/unlabelled.csv").write_bytes(
        "".join("\n".join(tokens) + "\n\n" for tokens in pool).encode()
    )
    return root


def as_columns(sentences):
    lines = []
    for labelled in sentences:
        tags = ["O"] * len(labelled.tokens)
        for start, end, type_ in labelled.spans:
            tags[start:end] = [f"B-{type_}"] + [f"I-{type_}"] * (end - start - 1)
        lines += [f"{token}\t{tag}\n" for token, tag in zip(labelled.tokens, tags, strict=True)] + [
            "\n"
        ]
    return "".join(lines)


def _blocks(path):
    text = path.read_bytes().decode("utf-8-sig").replace("\r\n", "\n")
    blocks = (block.split("\n") for block in text.split("\n\n"))
    blocks = ([line for line in block if line and "-DOCSTART-" not in line] for block in blocks)
    return list(filter(None, blocks))


def read(path):
    """A column file in IOB2, with the token first and the tag last."""
    found = []
    for block in _blocks(path):
        rows, spans = [line.split("\t" if "\t" in line else " ") for line in block], []
        for number, tag in enumerate(row[-1] for row in rows):
            if tag.startswith("I-"):
                spans[-1] = spans[-1]._replace(end=number + 1)
            elif tag != "O":
                spans.append(Span(number, number + 1, tag[2:]))
        found.append(Sentence(tuple(row[0] for row in rows), tuple(spans)))
    return found


def read_folder(root, folder="labelled"):
    return [labelled for path in sorted(root.glob(f"{folder}/*.csv")) for labelled in read(path)]


def pool_of(root, name="unlabelled"):
    path = root / f"unlabelled/{name}.csv"
    blocks = _blocks(path) if path.exists() else []
    return [tuple(line.split("\t")[0] for line in block) for block in blocks]


def latest(root, suffix=".ann"):
    return max((root / "tolabel").glob(f"brat_tolabel_*{suffix}"))


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.removeprefix("\ufeff"), newline="")))


def json_lines(*paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def page_log(root):
    return json_lines(*sorted(root.glob("annotation_log/*.jsonl")))


def snapshot(root):
    """The content of each file, less those that only ever grow: the ledger and what undo keeps."""
    paths = (path for path in root.rglob("*") if path.is_file())
    names = {path.relative_to(root).as_posix(): path for path in paths}
    kept = (".pal/", ".git/", "ledger/", "undone/")
    return {name: path.read_bytes() for name, path in names.items() if not name.startswith(kept)}


def waiting(root):
    """The sentences that batches have taken from the pool, and that have not come back."""
    events = json_lines(*sorted(root.glob("ledger/*.json")))
    undone = {event["target"] for event in events if event["event"] == "undone"}
    events = [event for event in events if event["key"] not in undone]
    imported = {part["batch"] for event in events for part in event.get("parts", ())}
    answers = {answer["id"]: answer for answer in page_log(root)}.values()
    answered = {
        (a["batch"], *a["tokens"]) for a in answers if a["status"] in ("labelled", "skipped")
    }
    return [
        tuple(offer["tokens"])
        for event in events
        if event.get("purpose", "review") != "review" and not event.get("done")
        for offer in event["offers"]
        if event["stamp"] not in imported and (event["stamp"], *offer["tokens"]) not in answered
    ]


def everywhere(root):
    """How often each sentence occurs in pool, open batches and labelled data together."""
    labelled = read_folder(root) + read_folder(root, "separate_evaluation_data")
    unlabelled = pool_of(root) + pool_of(root, "unlabelled_skipped") + waiting(root)
    return Counter(unlabelled) + Counter(example.tokens for example in labelled)


awkward = ['"', "#", "NA", "1,5", "o_O", "O", "B-drug", "😀", "New York", "a\u2028b", "word", "0"]
characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0\t\n\r \ufeff")
tokens = st.one_of(st.sampled_from(awkward), st.text(characters, min_size=1, max_size=5))


@st.composite
def sentences(draw, tokens=tokens, types=("drug", "body-part", "läkemedel")):
    words = tuple(draw(st.lists(tokens, min_size=1, max_size=7)))
    cuts = sorted(draw(st.sets(st.integers(0, len(words)), max_size=6)))
    runs = pairwise(cuts)
    spans = [Span(a, b, t) for a, b in runs if (t := draw(st.sampled_from([None, *types])))]
    return Sentence(words, tuple(spans))


def prose(labelled):
    """A sentence as it stands in a note."""
    return " ".join(labelled.tokens).replace(" .", ".")


def write_notes(folder, notes):
    """A text file for each list of sentences, by name."""
    folder.mkdir(exist_ok=True)
    for name, note in notes.items():
        (folder / f"{name}.txt").write_bytes(" ".join(map(prose, note)).encode())
    return folder


def marks_of(note):
    """The start, end and type of each chunk in the text that `write_notes` writes."""
    found, at = [], 0
    for labelled in note:
        for start, end, type_ in labelled.spans:
            first = at + sum(len(token) + 1 for token in labelled.tokens[:start])
            found.append([first, first + len(" ".join(labelled.tokens[start:end])), type_])
        at += len(prose(labelled)) + 1
    return found


def annotate_notes(folder, notes):
    """As `write_notes`, with an .ann file beside each."""
    write_notes(folder, notes)
    for name, note in notes.items():
        text = " ".join(map(prose, note))
        marks = enumerate(marks_of(note), 1)
        lines = (f"T{n}\t{type_} {a} {b}\t{text[a:b]}\n" for n, (a, b, type_) in marks)
        (folder / f"{name}.ann").write_bytes("".join(lines).encode())
    return folder


def add_settings(root, text):
    with (root / "settings.py").open("a") as settings:
        settings.write(text + "\n")
