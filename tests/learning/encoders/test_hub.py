"""What is downloaded, and when, against a stand-in for Hugging Face on this machine.

The client reads its settings once, so each command runs in a process of its own.
"""

import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.encoders import make_model, make_weights
from tests.helpers import ROOT, make_project

ENGLISH, OTHER = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((self.command, path))
        if hub.is_silent:
            hub.closing.wait()
            return
        name, _, file = path[1:].partition("/resolve/")
        commit = next((commit for commit in hub.commits if commit in path), hub.commits[-1])
        if name.startswith("api/models/"):
            body = self.listing(name.removeprefix("api/models/"), commit)
        else:
            stored = hub.root / commit / name / file.partition("/")[2]
            body = (
                stored.read_bytes() if stored.is_file() and stored.name not in hub.refused else None
            )
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body := body or b"")))
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{sha256(body).hexdigest()}"')
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def listing(self, asked, commit):
        name = "/".join(asked.split("/")[:2])
        if not (folder := self.server.root / commit / name).is_dir():
            return None
        files = list(folder.iterdir())
        if "/tree/" in asked:
            facts = ({"path": stored.name, "size": stored.stat().st_size} for stored in files)
            return json.dumps([{"type": "file", "oid": COMMIT, **fact} for fact in facts]).encode()
        siblings = [{"rfilename": stored.name} for stored in files]
        return json.dumps({"id": name, "sha": commit, "siblings": siblings}).encode()

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.root = folder, folder / "hub"
        self.requests, self.refused, self.is_silent = [], [], False
        self.commits = [COMMIT]  # the last is main
        self.closing = threading.Event()

    def offer(self, name, family="roberta", **changes):
        folder = make_model(self.root / self.commits[-1] / name, family, **changes)
        for unneeded in ("pytorch_model.bin", "tf_model.h5", "README.md", "vocab.json"):
            (folder / unneeded).write_text("unneeded")

    @property
    def fetched(self):
        return {Path(p).name for how, p in self.requests if how == "GET" and "/resolve/" in p}

    def run(self, *arguments, machine="first", before="", fails=False):
        """Run `pal`, or `hf`. Returns what it printed."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "TRANSFORMERS_"))}
        (here := self.folder / machine).mkdir(exist_ok=True)
        program, *rest = map(str, arguments)
        module = {"pal": "pal.cli", "hf": "huggingface_hub.cli.hf"}[program]
        code = f"{before}\nimport sys, {module} as program; sys.exit(program.main())"
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(here / "huggingface"),
            "HF_HUB_DISABLE_UPDATE_CHECK": "1",
            "NO_PROXY": "127.0.0.1",
            "PYTHONPATH": str(ROOT),
        }
        done = subprocess.run(
            [sys.executable, "-c", code, *rest],
            cwd=here,
            env=kept | variables,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert bool(done.returncode) == fails, done
        return done.stdout + done.stderr


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def commands_in(message):
    return [shlex.split(line) for line in message.splitlines() if line.startswith("  hf ")]


def test_init_downloads_when_asked_only_what_is_read_and_only_once(hub, tmp_path):
    hub.offer(OTHER, "xlm-roberta")
    hub.run("pal", "init", "plain", "--types=drug", "--language=sv")
    assert not hub.requests
    assert "is ready" in hub.run("pal", "init", "a", "--types=drug", "--language=sv", "--encoder")
    assert runpy.run_path(str(tmp_path / "first/a/settings.py"))["encoder"] == OTHER
    needed = {"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"}
    assert hub.fetched == needed
    assert all(OTHER in path for _, path in hub.requests)
    hub.requests.clear()
    root = make_project(tmp_path / "b", settings=f"encoder = {OTHER!r}")
    hub.run("pal", "select", "--project", root)
    assert not hub.requests


def test_a_saved_model_downloads_nothing_and_both_of_its_remedies_work(hub, tmp_path):
    hub.offer(ENGLISH)
    root = make_project(tmp_path / "study", settings=f"encoder = {ENGLISH!r}")
    hub.run("pal", "tag", "--project", root, "--save-model")
    (tmp_path / "note.txt").write_text("She took aspirin for the fever.")
    model, out = root / "saved_model/model.npz", tmp_path / "tagged.jsonl"
    tag = ("pal", "tag", "--model", model, "--text", tmp_path / "note.txt", "--output", out)

    def tagged(machine):
        out.unlink(missing_ok=True)
        hub.run(*tag, machine=machine)
        return out.read_text()

    hub.requests.clear()
    expected = tagged("first")
    out.unlink()
    download, carry = commands_in(hub.run(*tag, machine="online", fails=True))
    assert not hub.requests
    hub.run(*download, machine="online")
    hub.run(*carry, machine="first")
    shutil.copytree(tmp_path / "first/FacebookAI", tmp_path / "offline/FacebookAI")
    hub.requests.clear()
    assert tagged("online") == tagged("offline") == expected
    assert not hub.requests


def test_a_saved_model_keeps_to_its_revision_and_the_remedies_fetch_that_one(hub, tmp_path):
    hub.offer(ENGLISH)
    root = make_project(tmp_path / "study", settings=f"encoder = {ENGLISH!r}")
    hub.run("pal", "tag", "--project", root, "--save-model")
    (note := tmp_path / "note.txt").write_text("She took amozole for back pain.")
    model, out = root / "saved_model/model.npz", tmp_path / "tagged.jsonl"
    tag = ("pal", "tag", "--model", model, "--text", note, "--output", out, "--overwrite")

    def tagged(machine):
        hub.run(*tag, machine=machine)
        return out.read_text()

    expected = tagged("first")
    assert "confidence" in expected
    hub.commits.append("2" * 40)
    hub.offer(ENGLISH, weights=make_weights("roberta", seed=1))
    for machine in ("first", "second"):
        hub.run("hf", "download", ENGLISH, machine=machine)
    assert tagged("first") == expected
    refusal = hub.run(*tag, machine="second", fails=True)
    assert "its model.safetensors differs" in refusal
    download, carry = commands_in(refusal)
    hub.run(*download, machine="second")
    hub.run(*carry, machine="third")
    assert tagged("second") == tagged("third") == expected

    # A model that is trained on the carried folder knows the revision too.
    hub.run("pal", "tag", "--project", root, "--save-model", "--overwrite", machine="third")
    (fetch,) = commands_in(hub.run(*tag, machine="fourth", fails=True))
    assert fetch == carry


def test_a_download_that_broke_off_is_taken_up_again(hub):
    hub.offer(ENGLISH)
    hub.refused = ["model.safetensors"]
    hub.run("pal", "init", "a", "--types=drug", "--encoder", fails=True)
    hub.refused = []
    hub.run("pal", "init", "a", "--types=drug", "--encoder")
    assert "model.safetensors" in hub.fetched


def test_the_weights_of_a_model_that_cannot_run_are_not_downloaded(hub):
    hub.offer("some/electra", model_type="electra")
    no_torch = "import sys; sys.modules['torch'] = None"
    init = ("pal", "init", "a", "--types=drug", "--encoder")
    assert "needs torch" in hub.run(*init, "some/electra", before=no_torch, fails=True)
    assert "model.safetensors" not in hub.fetched
    assert "no such model" in hub.run(*init, "some/typo", fails=True)


def test_a_hub_that_does_not_answer_is_asked_once_and_the_message_says_what_to_do(hub, tmp_path):
    hub.is_silent = True
    impatient = "from pal.learning.encoders import hub; hub.SECONDS_TO_ANSWER = 0.3"
    message = hub.run("pal", "init", "a", "--types=drug", "--encoder", before=impatient, fails=True)
    assert len(hub.requests) == 1
    assert [command[-2:] for command in commands_in(message)] == [["--local-dir", ENGLISH]]
    assert not (tmp_path / "first/a").exists()
