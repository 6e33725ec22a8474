import shutil

import pytest

from tests.helpers import everywhere, latest, pool_of, snapshot


def without_configuration(files):
    return {name: content for name, content in files.items() if not name.endswith(".conf")}


def test_each_step_is_taken_back_to_the_byte(project, pal):
    pool = project / "unlabelled/unlabelled.csv"
    pool.write_bytes(b"\xef\xbb\xbf" + pool.read_bytes().replace(b"\n", b"\r\n"))
    states = [snapshot(project)]
    for step in ("select", "import", "select"):
        pal(step, project, *(["--annotated", latest(project)] if step == "import" else []))
        states.append(snapshot(project))
    for state in reversed(states[:-1]):
        pal("undo", project)
        assert without_configuration(snapshot(project)) == without_configuration(state)
    assert "nothing to undo" in pal("undo", project, fails=True).err


def test_sentences_added_to_the_pool_since_the_round_stay(project, pal):
    before = pool_of(project)
    pal("select", project)
    with (project / "unlabelled/unlabelled.csv").open("a") as pool:
        pool.write("added\nby\nhand\n")
    pal("undo", project)
    assert pool_of(project) == [*before, ("added", "by", "hand")]


def test_undoing_a_replacement_brings_the_earlier_file_back(project, pal):
    pal("select", project)
    pal("import", project, "--annotated", latest(project))
    latest(project).write_text("")
    before = snapshot(project)
    pal("import", project, "--annotated", latest(project), "--replace")
    pal("undo", project)
    assert snapshot(project) == before


@pytest.mark.parametrize(
    ("imported", "meddle", "message"),
    [
        (False, lambda root: latest(root).write_text(""), "has been edited"),
        (False, lambda root: latest(root).unlink(), "may be in use elsewhere"),
        (True, lambda root: next(root.glob("labelled/brat*")).write_text("a\tO\n"), "been edited"),
        (True, lambda root: latest(root).unlink(), "the only copy"),
    ],
)
def test_it_refuses_to_discard_an_annotators_work(project, pal, imported, meddle, message):
    pal("select", project)
    if imported:
        pal("import", project, "--annotated", latest(project))
    meddle(project)
    before = snapshot(project)
    assert message in pal("undo", project, fails=True).err
    assert snapshot(project) == before


def test_a_copy_of_an_undone_batch_can_still_be_imported(project, pal, tmp_path):
    before = everywhere(project)
    pal("select", project)
    copy = shutil.copytree(project / "tolabel", tmp_path / "copy")
    pal("undo", project)
    assert (
        "5 sentences now annotated"
        in pal("import", project, "--annotated", *copy.glob("*.ann")).out
    )
    assert everywhere(project) == before
