"""What happens to the project while the page is open."""

import pytest

from pal.errors import PalError
from tests.helpers import latest, make_project, pool_of, read_folder, write_notes
from tests.study import DATA, GOLD, Study, notes


def finish(tab, worker):
    while tab.task or worker.jobs:
        if tab.task:
            tab.send("answer", spans=GOLD[tab.tokens].spans)
        else:
            worker.finish()
            tab.send("look")


def test_added_text_is_offered(pal, tmp_path, open_tab, worker):
    study = Study.of(pal, tmp_path, notes(1))
    finish(tab := open_tab(study.root), worker)
    study("add", write_notes(tmp_path / "more", {"more": DATA[50:54]}))
    tab.send("look")
    finish(tab, worker)
    assert study.sizes() == {"labelled": 8}


def test_text_whose_addition_is_undone_is_not(pal, tmp_path, open_tab, worker):
    study = Study.of(pal, tmp_path, notes(1))
    study("add", write_notes(tmp_path / "more", {"more": DATA[50:70]}))
    tab = open_tab(study.root)
    study("undo")
    finish(tab, worker)
    assert set(read_folder(study.root)) == set(DATA[:4])


def test_an_addition_with_answers_is_not_undone(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, notes(1))
    open_tab(study.root).send("answer", spans=[])
    assert "1 have been answered since" in study("undo", fails=True)


def test_an_import_under_the_page_doubles_nothing(pal, tmp_path, open_tab, worker):
    study = Study.of(pal, tmp_path, notes(5))
    study("select")
    tab = open_tab(study.root, batch="")
    tab.send("answer", spans=[])
    study("import", "--annotated", latest(study.root))
    finish(tab, worker)
    assert (len(read_folder(study.root)), study.sizes()) == (8, {"labelled": 8, "pool": 12})


def test_a_test_document_that_is_drawn_meanwhile_is_not_offered(pal, tmp_path, open_tab, worker):
    study = Study.of(pal, tmp_path, notes(10, 15))
    tab = open_tab(study.root)
    study("select", "--evaluation", 10)
    finish(tab, worker)
    assert study.sizes() == {"labelled": 135, "out": 10, "held_out": 5}


def test_a_moved_project_gets_no_stray_folder_and_goes_on_when_it_is_back(project, open_tab):
    tab = open_tab(project)
    project.rename(moved := project.with_name("moved"))
    with pytest.raises(PalError, match="no longer in"):
        tab.send("answer", pick=0)
    assert not project.exists()
    moved.rename(project)
    assert tab.send("answer", pick=0)["answered"] == 1


@pytest.mark.parametrize("how", ["absorbed", "deleted"])
def test_a_bare_sentence_that_has_left_the_pool_is_not_taken(pal, tmp_path, open_tab, worker, how):
    root = make_project(
        tmp_path / "bare", DATA[200:230], [sentence.tokens for sentence in DATA[:4]]
    )
    study, tab = Study(pal, root), open_tab(root, mode="plain")
    if how == "absorbed":
        study("add", write_notes(tmp_path / "more", notes(1)))
    else:
        study.edit("unlabelled/unlabelled.csv", "\n".join(tab.tokens) + "\n\n", "")
    assert "only in the log" in tab.send("answer", spans=[])["notice"]
    finish(tab, worker)
    assert study.sizes() == {"labelled": 34 if how == "absorbed" else 33}
    assert pool_of(root) == []


def test_an_answer_that_is_taken_back_after_a_command_can_be_given_again(project, pal, open_tab):
    tab = open_tab(project, mode="plain")
    tab.send("answer", spans=[])
    pal("status", project)
    tab.send("undo")
    assert tab.send("answer", spans=[])["answered"] == 1


def test_going_back_passes_over_an_answer_that_a_hand_has_deleted(project, open_tab):
    tab, answered = open_tab(project, mode="plain"), []
    for _ in range(3):
        answered.append(tab.tokens)
        tab.send("answer", spans=[])
    lines = "".join(f"{token}\tO\n" for token in answered[1])
    Study(None, project).edit("labelled/page_*", lines, "")
    for action, number in [("back", 2), ("back", 0), ("forward", 2)]:
        tab.send(action)
        assert tab.tokens == answered[number]
