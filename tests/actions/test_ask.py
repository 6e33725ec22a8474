"""pal suggest, against a stand-in server that knows the labels."""

import _thread
import json
import random
import re
import socket
import threading
import time

import pytest

import pal as library
from pal.actions import suggest as ask
from pal.project import suggestions
from pal.project.folders import locate
from pal.project.store import lock
from pal.workflow.asking import running
from tests.evaluation import layered_notes
from tests.helpers import add_settings, latest
from tests.llm import Raw, Server, completion
from tests.study import DATA, Study, notes
from tests.tools import latest_batch

BY_CHARACTERS = {"".join(sentence.tokens): sentence for sentence in DATA}
NOTE_OF = {"".join(s.tokens): name for name, note in notes(20).items() for s in note}


def key(text):
    return "".join(text.split())


def knowing(text, request=None):
    sentence = BY_CHARACTERS[key(text)]
    return {"mentions": [{"text": sentence.phrase(s), "type": s.type} for s in sentence.spans]}


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr(running, "WAITS", (0, 0, 0))
    yield (server := Server(knowing))
    server.close()


@pytest.fixture
def study(pal, tmp_path):
    return Study.of(pal, tmp_path, notes(20))


def suggest(study, llm, *flags, fails=False):
    return study("suggest", "--llm", llm.url, "--model", "small", *flags, fails=fails)


def stored(study):
    records = suggestions.read_sources(locate(str(study.root))).get("small", [])
    return [seen for record in records for seen in record.sentences]


