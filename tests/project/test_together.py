"""One study in which tables, teams, audits, types, removals, undo and clones all meet."""

import json
import re
import unicodedata

from tests.git import clone, merge
from tests.helpers import annotate_notes, prose, sentence
from tests.study import DATA, GOLD, Study
from tests.team import careful, forgetful, hand_in

WITHDRAWN = [sentence(f"Zébulon told us {n} things .") for n in range(3)]
NOTES = {f"N{n}": DATA[3 * n : 3 * n + 3] for n in range(12)}
NOTES |= {"twin": NOTES["N1"], "Quill": WITHDRAWN}


def table(path, names, form="NFC", **fields):
    texts = {name: unicodedata.normalize(form, " ".join(map(prose, NOTES[name]))) for name in names}
    rows = ({"note_id": name, "patient": f"p{name}", "text": texts[name]} for name in names)
    path.write_text("".join(json.dumps(row | fields) + "\n" for row in rows))
    return path


def test_a_study_with_everything(pal, tmp_path):
    visits, names = tmp_path / "visits.jsonl", list(NOTES)
    first = Study.of(pal, tmp_path, table(visits, names[1:]), "--group", "patient")
    for name in ("one", "two"):  # whole documents, by a team
        folder = annotate_notes(tmp_path / name, {n: NOTES[n] for n in ("N1", "N2", "Quill")})
        first("import", "--annotated", folder, "--annotator", name, "--checked")
    second = clone(first, "second")
    first("remove", "pQuill", "--yes")
    first("types", "--rename", "drug", "medicine")
    second("add", table(visits, names, "NFD", ward="north"))
    second("select")
    hand_in(second, "one", careful)
    hand_in(second, "two", forgetful)
    disputed = second.json("status")["disputed"]
    merge(first, second)

    documents = first.documents()
    assert {name: row["ward"] for name, row in documents.items()} == dict.fromkeys(
        names[:-1], "north"
    )
    assert first.json("status")["disputed"] == disputed > 0
    assert sum(first.sizes().values()) == 36
    assert "Left out as removed" in first("add", table(visits, names, ward="south"))
    first("undo")
    assert first.documents() == documents

    def renamed(tokens):
        return GOLD[tokens].retyped({"drug": "medicine"})

    first("audit", "--draw", 6)
    first.take_back(renamed)
    audit = first.json("audit")
    first("tag", "--format", "conll", "--output", tagged := tmp_path / "gold.conll")
    first("add", tagged)
    assert (first.json("audit"), audit["state"]) == (audit, "done")
    first("export", "--format=redacted", "--types=medicine", "--output", tmp_path / "out")
    texts = [path.read_text() for path in (tmp_path / "out").glob("0*.txt")]
    assert "[medicine]" in "".join(texts)
    assert not re.search("cillin|zole|pril", "".join(texts))

    merge(second, first)
    assert (second.documents(), second.json("audit")) == (first.documents(), audit)
    for study in (first, second):
        files = (p for p in study.root.rglob("*") if p.is_file() and ".git" not in p.parts)
        assert not [p for p in files if re.search(b"bulon|Quill", p.read_bytes() + p.name.encode())]
