"""One person is one annotator, under however many names their work is on record."""

import json
import shutil

import pytest

from pal.project.access import snapshot
from pal.project.annotators import login_name
from pal.project.folders import locate
from pal.workflow.volumes import annotator_rows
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
    assert counted(study) == ([], 0, [])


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


@pytest.mark.slow
def test_one_name_in_two_clones_is_one_person_who_still_awaits_a_second(merged):
    assert counted(merged) == ([], 0, ["ann (2)"])
    assert merged.json("status")["awaiting_second"] == 8
    merged("select", "--annotator", "bob")
    hand_in(merged, "bob", forgetful)
    assert counted(merged) == (["ann", "bob"], 8, ["ann (2)"])
    assert merged.json("agreement", "--accept-majority")["settled"] == 0


@pytest.mark.slow
def test_a_version_that_is_left_out_can_be_given_its_authors_name(merged):
    add_settings(merged.root, "annotator_names = {'ann (2)': 'cy'}")
    assert counted(merged) == (["ann", "cy"], 8, [])
    assert merged.json("status")["awaiting_second"] == 0


@pytest.mark.slow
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
@pytest.mark.slow
def test_a_users_work_in_two_clones_counts_once_as_it_last_was(raw, tmp_path, named):
    second = clone(raw, "second")
    raw("import", "--annotated", by_users(tmp_path / "a.json", u1=ZINC), *named)
    second("import", "--annotated", by_users(tmp_path / "b.json", u1=ZINC, u2=OXIDE))
    merge(raw, second)
    assert counted(raw)[0] == [*(named[1:] or ["user 1"]), "user 2"]
    raw("import", "--annotated", by_users(tmp_path / "b.json", u1=OXIDE, u2=OXIDE), "--replace")
    assert raw.json("agreement")["f1"] == 1


def done_by(study, user, label=careful):
    """Return the tasks of the latest batch, as a Label Studio user has done them."""
    tasks = json.loads(correct(study.root, "label-studio", label).read_text())
    for task in tasks:
        task["annotations"][0]["completed_by"] = user if type(user) is int else {"email": user}
    return tasks


def take(study, tasks):
    (path := study.root.parent / "export.json").write_text(json.dumps(tasks))
    return study("import", "--annotated", path)


@pytest.fixture
def doubling(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes())
    add_settings(study.root, "overlap = 1")
    return study


@pytest.mark.parametrize("user", [1, "admin"])
def test_a_batchs_only_user_is_whom_it_was_selected_for(doubling, user):
    for name in ("ann", "ann", "bob"):
        doubling("select", "--annotator", name)
        assert f"by {name}" in take(doubling, done_by(doubling, user))
    assert counted(doubling) == (["ann", "bob"], 8, [])


def test_so_is_each_batchs_in_a_shared_export(doubling):
    tasks = []
    for number, name in enumerate(("ann", "bob"), 1):
        doubling("select", "--annotator", name)
        tasks += done_by(doubling, number)
    said = take(doubling, tasks)
    assert "by ann" in said and "by bob" in said


def test_a_shared_batch_keeps_its_users_once_they_have_names(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(4, 10))
    study("select")
    tasks = done_by(study, 2)
    for task, other in zip(tasks, done_by(study, 3, forgetful), strict=True):
        task["annotations"] += other["annotations"]
    take(study, tasks)
    for _ in range(2):
        for number, name in enumerate(("ann", "bob"), 2):
            study("select", "--annotator", name)
            tasks += done_by(study, number)
        assert "Kept beside" not in take(study, tasks)
    assert counted(study) == (["user 2", "user 3"], 8, [])


def test_work_that_comes_again_without_its_name_is_known(raw, tmp_path):
    for name, extent in (("ann", ZINC), ("bob", OXIDE)):
        path = by_users(tmp_path / f"{name}.json", u1=extent)
        raw("import", "--annotated", path, "--annotator", name)
    assert "already imported" in raw("import", "--annotated", tmp_path / "ann.json", fails=True)


@pytest.mark.parametrize("users", [("ann@example.org", "bob@example.org"), (1, 2)])
def test_another_user_of_the_same_batch_is_another_person(doubling, users):
    doubling("select", "--annotator", "ann")
    take(doubling, done_by(doubling, users[0]))
    take(doubling, done_by(doubling, users[1], forgetful))
    assert counted(doubling) == (["ann", "user 2" if users[1] == 2 else users[1]], 8, [])


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_known_user_who_takes_over_a_batch_stays_who_they_are(doubling, is_stated):
    if is_stated:
        add_settings(doubling.root, "annotator_names = {'user 2': 'bob'}")
    add_settings(doubling.root, "overlap = 0")
    for name in ("bob", "ann"):
        doubling("select", "--annotator", name)
        take(doubling, done_by(doubling, 2))
    assert "16 checked" in doubling("export", "--annotator", "bob")


