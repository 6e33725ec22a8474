import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.formats.columns.pool import read_pool
from pal.project.folders import locate
from pal.project.store import pool_cache
from tests.helpers import make_project


@pytest.fixture(autouse=True)
def parses(monkeypatch):
    calls = []
    monkeypatch.setattr(pool_cache, "SMALLEST_BYTES", 0)
    monkeypatch.setattr(pool_cache, "read_pool", lambda path: calls.append(path) or read_pool(path))
    return calls


def load(root):
    """Through the cache, and checked against a fresh parse."""
    pool = pool_cache.load_pool(locate(str(root)))
    facts = [
        (
            list(file.corpus),
            file.lines.tolist(),
            file.corpus.fingerprints.tolist(),
            file.digest,
            file.has_header,
        )
        for file in (pool, read_pool(pool.path))
    ]
    assert facts[0] == facts[1]
    return pool


lines = st.sampled_from(["a", "b\tO", "token", "x y", "", "", "-DOCSTART-"])


@given(st.lists(lines, max_size=25), st.sampled_from(["\n", "\r\n"]), st.data())
def test_after_any_removals_the_cache_gives_what_the_file_holds(tmp_path_factory, rows, end, data):
    root = make_project(tmp_path_factory.mktemp("cache"))
    path = root / "unlabelled/unlabelled.csv"
    path.write_bytes(end.join(["first"] * 30 + rows).encode())
    for _ in range(3):
        pool = load(root)
        removed = data.draw(st.sets(st.integers(0, 8))) & set(range(len(pool.corpus)))
        path.write_bytes(b"".join(pool_cache.edited(locate(str(root)), pool, removed, {})))


def test_rounds_parse_the_pool_once_and_an_edit_by_hand_is_noticed(project, pal, parses):
    path = project / "unlabelled/unlabelled.csv"
    path.write_text("The\tO\npatient\n\n" * 2 + path.read_text())
    (project / "labelled/first.csv").write_text("The\tO\npatient\tO\n")  # so it is not selected
    for _ in range(3):
        pal("select", project)
    assert (len(load(project).corpus), len(parses)) == (22, 1)
    path.write_text(path.read_text().replace("The", "One"))
    assert (load(project).corpus[0], len(parses)) == (("One", "patient"), 2)


@pytest.mark.parametrize("name", ["pool.npz", "pool-removals.npz"])
def test_damage_anywhere_in_the_cache_changes_nothing(project, pal, name):
    pal("select", project)
    load(project)
    good = {path: path.read_bytes() for path in project.glob(".pal/cache/pool*")}
    target = project / ".pal/cache" / name
    for at in range(0, len(good[target]), len(good[target]) // 60):
        for path, content in good.items():
            path.write_bytes(content)
        target.write_bytes(
            good[target][:at] + bytes([good[target][at] ^ 4]) + good[target][at + 1 :]
        )
        assert len(load(project).corpus) == 30
