"""What must come through a merge, however it is made and committed."""

import re
import shlex

import pytest

from tests.git import clone, commit, git, merge
from tests.helpers import (
    ROOT,
    add_settings,
    annotate_notes,
    as_columns,
    pool_of,
    prose,
    read_folder,
    write_notes,
)
from tests.study import DATA, GOLD, Study, notes
from tests.team import careful, forgetful, hand_in
from tests.tools import latest_batch

TYPED = ("Typed", "by", "hand", ".")
WITH_DRUGS = {"note": [sentence for sentence in DATA if sentence.tokens[2] == "took"][:4]}


@pytest.fixture
def clones(pal, tmp_path):
    first = Study.of(pal, tmp_path, notes(6))
    first.round()
    return first, clone(first, "second")


def follow_the_manual(study, other, committing=None):
    """Runs the recipe in docs/git.md. `committing` takes the place of its last git commands."""
    commit(study), commit(other)
    git(study.root, "remote", "add", "other", other.root)
    branch = git(study.root, "branch", "--show-current").strip()
    git(study.root, "config", f"branch.{branch}.remote", "other")
    git(study.root, "config", f"branch.{branch}.merge", f"refs/heads/{branch}")
    recipe = re.search(r"```sh\n(git pull.*?)```", (ROOT / "docs/git.md").read_text(), re.S)[1]
    before, _, after = recipe.partition("pal status\n")
    for line in before.splitlines():
        git(study.root, *shlex.split(line, comments=True)[1:], check=False)
    said = study("status")
    for line in committing or after.splitlines():
        git(study.root, *shlex.split(line, comments=True)[1:])
    return said


@pytest.mark.parametrize(
    "committing",
    [
        None,
        ["git commit --all -m merge"],
        ["git add unlabelled", "git commit -m merge"],
        ["git add ledger unlabelled", "git commit -m merge"],
        ["git add labelled unlabelled", "git commit -m merge"],
    ],
)
def test_no_way_of_committing_a_merge_loses_a_version(clones, committing):
    first, second = clones
    for study, name, label in ((first, "one", careful), (second, "two", forgetful)):
        study("select")
        hand_in(study, name, label)
    disputed = sum(
        careful(tokens) != forgetful(tokens) for tokens in latest_batch(first.root).texts
    )
    assert disputed
    type_into_pool(second)  # so that the pools conflict
    follow_the_manual(first, second, committing)
    third = clone(first, "third")
    for _ in range(2):
        facts = third.json("agreement")
        assert (facts["doubled"], facts["disputed"]) == (8, disputed)
        assert third.sizes() == {"labelled": 16, "pool": 9}
        exported = [third("export", "--overwrite", "--annotator", name) for name in ("one", "two")]
        assert exported[0].split(" checked")[0] == exported[1].split(" checked")[0]
        merge(third, first)  # and then the rest of the first clone's files come


def type_into_pool(study):
    with (study.root / "unlabelled/unlabelled.csv").open("a") as pool:
        pool.write("\n".join(TYPED) + "\n\n")


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
@pytest.mark.parametrize("typist", [0, 1])
def test_a_sentence_typed_into_the_pool_outlives_a_merge(clones, side, typist):
    type_into_pool(clones[typist])
    clones[1 - typist].round()
    merge(*clones, side)
    study, is_lost = clones[0], (side == "--ours") == bool(typist)
    assert ("Put back in the pool: 1 sentence" in study("status")) == is_lost
    assert pool_of(study.root).count(TYPED) == 1
    assert study.sizes() == {"labelled": 16, "pool": 9}
    merge(*clones[::-1])
    assert clones[1].sizes() == {"labelled": 16, "pool": 9}
    study.edit("unlabelled/unlabelled.csv", "\n".join(TYPED) + "\n\n", "")
    commit(study)
    assert study.sizes() == {"labelled": 16, "pool": 8}


def test_the_manuals_recipe_keeps_a_typed_sentence(clones):
    type_into_pool(clones[1])
    clones[0].round()
    assert "Typed by hand" in follow_the_manual(*clones)
    assert pool_of(clone(clones[0], "third").root).count(TYPED) == 1


@pytest.mark.parametrize(
    ("how", "side"), [(["--rebase"], "--ours"), (["--no-rebase", "--squash"], "--theirs")]
)
def test_other_kinds_of_pull_keep_a_typed_sentence(clones, how, side):
    first, second = clones
    type_into_pool(first)
    second.round()
    commit(first), commit(second)
    git(first.root, "pull", *how, second.root, check=False)
    git(first.root, "checkout", side, "unlabelled/unlabelled.csv")
    assert first.sizes() == {"labelled": 16, "pool": 9}


def get_ahead(study, steps=3):
    """Put its next event after the other clone's. In a tie, their random keys would decide."""
    for step in range(steps):
        study("add", write_notes(study.root.parent / f"more{step}", {f"m{step}": DATA[:1]}))


def types_in(study):
    return {span.type for sentence in read_folder(study.root) for span in sentence.spans}


@pytest.mark.parametrize("ahead", [0, 1], ids=["the rename is last", "the labels are last"])
def test_a_rename_reaches_what_another_clone_has_labelled(clones, tmp_path, ahead):
    first, second = clones
    get_ahead(clones[ahead], 6)
    hand_in(second, "two", careful, tool="label-studio")
    add_settings(second.root, "nr_of_samples = 30")
    second("select")
    hand_in(second, "two", careful)
    git(second.root, "checkout", "settings.py")
    first("types", "--rename", "drug", "medicine")
    merge(first, second)
    first("export", "--format", "redacted", "--types", "medicine", "--output", tmp_path / "out")
    texts = [path.read_text() for path in (tmp_path / "out").glob("*.txt")]
    assert len(texts) >= 6
    assert not re.search("cillin|zole|pril", " ".join(texts))
    assert types_in(first) == {"medicine", "disorder"}
    facts = first.json("agreement")
    assert (facts["doubled"], facts["types"]["medicine"]["f1"]) == (8, 1)
    assert "24 checked" in first("export", "--annotator", "two")
    assert "already" in first("types", "--merge", "drug", "medicine")
    first("undo", fails=True)


