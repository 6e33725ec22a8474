"""One person is one annotator, under however many names their work is on record."""

import json
import shutil

import pytest

from pal.project.annotators import login_name
from tests.git import clone, merge
from tests.helpers import add_settings, annotate_notes, write_notes
from tests.project.test_versions import label_studio
from tests.study import DATA, Study, notes
from tests.team import careful, forgetful, hand_in
from tests.tools import correct

TEXT = "She took zinc oxide."
ZINC, ZINC_OXIDE, OXIDE = (9, 13), (9, 19), (14, 19)


def plain(path, extent):
    path.write_text(json.dumps({"id": 1, "text": TEXT, "label": [[*extent, "drug"]]}))
    return path


def counted(study):
    """Who agreement compares, the sentences that status calls doubled, and who is left out."""
    facts = study.json("agreement")
    assert facts["doubled"] == facts["sentences"] == study.json("status")["doubled"]
    caveats = [caveat for caveat in facts["caveats"] if "by the same person" in caveat]
    return sorted(facts["annotators"]), facts["doubled"], [c.split("'")[1] for c in caveats]


@pytest.fixture(params=["init", "import"])
def unsigned(request, pal, tmp_path):
    """A study whose one sentence has "zinc" marked, and the name that this is under."""
    path = plain(tmp_path / "first.jsonl", ZINC)
    is_imported = request.param == "import"
    study = Study.of(pal, tmp_path, path, *["--ignore-labels"] * is_imported, types="drug")
    if is_imported:
        study("import", "--annotated", path)
    return study, login_name() if is_imported else "unnamed"


def test_work_that_was_revised_before_a_teams_export_counts_once(unsigned, tmp_path):
    study, name = unsigned
    path = label_studio(tmp_path / "all.json", (TEXT, {1: ZINC_OXIDE, 2: OXIDE}))
    study("import", "--annotated", path)
    assert counted(study) == (["user 1", "user 2"], 1, [name])
    assert study.json("status")["disputed"] == 1
    study("undo")
    assert counted(study) == ([], 0, [])


def test_a_user_alone_beside_unsigned_work_is_no_second_annotator(unsigned, tmp_path):
    study, name = unsigned
    tasks = (TEXT, {1: ZINC_OXIDE}), ("He took iron.", {2: (8, 12)})
    study("import", "--annotated", label_studio(tmp_path / "all.json", *tasks))
    assert counted(study) == ([], 0, [name])


@pytest.mark.parametrize(
    ("marks", "settled"),
    [
        ([ZINC, ZINC_OXIDE], 0),
        ([ZINC_OXIDE, ZINC_OXIDE], 1),
        ([ZINC, ZINC, OXIDE], 1),
        ([ZINC, OXIDE, OXIDE], 0),
    ],
)
def test_a_majority_holds_whoever_made_the_unsigned_version(pal, tmp_path, marks, settled):
    path = plain(tmp_path / "first.jsonl", ZINC)
    study = Study.of(pal, tmp_path, path, "--ignore-labels", types="drug")
    study("import", "--annotated", path)
    path = label_studio(tmp_path / "all.json", (TEXT, dict(enumerate(marks, 1))))
    study("import", "--annotated", path)
    assert study.json("agreement", "--accept-majority")["settled"] == settled


def test_the_same_file_under_a_name_is_no_second_version(unsigned, tmp_path):
    study, name = unsigned
    study("import", "--annotated", tmp_path / "first.jsonl", "--annotator", "ann")
    assert counted(study) == ([], 0, [name])
    study("import", "--annotated", plain(tmp_path / "bob.jsonl", OXIDE), "--annotator", "bob")
    assert counted(study) == (["ann", "bob"], 1, [name])
    assert study.json("agreement", "--accept-majority")["settled"] == 0


@pytest.mark.parametrize("extent", [ZINC, OXIDE])
def test_another_file_that_the_user_names_is_another_persons(unsigned, tmp_path, extent):
    study, name = unsigned
    study("import", "--annotated", plain(tmp_path / "bob.jsonl", extent), "--annotator", "bob")
    assert counted(study) == (sorted([name, "bob"]), 1, [])
    assert f"'{name}' counts as a further person" in study("agreement")
    add_settings(study.root, f"annotator_names = {{'{name}': 'Bob'}}")
    assert counted(study) == ([], 0, [name])