def test_a_login_name_that_is_also_given_is_a_persons(pal, tmp_path):
    lines = [line for line in DATA if len(line.spans) == 2]
    study = Study.of(pal, tmp_path, {"a": lines[:1], "b": lines[1:2]})
    study("import", "--annotated", annotate_notes(tmp_path / "alone", {"a": lines[:1]}))
    (team := tmp_path / "team").mkdir()
    for name in (login_name(), "bob"):
        annotate_notes(team / name, {"b": lines[1:2]})
    study("import", "--annotated", team)
    assert counted(study) == (sorted([login_name(), "bob"]), 1, [])


def test_a_stated_name_holds_on_the_page_in_exports_and_in_the_report(raw, tmp_path, open_tab):
    raw("import", "--annotated", by_users(tmp_path / "a.json", u1=ZINC))
    add_settings(raw.root, "overlap = 1\nannotator_names = {'user 1': 'ann'}")
    for name, marks in (("ann", 1), ("bob", 0)):
        (line,) = open_tab(raw.root, mode="plain", annotator=name).document("1")
        assert len(line["marks"]) == marks
    assert "1 checked" in raw("export", "--annotator", "ann")
    rows = annotator_rows(snapshot(locate(str(raw.root))))
    assert [(row["annotator"], row["sentences"]) for row in rows] == [("ann", 1)]


PAIR = [line for line in DATA if len(line.spans) == 2][:2]


def folders(team, **notes_by_name):
    team.mkdir(exist_ok=True)
    for name, note in notes_by_name.items():
        annotate_notes(team / name, {"a": [note]})
    return team


def test_init_reads_a_brat_folder_for_each_person_as_versions(pal, tmp_path):
    team = folders(tmp_path / "team", ann=PAIR[0], bob=forgetful(PAIR[0].tokens))
    study = Study.of(pal, tmp_path, team)
    assert counted(study) == (["ann", "bob"], 1, [])
    assert list(study.documents()) == ["a"]
    assert "cannot name it" in study("add", team, "--annotator", "lead", fails=True)


@pytest.mark.parametrize(
    "notes_by_name",
    [
        {"ann": PAIR[0], "bob": PAIR[1]},
        {"copy": PAIR[0], "original": PAIR[0]},
        {"dev": PAIR[0], "train": forgetful(PAIR[0].tokens)},
    ],
)
def test_other_texts_mere_copies_and_splits_make_no_team(pal, tmp_path, notes_by_name):
    study = Study.of(pal, tmp_path, folders(tmp_path / "corpus", **notes_by_name))
    assert counted(study) == ([], 0, [])
    assert list(study.documents()) == [f"{name}/a" for name in notes_by_name]


def test_a_folder_that_becomes_a_teams_keeps_its_documents(pal, tmp_path):
    study = Study.of(pal, tmp_path, team := folders(tmp_path / "team", ann=PAIR[0]))
    study("add", folders(team, bob=forgetful(PAIR[0].tokens)))
    assert counted(study) == (["ann", "bob"], 1, ["unnamed"])
    assert list(study.documents()) == ["ann/a"]


def test_a_user_stays_named_when_a_newer_file_comes_without_the_name(raw, tmp_path):
    raw("import", "--annotated", by_users(tmp_path / "a.json", u1=ZINC))
    raw("import", "--annotated", plain(tmp_path / "a.jsonl", OXIDE), "--replace")
    raw("import", "--annotated", by_users(tmp_path / "all.json", u1=OXIDE, u2=ZINC))
    assert counted(raw) == (["user 1", "user 2"], 1, [])


@pytest.mark.parametrize("tool", ["label-studio", "brat"])
def test_a_batch_that_comes_again_under_its_true_authors_name_counts_once(doubling, tool):
    doubling("select", "--annotator", "ann")
    path = correct(doubling.root, tool, careful)
    assert "by ann" in doubling("import", "--annotated", path)
    doubling("import", "--annotated", path, "--annotator", "bob")
    assert counted(doubling) == ([], 0, ["ann"])
    correct(doubling.root, tool, forgetful)
    doubling("import", "--annotated", path, "--annotator", "ann", "--replace")
    assert counted(doubling) == (["ann", "bob"], 8, [])
