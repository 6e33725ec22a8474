"""Context, whole documents, finding and fixing, guidelines and flags."""

import json
import threading

from pal.web import suggester
from tests.browsers import eventually
from tests.helpers import annotate_notes, marks_of, prose, read_csv, read_folder
from tests.study import DATA, GOLD, Study, notes


def trained(pal, tmp_path, texts, *flags):
    study = Study.of(pal, tmp_path, texts, *flags)
    study("add", annotate_notes(tmp_path / "done", {"zz_done": DATA[300:340]}))
    return study


def test_a_sentence_stands_in_its_document(pal, tmp_path, serve, any_page):
    row = {"id": "visit <b>1</b>", "ward": "4B", "text": " ".join(map(prose, DATA[:40]))}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    page, order = any_page, [sentence.tokens for sentence in DATA[:40]]
    page.open(serve(trained(pal, tmp_path, tmp_path / "rows.jsonl").root))
    at = order.index(page.tokens)
    assert page.texts("#source > *") == ["visit <b>1</b>", f"sentence {at + 1} of 40", "ward: 4B"]
    for reach in (1, 4):
        near = [*order[max(at - reach, 0) : at], *order[at + 1 : at + 1 + reach]]
        assert page.texts(".context .token") == [token for tokens in near for token in tokens]
        assert page.chunks(".context") == []
        page.press("Space")
    page.press("n")
    colour = "(selector) => getComputedStyle(document.querySelector(selector)).color"
    assert page.run(colour, "#editor .neighbour") != page.run(colour, "#editor .focus")


def test_a_whole_document_is_corrected_and_the_list_follows(pal, tmp_path, serve, any_page):
    study, page = trained(pal, tmp_path, notes(2)), any_page
    page.open(serve(study.root, "document"))
    eventually(lambda: page.texts(".document-row .count"), ["0 of 4", "0 of 4", "40 of 40"])
    page.click(".document-row", "note1")
    suggested = eventually(lambda: page.chunks("#text"))
    page.settle()
    page.press("Enter", then="1 answered")
    page.press("Home", "2")
    page.see("#document-progress", "1 of 4 sentences done, 1 edited")
    page.see("#save-seen", "Save 3 seen")
    marked = page.chunks("#text")
    assert set(marked) - set(suggested) == {(DATA[5].tokens[0], "disorder")}
    page.press("Shift+Enter", then="4 answered")
    document = study.documents()["note1"]
    assert [(document["text"][a:b], type_) for a, b, type_ in document["label"]] == marked
    page.press("u", then="1 answered")
    assert page.chunks("#text") == marked
    page.press("Shift+u", "Enter", then="4 answered")
    page.see("#document-name", "note0")
    page.press("Shift+l")
    eventually(lambda: page.texts(".document-row .count"), ["0 of 4", "4 of 4", "40 of 40"])


def test_a_key_jumps_between_doubts_and_a_test_document_has_none(pal, tmp_path, serve, page):
    study = Study.of(pal, tmp_path, notes(12))
    study("select", "--evaluation", 4)
    study("add", annotate_notes(tmp_path / "done", {"zz_done": DATA[300:303]}))
    page.open(serve(study.root, "document"))
    page.click(".document-row:not(:has(.test))")
    eventually(lambda: page.texts("#text .disputed"))
    starts = []
    for _ in range(2):
        page.press("n")
        assert page.texts("#text .selected.disputed")
        starts.append(page.run("() => +document.querySelector('#text .selected').dataset.start"))
    assert starts[0] < starts[1]
    page.press("Shift+L")
    page.click(".document-row", "Test set")
    page.see("#document-test", "Test set")
    page.see("#save-seen", "Save 4 seen")
    assert (page.chunks("#text"), page.texts("#text .disputed")) == ([], [])
    page.press("Shift+Enter", then="4 answered")
    assert len(read_folder(study.root, "separate_evaluation_data")) == 4


def test_suggestions_pre_annotate_from_the_first_sentence(pal, tmp_path, serve, page):
    study = Study.of(pal, tmp_path, texts := notes(1, 6))
    study("add", "--suggestions", annotate_notes(tmp_path / "tagger", texts))
    page.open(serve(study.root))
    first = GOLD[page.tokens]
    assert page.text("#prompt") == "Correct the mentions"
    assert page.chunks() == [(first.phrase(span), span.type) for span in first.spans] != []
    page.press("Shift+D")
    text = " ".join(map(prose, texts["note0"]))
    wanted = [(text[start:end], type_) for start, end, type_ in marks_of(texts["note0"])]
    eventually(lambda: page.chunks("#text"), wanted)
    assert read_folder(study.root) == []


def test_a_document_that_is_done_waits_for_no_suggestions(pal, tmp_path, serve, page, monkeypatch):
    may_tag = threading.Event()
    monkeypatch.setattr(suggester, "_suggest", lambda *_: may_tag.wait(30) and {})
    page.open(serve(trained(pal, tmp_path, notes(1)).root, "document"))
    page.click(".document-row", "note0")
    page.see("#document-progress", "pre-annotating")
    page.settle()
    for count in range(1, 5):
        page.press("Enter", then=f"{count} answered")
    eventually(lambda: page.text("#document-progress"), "4 of 4 sentences done")
    may_tag.set()