def all_text(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_replies_preannotate_and_are_scored_but_are_no_labels(study, llm):
    study.round("--evaluation", "8")
    said = suggest(study, llm)
    assert said.startswith("Sending 80 sentences to 127.0.0.1:")
    assert set(llm.paths) == {"/v1/chat/completions"} and "labelled" not in study.sizes()
    study("select")
    batch = latest_batch(study.root).texts
    assert latest(study.root).read_text().count("\n") == sum(
        len(BY_CHARACTERS["".join(tokens)].spans) for tokens in batch
    )
    study.take_back()
    source = study.json("evaluate")["sources"]["small"]
    assert source["sentences"] == 8 and source["source"]["overall"]["f1"] == 1


def test_nothing_is_asked_twice_and_undo_takes_a_run_back(study, llm):
    suggest(study, llm, "--sentences", "30")
    assert "Beyond the budget: 20 sentences" in suggest(study, llm, "--sentences", "30")
    suggest(study, llm)
    assert "Nothing is left" in suggest(study, llm)
    assert len(llm.texts) == len(set(llm.texts)) == len(stored(study)) == 80
    study("undo")
    assert len(stored(study)) == 60


def test_a_budget_goes_to_the_test_set_some_labels_and_what_a_round_would_take(study, llm):
    study.round("--evaluation", "8")
    study.round()
    study.round()
    plan = json.loads(suggest(study, llm, "--sentences", "24", "--json"))["plan"]
    assert [plan[part] for part in ("test", "labelled", "unread")] == [8, 8, 8]
    sent = sum(len(m["content"]) for request in llm.requests for m in request["messages"])
    assert plan["characters"] == pytest.approx(sent, rel=0.02)
    study("undo")
    study("select")
    chosen = {"".join(tokens) for tokens in latest_batch(study.root).texts}
    assert len(chosen & set(map(key, llm.texts))) >= 6


def test_no_example_is_from_the_test_set_or_the_sentence_s_own_group(pal, tmp_path, llm):
    rows = [
        {"id": name, "patient": number // 2, "text": " ".join(" ".join(s.tokens) for s in note)}
        for number, (name, note) in enumerate(notes(20).items())
    ]
    study = Study.of(
        pal, tmp_path, layered_notes.written(tmp_path / "a.jsonl", rows), "--group=patient"
    )
    study.round("--evaluation", "8")
    tested = {"".join(tokens) for tokens in latest_batch(study.root).texts}
    add_settings(study.root, "nr_of_samples = 30")
    study.round()
    suggest(study, llm, "--examples", "30")
    patient = {text: int(name.removeprefix("note")) // 2 for text, name in NOTE_OF.items()}
    for request in llm.requests:
        _, *turns, last = (message["content"] for message in request["messages"])
        assert len(turns) > 40 and tested.isdisjoint(map(key, turns[::2]))
        assert patient[key(last)] not in {patient[key(text)] for text in turns[::2]}
        assert list(map(json.loads, turns[1::2])) == list(map(knowing, turns[::2]))


@pytest.mark.parametrize(
    ("read", "copy"),
    [
        ("She took zinc 5 mg today.", "She took zinc 5mg today."),
        ("She took prezinc today.", "She took prezinc today."),  # whose mark cuts a token
        ("She took zinc at the café.", "She took zinc at the cafe\u0301."),
    ],
)
def test_a_repeat_gets_no_help_from_its_documents_and_keeps_its_reply(
    pal, tmp_path, llm, read, copy
):
    texts = {"a": f"{read} Ann has zinc.", "b": "Bob has zinc.", "c": "Cy has zinc."}
    rows = [
        {
            "id": name,
            "text": text,
            "label": [[*m.span(), "drug"] for m in re.finditer("zinc", text)],
        }
        for name, text in texts.items()
    ]
    study = Study.of(pal, tmp_path, layered_notes.written(tmp_path / "a.jsonl", rows))
    study("add", layered_notes.written(tmp_path / "b.jsonl", [{"text": f"{copy} Di is well."}]))
    llm.answer = lambda *_: {"mentions": []}
    suggest(study, llm)
    turns = ([message["content"] for message in request["messages"]] for request in llm.requests)
    examples = {last: set(others[::2]) for _, *others, last in turns}
    assert examples["Di is well."] == {"Ann has zinc.", "Bob has zinc.", "Cy has zinc."}
    assert examples[read] == examples.get(copy, examples[read]) == {"Bob has zinc.", "Cy has zinc."}
    study("remove", "a", "--yes")
    assert "Nothing is left" in suggest(study, llm)


def test_the_prompt_has_the_guidelines_and_can_be_shown_and_replaced(study, llm, tmp_path):
    (study.root / "guidelines.md").write_text("- drug: a medicine, by its brand or substance")
    shown = suggest(study, llm, "--show-prompt")
    assert "by its brand" in shown and "drug, disorder" in shown and not llm.requests
    (prompt := tmp_path / "prompt.txt").write_text("Mark {all} of it.")
    suggest(study, llm, "--sentences=1", "--prompt", prompt)
    assert llm.requests[0]["messages"][0] == {"role": "system", "content": "Mark {all} of it."}


def test_the_text_is_sent_as_its_document_writes_it(pal, tmp_path, llm):
    (note := tmp_path / "note.txt").write_text("Crohn's (mild) flared.  Gave 5-ASA, then zinc.")
    study = Study.of(pal, tmp_path, note)
    quotes = [("5-asa", "Drug"), ("copper", "drug"), ("zinc", "metal"), ("Crohn’s", "disorder")]
    llm.answer = lambda *_: {"mentions": [{"text": a, "type": b} for a, b in quotes]}
    said = suggest(study, llm)
    assert sorted(llm.texts) == ["Crohn's (mild) flared.", "Gave 5-ASA, then zinc."]
    assert sorted(seen.chunks for seen in stored(study)) == [
        ((0, 7, "disorder"),),
        ((4, 9, "drug"),),
    ]
    assert "Dropped: 5 quotes not in the text, 2 mentions of other types." in said


FAULTS = {
    "rate limit": Raw(429, "slow down", [("Retry-After", "0")]),
    "server error": Raw(500),
    "cut off": completion('{"mentions": []}', "length"),
    "filtered": completion(None, "content_filter"),
    "broken JSON": completion('{"mentions": [{"text": "a", "type": "drug"}, {"te'),
    "prose": completion("There are none."),
    "a refusal": completion('I cannot process patient data. {"mentions": []}'),
    "a fenced refusal": completion('```json\n{"mentions": []}\n```\nNo puedo ayudar.'),
    "a refusal in JSON": completion({"mentions": [], "note": "I cannot help."}),
    "mentions by type": completion({"mentions": [], "drug": ["zinc"]}),
    "nothing": completion(""),
    "another key": completion({"entities": []}),
    "null": completion({"mentions": None}),
    "no type": completion({"mentions": [{"text": "a"}]}),
    "only reasoning": completion('<think>Perhaps {"mentions": []}'),
    "only Mistral's reasoning": completion('[THINK]Perhaps {"mentions": []}'),
    "only gpt-oss's reasoning": completion('<|channel|>analysis<|message|>{"mentions": []}'),
    "only reasoning, apart": completion("", reasoning='Perhaps {"mentions": []}'),
    "aborted": completion('{"mentions": []}', "abort"),
    "an error as a success": Raw(200, {"error": "The model has crashed"}),
    "too deep": completion("[" * 100_000),
    "a web page": Raw(200, "<html>Log in</html>"),
    "too long": Raw(400, {"error": {"type": "exceed_context_size_error"}}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_never_stored_as_having_found_none(pal, tmp_path, llm, fault):
    study, failing = Study.of(pal, tmp_path, notes(2)), set(list(NOTE_OF)[:5])
    llm.answer = lambda text, _: FAULTS[fault] if key(text) in failing else knowing(text)
    assert "No answer is stored for 5 sentences" in suggest(study, llm)
    assert len(stored(study)) == 3
    llm.answer, llm.requests = knowing, []
    suggest(study, llm)
    assert set(map(key, llm.texts)) == failing and len(stored(study)) == 8


def test_scores_say_what_a_source_has_failed_on(study, llm):
    study.round("--evaluation", "8")
    tested = ["".join(tokens) for tokens in latest_batch(study.root).texts]
    study.round()
    llm.answer = lambda text, _: FAULTS["cut off"] if key(text) in tested[:5] else knowing(text)
    suggest(study, llm)
    sizes = [len(BY_CHARACTERS[text].spans) for text in tested]
    said = study("evaluate")
    assert f"nothing for 5 of the 8 sentences, with {sum(sizes[:5])} of the {sum(sizes)}" in said
    assert f"its recall is {sum(sizes[5:]) / sum(sizes):.1%}" in said


def test_a_slow_or_busy_server_is_asked_again(study, llm):
    def answer(text, _):
        time.sleep(0.3 * (len(llm.requests) == 1))
        return Raw(429, "", [("Retry-After", "0.2")]) if len(llm.requests) == 2 else knowing(text)

    llm.answer, start = answer, time.monotonic()
    result = library.open(study.root).suggest(llm.url, "small", sentences=1, timeout=0.1)
    assert (result.tally.answered, len(llm.requests)) == (1, 3) and time.monotonic() > start + 0.3


def test_the_answer_is_told_from_each_model_s_reasoning(study, llm):
    draft = '{"mentions": []}'
    harmony = f"<|channel|>analysis<|message|>{draft}<|end|><|channel|>final<|message|>"
    forms = [
        lambda answer: f"<think>{draft}</think>Here:\n```json\n{answer}\n```",
        lambda answer: f"[THINK]{draft}[/THINK]{answer}",
        lambda answer: f"{harmony}{answer}<|return|>",
        lambda answer: answer.replace('"mentions"', '"mentions": [], "entities"'),
        lambda answer: answer.replace("{", '{"reasoning": "I read it.", "confidence": 0.9, ', 1),
        lambda answer: completion(answer, reasoning_content=draft),
        lambda answer: completion("", reasoning_content=answer),
        lambda answer: completion(None, reasoning=answer),
    ]
    llm.answer = lambda text, _: forms[len(llm.requests) % len(forms)](json.dumps(knowing(text)))
    suggest(study, llm, "--parallel=1")
    assert len(llm.requests) == 80
    assert sum(len(seen.chunks) for seen in stored(study)) == sum(len(s.spans) for s in DATA[:80])


@pytest.mark.parametrize(
    "reserved", ["(9 in the messages, 4096 in the completion)", "output tokens"]
)
def test_a_small_context_and_a_lack_of_a_system_role_cost_no_examples(study, llm, reserved):
    def answer(text, request):
        if request["messages"][0]["role"] == "system":
            return Raw(400, {"error": {"message": "System role not supported"}})
        if "max_tokens" in request:
            return Raw(400, {"message": f"The maximum context length is 4096: {reserved}"})
        return knowing(text)

    study.round()
    llm.answer = answer
    assert "fewer examples" not in suggest(study, llm, "--sentences=6", "--parallel=1")
    assert (len(stored(study)), len(llm.requests)) == (6, 8)
    assert "drug, disorder" in llm.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        Raw(200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"}),
        Raw(400, {"error": {"message": "No models loaded.", "param": "model"}}),
    ],
)
def test_a_wrong_address_or_model_stops_the_run_whatever_the_status(study, llm, reply):
    llm.answer = lambda *_: reply
    assert "no such address or --model" in suggest(study, llm, "--parallel=1", fails=True)
    assert len(llm.requests) == 1


@pytest.mark.parametrize(("model", "is_other"), [("org/Small:latest", False), ("large", True)])
def test_another_model_that_answers_is_named(study, llm, model, is_other):
    llm.answer = lambda text, _: Raw(200, completion(knowing(text)).body | {"model": model})
    assert ("answered, and not small" in suggest(study, llm, "--sentences=1")) == is_other


def test_a_prompt_is_shortened_and_an_option_dropped_to_suit_the_server(study, llm):
    def answer(text, request):
        if "temperature" in request:
            return Raw(400, {"error": {"message": "Unsupported value: 'temperature'"}})
        return FAULTS["too long"] if len(request["messages"]) > 4 else knowing(text)

    study.round()
    llm.answer = answer
    assert "6 prompts had fewer examples" in suggest(study, llm, "--sentences=6", "--parallel=1")
    assert sum("temperature" in request for request in llm.requests) == 1


def test_a_server_that_never_answers_stops_the_run(study, llm):
    llm.answer = lambda *_: Raw(503)
    assert "Stopped after 20 sentences" in suggest(study, llm, "--parallel=1", fails=True)
    llm.close()
    assert "No server answers" in suggest(study, llm, fails=True) and not stored(study)


def test_requests_run_side_by_side(study, llm):
    together = threading.Barrier(3, timeout=5)
    llm.answer = lambda text, _: (together.wait(), knowing(text))[1]
    suggest(study, llm, "--sentences=6", "--parallel=3")
    assert len(stored(study)) == len(llm.requests) == 6


def test_after_ctrl_c_the_same_command_spends_the_rest_of_its_budget(study, llm):
    def answer(text, _):
        if len(llm.requests) == 10:
            _thread.interrupt_main()
            time.sleep(0.4)
        return knowing(text)

    llm.answer = answer
    assert "Stopped" in suggest(study, llm, "--sentences=30", "--parallel=1", fails=True)
    assert 10 <= len(stored(study)) == len(llm.requests) < 30
    suggest(study, llm, "--sentences=30")
    assert len(set(llm.texts)) == len(llm.texts) == len(stored(study)) == 30


@pytest.mark.parametrize("is_killed", [False, True])
def test_replies_outlive_a_kill_and_go_with_a_removal(study, llm, monkeypatch, is_killed):
    with monkeypatch.context() as patch:
        if is_killed:
            patch.setattr(ask, "_store_journal", lambda *_, **__: None)
        suggest(study, llm)
    journal = suggestions.journal_path(locate(str(study.root)))
    if is_killed:
        journal.write_bytes(journal.read_bytes() + b'{"format": 3, "sou')
    study("remove", "note3", "--yes")
    assert "Nothing is left" in suggest(study, llm)
    assert len(stored(study)) == 76 and not journal.exists()
    assert b"aspirin" not in all_text(study.root / "suggestions")


def test_no_removal_or_second_run_while_text_is_being_sent(study, llm):
    with lock.asking(locate(str(study.root)), ""):
        assert "Stop pal suggest first" in study("remove", "note3", "--yes", fails=True)


def test_a_source_has_one_model_and_one_prompt(study, llm, tmp_path):
    def refusal(*flags):
        return suggest(study, llm, *flags, fails=True)

    (guidelines := study.root / "guidelines.md").write_bytes(b"Mark brands.\nMark salts.")
    suggest(study, llm, "--sentences=5")
    study.round()
    guidelines.write_bytes(b"Mark brands.\r\nMark salts.\r\n")
    suggest(study, llm, "--sentences=5")
    assert "is of small" in refusal("--model=large", "--source=small")
    assert "other instructions" in refusal("--examples=0")
    assert "other instructions" in refusal("--prompt", guidelines)
    guidelines.write_text("Mark no brands.")
    assert "other instructions" in refusal()
    shown = suggest(study, llm, "--show-prompt")
    assert "Mark no brands." in shown and "other instructions" in shown
    guidelines.write_text("Mark brands. Mark salts.")
    add_settings(study.root, 'minority_classes += ["B-dose", "I-dose"]')
    assert "other instructions" in refusal()
    tagged = layered_notes.written(
        tmp_path / "small.jsonl", [{"text": "A", "label": [[0, 1, "x"]]}]
    )
    assert "is an LLM's" in study("add", "--suggestions", tagged, fails=True)
    assert len(set(llm.texts)) == len(llm.texts) == len(stored(study)) == 10
    assert "Suggestions from again" in suggest(study, llm, "--sentences=5", "--source=again")


def test_two_clones_prompts_under_one_name_are_scored_apart(study, llm, tmp_path):
    study.round("--evaluation", "8")
    study.round()
    suggest(study, llm)
    (first,) = study.root.glob("suggestions/*.json")
    aside = first.rename(tmp_path / "other.json")
    llm.answer = lambda *_: {"mentions": []}
    suggest(study, llm, "--examples=0")
    aside.rename(first.with_stem(f"{first.stem}_theirs"))
    scores = study.json("evaluate")["sources"]
    assert sorted(each["source"]["overall"]["f1"] for each in scores.values()) == [0, 1]
    assert all(name.startswith("small (prompt ") for name in scores)
    assert "Nothing is left" in suggest(study, llm)


@pytest.fixture
def connections(monkeypatch):
    """Notes each host that is looked up or connected to, and lets none through but loopback."""
    hosts = []

    def guarded(function, host_of):
        def run(*arguments, **options):
            hosts.append(host := host_of(arguments))
            assert host in ("127.0.0.1", "localhost"), host
            return function(*arguments, **options)

        return run

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda a: a[0]))
    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect, lambda a: a[1][0]))
    return hosts