@pytest.mark.parametrize("ahead", [0, 1])
def test_a_swap_of_two_names_reaches_the_other_clones_labels_and_batch(clones, ahead):
    first, second = clones
    get_ahead(clones[ahead], 5)
    second.round()
    second("select")
    for old, new in (("drug", "spare"), ("disorder", "drug"), ("spare", "disorder")):
        first("types", "--rename", old, new)
    merge(first, second)
    other = {"drug": "disorder", "disorder": "drug"}
    assert first.sizes()["labelled"] == 16
    for sentence in read_folder(first.root):
        gold = GOLD[sentence.tokens].spans
        assert sentence.spans == tuple(span._replace(type=other[span.type]) for span in gold)
    assert "newer than" not in first("status")


def test_the_same_rename_in_two_clones_is_made_once(clones):
    for study in clones:
        study("types", "--rename", "drug", "medicine")
    merge(*clones)
    assert "newer than" not in clones[0]("status")
    assert types_in(clones[0]) == {"medicine", "disorder"}


@pytest.mark.parametrize("ahead", [0, 1])
def test_a_dropped_type_goes_from_the_other_clones_labels_and_says_so(clones, ahead):
    first, second = clones
    get_ahead(clones[ahead])
    second.round()
    first("types", "--drop", "drug")
    merge(first, second)
    assert "as pal types has changed the rest" in first("status")
    assert types_in(first) == {"disorder"}


@pytest.mark.parametrize("way", ["add", "import", "copy"])
def test_a_file_from_before_a_rename_gets_the_new_name(pal, tmp_path, way):
    study = Study.of(pal, tmp_path, WITH_DRUGS)
    study("types", "--rename", "drug", "medicine")
    folder = annotate_notes(tmp_path / "old", WITH_DRUGS)
    if way == "copy":
        (study.root / "labelled/old.csv").write_text(as_columns(WITH_DRUGS["note"]))
    else:
        said = study(way, *["--annotated"] * (way == "import"), folder)
        assert "not learnt" not in said
    study("export", "--format", "redacted", "--types", "medicine", "--output", tmp_path / "out")
    (text,) = (path.read_text() for path in (tmp_path / "out").glob("*.txt"))
    assert text.count("[medicine]") == 4


def test_a_name_that_is_listed_again_is_a_type_of_its_own(pal, tmp_path):
    study = Study.of(pal, tmp_path, WITH_DRUGS)
    study("types", "--rename", "drug", "medicine")
    add_settings(study.root, "minority_classes += ['B-drug', 'I-drug']")
    study("add", annotate_notes(tmp_path / "new", WITH_DRUGS))
    assert types_in(study) == {"drug", "disorder"}


def test_what_one_clone_adds_of_a_group_that_the_other_removes_is_erased(pal, tmp_path):
    def table(count):
        rows = (f"n{n},p{n % 2},{prose(DATA[n])}\n" for n in range(count))
        (path := tmp_path / "visits.csv").write_text("note_id,patient,text\n" + "".join(rows))
        return path

    first = Study.of(pal, tmp_path, table(4), "--group", "patient")
    second = clone(first, "second")
    first("remove", "p1", "--yes")
    (fields := tmp_path / "wards.csv").write_text("note_id,ward\nn0,north\nn1,south\n")
    second("add", table(6), fields)
    merge(first, second)
    assert "Erased, as a clone added them" in first("status")
    assert list(first.documents()) == ["n0", "n2", "n4"]
    assert first.sizes() == {"pool": 3}
    merge(second, first)
    assert list(second.documents()) == ["n0", "n2", "n4"]


def test_fields_that_two_clones_correct_add_up(pal, tmp_path):
    (path := tmp_path / "visits.csv").write_text(f"id,ward,age,text\n7,a,1,{prose(DATA[0])}\n")
    first = Study.of(pal, tmp_path, path)
    second = clone(first, "second")
    for study, row in ((first, "b,1"), (second, "a,2")):
        path.write_text(f"id,ward,age\n7,{row}\n")
        study("add", path)
    merge(first, second)
    assert [first.documents()["7"][column] for column in ("ward", "age")] == ["b", "2"]


def test_a_typed_sentence_can_be_deleted_once_its_rebase_is_over(clones):
    first, second = clones
    type_into_pool(first)
    second.round()
    commit(first), commit(second)
    git(first.root, "pull", "--rebase", second.root, check=False)
    git(first.root, "checkout", "--ours", "unlabelled/unlabelled.csv")
    first("status")
    git(first.root, "add", "--all")
    git(first.root, "rebase", "--continue")
    first.edit("unlabelled/unlabelled.csv", "\n".join(TYPED) + "\n\n", "")
    assert first.sizes() == {"labelled": 16, "pool": 8}


def test_an_audit_that_still_covers_a_removed_document_is_deleted_by_the_merge(clones):
    first, second = clones
    get_ahead(first)
    first("audit", "--draw", 4)
    second("remove", "note5", "--yes")
    merge(first, second)
    assert first.json("status")["audit"]["state"] == "outdated"
    assert not list(first.root.glob("ledger/audits/*"))
