"""The real command: restarts, a server that hangs, names, tabs, and other ways to reach it."""

import signal
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from tests.browsers import eventually
from tests.helpers import clinic, everywhere, make_project, page_log, pool_of, read_folder

POOL = [sentence.tokens for sentence in clinic(4)]
PERSIAN = "علی\u200cرضا"


def rename(page, name):
    page.page.fill("#annotator", name)
    page.press("Enter")


def test_a_tab_outlives_a_restart_with_its_draft_and_its_name(project, command, page):
    server = command(project, "--annotator=first")
    page.open(server.address)
    rename(page, PERSIAN)
    page.see("#model", "Model trained")
    page.press("Shift+A")
    page.page.select_option("#mode", "choose")
    page.see("#prompt", "Which tagging")
    page.settle()
    page.press("s", then="0 answered, 1 skipped")
    tokens = page.tokens
    page.press("n", "Home", "Shift+End", "1")
    server.kill()
    page.see("#error", "not answering")
    page.key("Enter")
    page.see("#saving", "Not saved yet")
    assert command(project, "--annotator=second").address == server.address
    page.press(then="1 answered, 1 skipped")
    assert page.texts("#error, #saving:not(:empty)") == []
    last = page_log(project)[-1]
    assert (tuple(last["tokens"]), last["spans"]) == (tokens, [[0, len(tokens), "drug"]])
    assert {line["annotator"] for line in page_log(project)} == {PERSIAN}
    page.press("u", then="0 answered, 1 skipped")
    assert page.chunks() == [(" ".join(tokens), "drug")]


def test_a_choice_outlives_a_restart_and_then_a_reload(project, command, page):
    server = command(project)
    page.open(server.address)
    page.see("#model", "Model trained")
    page.page.select_option("#mode", "choose")
    cards = eventually(lambda: page.texts(".alternative"))
    server.kill()
    page.see("#error", "not answering")
    command(project)
    eventually(lambda: page.texts("#error"), [])
    page.reload()
    eventually(lambda: page.texts(".alternative"), cards)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="a process cannot be paused here")
def test_marks_made_while_the_server_hangs_are_kept(tmp_path, command, any_page):
    root, page = make_project(tmp_path, labelled=[], pool=POOL), any_page
    before, server = everywhere(root), command(root)
    page.open(server.address)
    tokens = page.tokens
    page.press("Home", "1")
    server.send_signal(signal.SIGSTOP)
    page.key("Enter")
    page.see("#error", "slow to answer")
    for key in ("End", "2"):
        page.key(key)
    server.send_signal(signal.SIGCONT)
    page.see("#notice", "not what you marked after it")
    assert (page.chunks(), page.texts("#error")) == ([(tokens[0], "drug"), (".", "disorder")], [])
    page.settle()
    page.press("Enter", then="1 answered")
    server.terminate()
    assert server.wait() == 0
    assert [len(sentence.spans) for sentence in read_folder(root)] == [2]
    assert (everywhere(root), len(pool_of(root))) == (before, 3)


def test_undo_after_a_change_of_name_leaves_the_other_answer(tmp_path, serve, page):
    page.open(serve(make_project(tmp_path, labelled=[], pool=POOL), "plain"))
    page.press("Enter", then="1 answered")
    rename(page, "B")
    page.press("u", then="0 answered")
    page.see("#notice", "nothing to undo")
    assert len(read_folder(tmp_path)) == 1


def test_a_closed_tab_hands_back_its_sentence_with_its_marks(tmp_path, serve, new_page):
    address = serve(make_project(tmp_path, labelled=[], pool=POOL[:2]), "plain")
    (first := new_page()).open(address)
    first.press("Home", "1")
    (second := new_page(beside=first)).open(address)
    second.press("Enter", then="1 answered")
    second.see("#why", "1 sentence is open in other tabs")
    held = first.tokens
    first.page.close(run_before_unload=True)
    eventually(second.chunks, [(held[0], "drug")])
    second.settle()
    second.press("Enter", then="2 answered")
    second.see("#ending", "pal add")


class Relay(socketserver.BaseRequestHandler):
    """Forwards a port on this machine, as SSH does."""

    def handle(self):
        def pump(source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_WR)

        with socket.create_connection(self.server.target) as far:
            threading.Thread(target=pump, args=(far, self.request), daemon=True).start()
            pump(self.request, far)


def test_it_works_by_the_hosts_name_and_through_a_forwarded_port(tmp_path, command, page):
    root = make_project(tmp_path, labelled=[], pool=POOL)
    old = command(root)
    old.terminate()
    old.wait()
    address = urlsplit(command(root, "--host=0.0.0.0", "--new-address").address)
    assert address.hostname == socket.gethostname().lower()
    page.open(address.geturl())
    page.press("Enter", then="1 answered")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.target, relay.daemon_threads = ("127.0.0.1", address.port), True
        threading.Thread(target=relay.serve_forever, args=[0.02]).start()
        try:
            near = f"http://localhost:{relay.server_address[1]}"
            page.open(near + address.path)
            page.press("Enter", then="2 answered")
            page.visit(near + urlsplit(old.address).path)
            assert "Open the one that PAL printed" in page.text("main p")
        finally:
            relay.shutdown()
