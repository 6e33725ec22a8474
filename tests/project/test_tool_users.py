"""A tool's user counts once, however their work has come in."""

import json
import zipfile

import pytest

from pal.project.access import snapshot
from pal.project.folders import locate
from tests.project.test_versions import label_studio
from tests.study import Study

TEXT = "She took zinc oxide."
EXTENTS = {1: (9, 13), 2: (9, 19)}


def from_label_studio(stem, users):
    return label_studio(stem.with_suffix(".json"), (TEXT, {n: EXTENTS[n] for n in users}))


def from_doccano(stem, users):
    with zipfile.ZipFile(path := stem.with_suffix(".zip"), "w") as archive:
        for user in users:
            row = {"id": 1, "text": TEXT, "label": [[*EXTENTS[user], "drug"]], "Comments": []}
            archive.writestr(f"user {user}.jsonl", json.dumps(row))
    return path


def authors(study):
    ledger = snapshot(locate(str(study.root))).ledger
    (id_,) = ledger.labelled
    return sorted(j.annotator for j in (*ledger.labels(id_), *ledger.opinions.on(id_)))


def bring(study, command, path, *flags):
    return study(command, *["--annotated"] * (command == "import"), path, *flags)


@pytest.mark.parametrize(
    ("export", "second"),
    [(from_label_studio, "import"), (from_label_studio, "add"), (from_doccano, "import")],
)
@pytest.mark.parametrize("users", [(1, 2), (2, 1)])
@pytest.mark.parametrize("first", ["init", "add", "import", "add ann", "import ann"])
def test_a_second_user_makes_two_versions(pal, tmp_path, export, first, second, users):
    command, *name = first.split()
    path = export(tmp_path / "monday", [1])
    flags = ["--ignore-labels"] * (command != "init")
    study = Study.of(pal, tmp_path, path, *flags, types="drug")
    if command != "init":
        bring(study, command, path, *["--annotator"] * len(name), *name)
    bring(study, second, export(tmp_path / "friday", users))
    assert authors(study) == [*(name or ["user 1"]), "user 2"]
    study("agreement", "--accept-majority")
    assert study.json("status")["disputed"] == 1


def test_the_version_that_resolve_has_taken_keeps_its_user(pal, tmp_path):
    path = from_label_studio(tmp_path / "all", [1, 2])
    study = Study.of(pal, tmp_path, path, "--resolve", types="drug")
    bring(study, "import", path)
    assert authors(study) == ["user 1", "user 2"]


def test_two_people_may_each_be_the_first_user_of_their_copy(pal, tmp_path):
    study = Study.of(pal, tmp_path, from_label_studio(tmp_path / "ann", [1]), types="drug")
    bring(study, "import", from_label_studio(tmp_path / "bob", [1]), "--annotator", "bob")
    assert authors(study) == ["bob", "user 1"]
    bring(study, "import", from_label_studio(tmp_path / "ann", [1, 2]))
    assert authors(study) == ["bob", "user 1", "user 2"]


@pytest.mark.parametrize("export", [from_label_studio, from_doccano])
@pytest.mark.parametrize(("end", "unnamed"), [(13, []), (19, []), (20, [""])])
def test_unnamed_labels_are_the_users_who_has_just_those(pal, tmp_path, export, end, unnamed):
    row = {"id": 1, "text": TEXT, "label": [[9, end, "drug"]]}
    (path := tmp_path / "first.jsonl").write_text(json.dumps(row))
    study = Study.of(pal, tmp_path, path, types="drug")
    said = bring(study, "import", export(tmp_path / "all", [1, 2]))
    assert ("came with no name" in said) == (not unnamed)
    assert authors(study) == [*unnamed, "user 1", "user 2"]
    assert "not already" in study(
        "import", "--annotated", export(tmp_path / "all", [1, 2]), fails=True
    )
    study("undo")
    assert authors(study) == [""]