def test_two_copies_of_a_document_in_one_import_are_one_persons(pal, tmp_path):
    note = [line for line in DATA if len(line.spans) == 2][:4]
    study = Study.of(pal, tmp_path, {"note": note})
    copies = {"a": note, "b": [forgetful(line.tokens) for line in note]}
    folder = annotate_notes(tmp_path / "back", copies)
    study("import", "--annotated", folder, "--annotator", "ann")
    assert counted(study) == ([], 0, ["ann (2)"])
    assert study.json("status")["disputed"] == 4


@pytest.fixture
def merged(pal, tmp_path):
    """Two clones in which one name has labelled the same batch."""
    first = Study.of(pal, tmp_path, notes())
    add_settings(first.root, "overlap = 1")
    clones = first, clone(first, "second")
    for study in clones:
        study("select")
        hand_in(study, "ann", careful)
    merge(*clones)
    return first


def test_one_name_in_two_clones_is_one_person_who_still_awaits_a_second(merged):
    assert counted(merged) == ([], 0, ["ann (2)"])
    assert merged.json("status")["awaiting_second"] == 8
    merged("select", "--annotator", "bob")
    hand_in(merged, "bob", forgetful)
    assert counted(merged) == (["ann", "bob"], 8, ["ann (2)"])
    assert merged.json("agreement", "--accept-majority")["settled"] == 0


def test_a_version_that_is_left_out_can_be_given_its_authors_name(merged):
    add_settings(merged.root, "annotator_names = {'ann (2)': 'cy'}")
    assert counted(merged) == (["ann", "cy"], 8, [])
    assert merged.json("status")["awaiting_second"] == 0


def test_labels_added_in_one_clone_and_imported_in_another_count_once(pal, tmp_path):
    first = Study.of(pal, tmp_path, {"note": DATA[:4]})
    second = clone(first, "second")
    folder = annotate_notes(tmp_path / "back", {"note": DATA[:4]})
    first("add", folder)
    second("import", "--annotated", shutil.copytree(folder, tmp_path / "copy"))
    merge(first, second)
    assert counted(first) == ([], 0, ["unnamed"])


@pytest.mark.parametrize("is_removed_first", [True, False])
def test_removing_another_document_leaves_the_same_file_known(unsigned, tmp_path, is_removed_first):
    study, name = unsigned
    study("add", write_notes(tmp_path / "more", {"other": DATA[:1]}))
    steps = [
        ("remove", "other", "--yes"),
        ("import", "--annotated", tmp_path / "first.jsonl", "--annotator", "ann"),
    ]
    for step in steps if is_removed_first else steps[::-1]:
        study(*step)
    assert counted(study) == ([], 0, [name])


def test_a_teams_export_that_format_2_imported_counts_each_user_once(unsigned, tmp_path):
    study, name = unsigned
    tasks = (TEXT, {1: ZINC_OXIDE}), ("He took iron.", {2: (8, 12)})
    study("add", label_studio(path := tmp_path / "all.json", *tasks), "--ignore-labels")
    study("import", "--annotated", path)
    record = max(study.root.glob("ledger/*_imported_*"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2, "claimants": []}))
    assert counted(study) == ([], 0, [name])
    study("remove", "all_2", "--yes")
    assert counted(study) == ([], 0, [name])


def by_users(path, **marks):
    return label_studio(path, (TEXT, {int(user[1:]): extent for user, extent in marks.items()}))


@pytest.fixture
def raw(pal, tmp_path):
    return Study.of(
        pal, tmp_path, plain(tmp_path / "raw.jsonl", ZINC), "--ignore-labels", types="drug"
    )


def test_a_named_vague_version_votes(unsigned, tmp_path):
    study, name = unsigned
    study("import", "--annotated", by_users(tmp_path / "all.json", u1=OXIDE, u2=ZINC_OXIDE))
    add_settings(study.root, f"annotator_names = {{'{name}': 'cy', 'user 2': 'di'}}")
    assert counted(study) == (["cy", "di", "user 1"], 1, [])