@pytest.mark.parametrize(
    "host",
    ["llm.invalid", "192.0.2.1", "[2001:db8::1]", "127.0.0.1.invalid", "127.0.0.1@llm.invalid"],
)
def test_another_machine_needs_leave(study, connections, host):
    said = study("suggest", f"--llm=http://{host}/v1", "--model=small", fails=True)
    assert "--allow-remote" in said and not connections


def test_so_do_a_redirect_and_a_model_in_the_cloud(study, llm, connections):
    said = study("suggest", "--llm", llm.url, "--model=large:120b-cloud", fails=True)
    assert "--allow-remote" in said and not llm.requests
    llm.answer = lambda *_: Raw(307, "", [("Location", "http://llm.invalid/v1/chat/completions")])
    assert "redirects" in suggest(study, llm, fails=True) and set(connections) == {"127.0.0.1"}


def test_a_proxy_setting_is_not_used_for_this_machine(study, llm, connections, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.setenv(name, "http://proxy.invalid:3128")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    suggest(study, llm, "--sentences=2")
    assert len(llm.requests) == 2 and set(connections) == {"127.0.0.1"}


def test_much_text_goes_to_another_machine_only_on_a_budget(study, connections, monkeypatch):
    monkeypatch.setattr(ask, "_MOST_UNBUDGETED", 50)
    flags = "--llm=http://llm.invalid/v1", "--model=small", "--allow-remote"
    assert "--sentences N" in study("suggest", *flags, fails=True) and not connections


def test_the_key_is_sent_but_neither_stored_nor_shown(study, llm, monkeypatch):
    monkeypatch.setenv("PAL_LLM_KEY", "sk-secret\n")
    suggest(study, llm, "--sentences=2")
    assert llm.headers[0]["Authorization"] == "Bearer sk-secret"
    llm.answer = lambda *_: Raw(401, "sk-secret is \x1b[31mwrong")
    said = suggest(study, llm, fails=True)
    assert "PAL_LLM_KEY" in said and "sk-secret" not in said and "\x1b" not in said
    assert b"sk-secret" not in all_text(study.root)


# Layers

ROWS = layered_notes.notes(90)


def with_layers(text, request=None):
    (row,) = (row for row in ROWS if row["text"] == text)
    quotes = {span["id"]: text[slice(*span["fragments"][0])] for span in row["spans"]}
    mentions = [
        {"text": quotes[span["id"]], "type": span["type"], "attributes": span.get("attributes", {})}
        for span in row["spans"]
    ]
    ties = [{"type": r["type"], "from": quotes["T2"], "to": quotes["T1"]} for r in row["relations"]]
    return {"mentions": mentions, "relations": ties}


def test_layers_preannotate_from_the_first_batch_and_on_the_page(pal, tmp_path, llm, open_tab):
    raw = [{"id": row["id"], "text": row["text"]} for row in ROWS[:30]]
    flags = "--nested", "--attribute=negated:finding", "--relation=treats:drug:finding"
    study = layered_notes.study_of(pal, tmp_path, raw, *flags)
    llm.answer = with_layers
    suggest(study, llm)
    assert "The attribute negated, of finding" in llm.requests[0]["messages"][0]["content"]
    assert b"severe" not in all_text(study.root / "suggestions")
    tab = open_tab(study.root, mode="correct")
    for _ in range(10):
        values = [mark[3].get("values") for mark in tab.marks if len(mark) > 3]
        assert ({"negated": True} in values) == ("denies" in tab.tokens)
        tab.send("skip")
    study("types", "--rename", "negated", "absent")
    study("select")
    text, marks = (latest(study.root).with_suffix(end).read_text() for end in (".txt", ".ann"))
    assert marks.count("\tabsent T") == text.count("denies") > 0
    assert marks.count("\ttreats Arg1") == text.count("treated") > 0
    assert marks.count("\tanatomy ") == text.count(" pain") > 0


@pytest.mark.parametrize("is_noise", [False, True])
def test_the_labels_decide_how_far_a_source_s_layers_are_trusted(pal, tmp_path, llm, is_noise):
    """The words do not show `urgent` or `after`. They do show `negated`."""
    rng, rows, secrets = random.Random(0), [], {}
    for row in ROWS:
        is_urgent, is_after = secrets[row["text"]] = rng.random() < 0.5, rng.random() < 0.5
        first, *others = row["spans"]
        first = first | {"attributes": first["attributes"] | {"urgent": is_urgent}}
        after = {"id": "R2", "type": "after", "arguments": [["Arg1", "T1"], ["Arg2", "T2"]]}
        rows.append(row | {"spans": [first, *others], "relations": [after] * is_after})

    def answer(text, _):
        reply, (is_urgent, is_after) = with_layers(text), secrets[text]
        finding, drug, *_ = reply["mentions"]
        values = {"urgent": is_urgent} | ({"negated": is_after} if is_noise else {})
        finding["attributes"] = finding["attributes"] | values
        return reply | {"relations": [[finding["text"], "after", drug["text"]]] * is_after}

    study = layered_notes.study_of(pal, tmp_path, rows[:50], test=rows[50:])
    llm.answer = answer
    suggest(study, llm)
    example = json.loads(llm.requests[0]["messages"][2]["content"])
    assert example["mentions"][0]["attributes"].keys() == {"negated", "severity", "urgent"}
    scores = study.json("evaluate")
    for layer in ("attribute:urgent", "attribute:negated", "relation:after"):
        assert scores["layers"][layer]["given"]["overall"]["f1"] > 0.9
    by_itself = scores["sources"]["small"]["layers"]["attribute:negated"]["overall"]["f1"]
    assert by_itself < 0.8 if is_noise else by_itself == 1
    assert "small: negated" in study("evaluate")