def test_only_the_part_of_a_novel_that_is_in_view_is_drawn(study_of, serve, page):
    text = "\n\n".join(
        f"Part {n} begins. " + " ".join(map(prose, DATA[n % 99 :][:5])) for n in range(900)
    )
    study = study_of({"novel": text})
    page.open(serve(study.root, "document"))
    page.click(".document-row")
    page.see("#text", "Part 0 begins")
    to_end = "() => document.getElementById('text-card').scrollTo(0, 1e9)"
    while page.texts("#later"):
        first = page.text("#earlier")
        page.run("() => document.getElementById('later').click()")
        eventually(lambda first=first: page.text("#earlier") not in (first, ""))
    for _ in range(4):  # the end moves as blocks get their true heights
        page.run(to_end)
        page.page.wait_for_timeout(200)
    page.see("#document-progress", "0 of 5,400 sentences")
    assert len(page.texts("#text .line")) < 300
    page.click_word("899", "#text", count=2)
    page.settle()
    page.press("Enter", then="1 answered")
    assert [(sentence.tokens[1], sentence.spans) for sentence in read_folder(study.root)] == [
        ("899", ((1, 2, "drug"),))
    ]
    page.page.wait_for_timeout(500)  # the place is kept once the text stands still
    page.reload()
    page.see("#text", "Part 898 begins")


def test_mentions_are_grouped_and_fixed_at_once_with_one_undo(pal, tmp_path, serve, any_page):
    study, page = trained(pal, tmp_path, notes(10)), any_page
    study.edit("labelled/*", "fever\tB-disorder", "fever\tB-drug")
    before, sizes = read_folder(study.root), study.sizes()
    done, unread = (
        sum("fever" in sentence.tokens for sentence in part) for part in (before, DATA[:40])
    )
    page.open(serve(study.root))
    page.press("/")
    page.type("Fever")
    page.press("Enter")
    groups = [f"Marked as disorder{done - 1}", "Marked as drug1", f"In unread sentences{unread}"]
    eventually(lambda: page.texts(".group h3"), groups)
    for title in ("Marked as drug", "In unread"):
        page.click(".group h3 label", title)
    page.press("2")
    eventually(lambda: page.texts(".group h3"), [f"Marked as disorder{done + unread}"])
    assert (read_folder(study.root), study.sizes()) == (DATA[300:340], sizes)
    page.press("u")
    eventually(lambda: page.texts(".group h3"), groups)
    assert read_folder(study.root) == before


def test_a_finding_of_check_is_corrected_on_the_page(pal, tmp_path, serve, page):
    study = trained(pal, tmp_path, notes(1))
    study.edit("labelled/*", "fever\tB-disorder", "fever\tO")
    page.open(serve(study.root))
    page.press("/")
    page.click("#parts button", "Likely mistakes")
    page.see(".result .found", "fever")
    page.click(".result button", "Open")
    page.see("#state-badge", "Labelled")
    page.press("Escape")
    page.click(".result button", "Take suggestion")
    eventually(
        lambda: all(GOLD[sentence.tokens] == sentence for sentence in read_folder(study.root))
    )


def test_guidelines_are_a_key_away_and_a_flag_is_found_again(pal, tmp_path, serve, any_page):
    study, page = Study.of(pal, tmp_path, notes(2)), any_page
    rules = "# Rules\n\n3. Mark the *longest*. <img src=x>\n\n- **drug**: a medicine\n"
    (study.root / "guidelines.md").write_text(rules)
    page.open(serve(study.root))
    page.press("?")
    page.see("#guidelines", "<img src=x")
    assert (page.texts("#guidelines em"), page.texts("#type-lines dd")) == (
        ["longest"],
        ["a medicine"],
    )
    assert page.run("() => document.querySelector('#guidelines ol').start") == 3
    page.press("Escape", "Shift+f")
    page.type("is 1 a dose?")
    page.press("Enter")
    page.see("#source .flag", "A: is 1 a dose?")
    flagged = page.tokens
    page.press("Enter", "/", then="1 answered")
    page.click("#parts button", "Flagged")
    page.see(".result .flag", "is 1 a dose?")
    page.click(".result button", "Open")
    page.see("#state-badge", "Labelled")
    assert page.tokens == flagged
    page.press("Escape")
    page.click(".result button", "Clear flag")
    page.see("#results-summary", "0 flagged")


def test_find_downloads_what_it_has_found(pal, tmp_path, serve, page):
    study = trained(pal, tmp_path, notes(2))
    page.open(serve(study.root))
    page.press("/")
    page.select("#search-type", "drug")
    page.click("#search button")
    page.see("#results-summary", "mentions")
    with page.page.expect_download() as download:
        page.click("#download")
    content = download.value.path().read_bytes().decode()
    assert download.value.suggested_filename == "mentions.csv" and content.startswith("\ufeff")
    assert read_csv(content) == [row for row in study.mentions() if row["type"] == "drug"] != []
