"""A project as a user meets it: commands, plain files and git. And text to fill it with."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from hypothesis import currently_in_test_context, note

from pal.cli import main
from pal.project.folders import locate
from pal.project.ledger import Ledger, event_bytes, parse_events
from tests.helpers import as_columns, json_lines, pool_of, read
from tests.project.model import Model, Place
from tests.project.notices import Notices

FOLDERS = {False: "labelled", True: "separate_evaluation_data"}  # by whether it is the test set's


def log(text):
    """Hypothesis shows it with a failing example."""
    if currently_in_test_context():
        note(text)


class Clone:
    def __init__(self, root, model=None):
        self.root = root
        self.model = model or Model()
        self.unseen = set()  # what a hand or a merge has changed since the last command
        self.notices = Notices()

    @contextmanager
    def copied(self):
        """Yield a copy in an otherwise empty folder. What it notices stays unseen in this one."""
        with TemporaryDirectory() as folder:
            root = Path(folder, "copy")
            shutil.copytree(self.root, root, ignore=shutil.ignore_patterns(".git"))
            yield Clone(root, self.model)

    def run(self, *arguments):
        """The exit status and all that it prints."""
        with redirect_stdout(said := StringIO()), redirect_stderr(said):
            status = main([*map(str, arguments), f"--project={self.root}"])
        return status, said.getvalue()

    def pal(self, *arguments, unless=()):
        """Whether it succeeded. It may refuse only with one of these reasons."""
        status, said = self.run(*arguments)
        log(f"  {self.root.name}$ pal {' '.join(map(str, arguments))}  {said * status}")
        assert not status or any(reason in said for reason in unless), said
        self.notices.hear(said, has_looked=not status)
        if not status:
            self.unseen.clear()
        return not status

    def git(self, *arguments, check=True):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        plain = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *who, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=plain, capture_output=True, text=True)
        assert not (check and done.returncode), done
        return done.stdout

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Work")

    def files(self):
        paths = (path for path in self.root.rglob("*") if ".git" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def labelled_files(self, is_test):
        return {path: read(path) for path in sorted(self.root.glob(f"{FOLDERS[is_test]}/*.csv"))}

    def write_labelled(self, path, sentences):
        path.write_bytes(as_columns(sentences).encode())

    def pool(self, name="unlabelled"):
        return pool_of(self.root, name)

    def write_pool(self, sentences, name="unlabelled"):
        text = "".join("\n".join(tokens) + "\n\n" for tokens in sentences)
        (self.root / f"unlabelled/{name}.csv").write_bytes(text.encode())

    # PAL is free to choose among copies of a sentence, so the model is told which it took.

    def latest_round(self):
        return json.loads(max(self.root.glob("ledger/*_sent_*.json")).read_bytes())

    def ledger(self):
        return Ledger(parse_events(event_bytes(locate(str(self.root)), {})))

    def page_log(self):
        return json_lines(*self.root.glob("annotation_log/*.jsonl"))

    def place_of(self, id_, tokens):
        """None if the model has no such sentence."""
        if "#" in id_:
            return Place(tuple(tokens), int(id_.partition("#")[2]))
        key, start = id_.partition("-")[0].split(":")
        documents = json_lines(*self.root.glob("documents/*.jsonl"))
        texts = {tuple(row["text"].split()) for row in documents if row["key"] == key}
        for place in self.model.sentences:
            is_there = len("".join(place.text[: place.start])) == int(start)
            if not place.is_bare and place.text in texts and is_there:
                return place
        return None


def new_sentence(rng):
    """Its words are in no other sentence."""
    words = ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(4)]
    return (words[0].title(), *words[1:], ".")