def test_a_named_users_next_export_replaces_their_work(raw, tmp_path):
    raw("import", "--annotated", by_users(tmp_path / "a.json", u1=ZINC), "--annotator", "ann")
    path = by_users(tmp_path / "b.json", u1=OXIDE)
    assert "--annotator NAME" in raw("import", "--annotated", path, fails=True)
    assert "by ann" in raw("import", "--annotated", path, "--replace")
    assert counted(raw) == ([], 0, [])
    assert [row["text"] for row in raw.mentions()] == ["oxide"]


@pytest.mark.parametrize("is_same_file", [True, False])
def test_a_users_work_that_comes_again_under_a_name_counts_once(pal, tmp_path, is_same_file):
    path = by_users(tmp_path / "a.json", u1=ZINC)
    study = Study.of(pal, tmp_path, path, types="drug")
    again = [path] if is_same_file else [by_users(tmp_path / "b.json", u1=OXIDE), "--replace"]
    study("import", "--annotator", "ann", "--annotated", *again)
    assert counted(study)[:2] == ([], 0)


def test_a_new_name_that_replaces_may_be_the_login_names(raw, tmp_path):
    for name, extent, *flags in (("a", ZINC), ("b", OXIDE, "--annotator=bob")):
        raw("import", "--annotated", plain(tmp_path / f"{name}.jsonl", extent), *flags)
    raw("import", "--annotated", plain(tmp_path / "c.jsonl", ZINC), "--annotator=ann", "--replace")
    assert counted(raw) == (["ann", "bob"], 1, [login_name()])
    assert raw.json("agreement", "--accept-majority")["settled"] == 0


def test_add_takes_a_second_user_of_documents_that_it_has(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(1), types="drug")
    study("add", by_users(tmp_path / "all.json", u1=ZINC), "--annotator", "ann")
    said = study("add", by_users(tmp_path / "all.json", u1=ZINC, u2=OXIDE))
    assert "already added" not in said
    assert counted(study) == (["ann", "user 2"], 1, [])


@pytest.mark.parametrize("named", [["--annotator", "ann"], []])
def test_a_users_work_in_two_clones_counts_once_as_it_last_was(raw, tmp_path, named):
    second = clone(raw, "second")
    raw("import", "--annotated", by_users(tmp_path / "a.json", u1=ZINC), *named)
    second("import", "--annotated", by_users(tmp_path / "b.json", u1=ZINC, u2=OXIDE))
    merge(raw, second)
    assert counted(raw)[0] == [*(named[1:] or ["user 1"]), "user 2"]
    raw("import", "--annotated", by_users(tmp_path / "b.json", u1=OXIDE, u2=OXIDE), "--replace")
    assert raw.json("agreement")["f1"] == 1


def test_a_batchs_only_user_is_whom_it_was_selected_for(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes())
    add_settings(study.root, "overlap = 1")
    for name in ("ann", "ann", "bob"):
        study("select", "--annotator", name)
        tasks = json.loads((path := correct(study.root, "label-studio", careful)).read_text())
        for task in tasks:
            task["annotations"][0]["completed_by"] = 1
        path.write_text(json.dumps(tasks))
        assert f"by {name}" in study("import", "--annotated", path)
    assert counted(study) == (["ann", "bob"], 8, [])


@pytest.mark.parametrize("is_team", [True, False])
def test_init_reads_a_brat_folder_for_each_person_as_versions(pal, tmp_path, is_team):
    first, other, *_ = (line for line in DATA if len(line.spans) == 2)
    (team := tmp_path / "team").mkdir()
    annotate_notes(team / "ann", {"a": [first]})
    annotate_notes(team / "bob", {"a": [forgetful(first.tokens) if is_team else other]})
    study = Study.of(pal, tmp_path, team)
    assert counted(study) == (["ann", "bob"] * is_team, is_team, [])
    assert list(study.documents()) == (["a"] if is_team else ["ann/a", "bob/a"])


def test_a_user_stays_named_when_a_newer_file_comes_without_the_name(raw, tmp_path):
    raw("import", "--annotated", by_users(tmp_path / "a.json", u1=ZINC))
    raw("import", "--annotated", plain(tmp_path / "a.jsonl", OXIDE), "--replace")
    raw("import", "--annotated", by_users(tmp_path / "all.json", u1=OXIDE, u2=ZINC))
    assert counted(raw) == (["user 1", "user 2"], 1, [])
