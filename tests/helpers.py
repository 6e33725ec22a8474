"""Small builders shared by the tests."""

import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from hypothesis import strategies as st

from pal.formats.columns.labelled import read_columns, write_columns
from pal.formats.columns.pool import read_pool, write_pool
from pal.project.batches import read_batches
from pal.project.folders import locate
from pal.project.history import read_history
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
    (root / "labelled/seed.csv").write_bytes(write_columns(labelled, STYLE).encode())
    (root / "unlabelled/unlabelled.csv").write_bytes(write_pool(pool))
    return root


def read(path):
    return read_columns(path, STYLE).sentences


def pool_of(root):
    return list(read_pool(root / "unlabelled/unlabelled.csv").corpus)


def latest(root, suffix=".ann"):
    return max((root / "tolabel").glob(f"brat_tolabel_*{suffix}"))


def snapshot(root):
    """The content of each file that a user sees."""
    paths = (path for path in root.rglob("*") if path.is_file())
    names = {path.relative_to(root).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in names.items() if not name.startswith(".pal")}


def everywhere(root):
    """How often each sentence occurs in pool, open batches and labelled data together."""
    project = locate(str(root))
    batches = [batch for batch in read_batches(project, read_history(project)) if batch.is_open]
    batches = [batch for batch in batches if batch.purpose != "review"]
    skipped = read_pool(project.skipped_path).corpus if project.skipped_path.exists() else ()
    files = [*project.labelled_dir.glob("*.csv"), *project.evaluation_dir.glob("*.csv")]
    held = [s for path in files for s in read(path)] + [s for b in batches for s in b.remaining]
    return Counter([*pool_of(root), *skipped]) + Counter(s.tokens for s in held)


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
