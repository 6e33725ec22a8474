"""A team, from their links to an export, and behind a real proxy."""

import re
import socket
import ssl
import subprocess
from contextlib import closing, suppress
from http.client import HTTPSConnection
from itertools import takewhile
from urllib.parse import urlsplit

import pytest

from tests.browsers import eventually, program
from tests.helpers import ROOT, add_settings, read, sentence
from tests.study import Study, notes
from tests.team import careful, forgetful, hand_in, muddled

NGINX = """
daemon off; master_process off; pid pid; error_log error.log; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""
(LOCATION,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/team.md").read_text("utf-8"), re.S)
TEXTS = [
    sentence("She took [drug aspirin] for her [disorder headache] ."),
    sentence("The [disorder rash] came after [drug naproxen] ."),
    sentence("He was given [drug insulin] at noon ."),
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def behind_proxy(command, tmp_path):
    """Serves a project through nginx, as the manual has it. Returns the links."""
    proxies = []

    def run(root, *flags, location=LOCATION):
        inner, outer = free_port(), free_port()
        (folder := tmp_path / "nginx").mkdir()
        request = (
            "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=pal.test"
        )
        subprocess.run(
            [program("openssl"), *request.split()], cwd=folder, capture_output=True, check=True
        )
        configuration = NGINX.format(port=outer, location=location.replace("8400", str(inner)))
        (folder / "nginx.conf").write_text(configuration)
        nginx = [
            program("nginx", "/usr/sbin/nginx"),
            "-p",
            folder,
            "-c",
            "nginx.conf",
            "-e",
            "stderr",
        ]
        proxies.append(subprocess.Popen(nginx))
        server = command(
            root, f"--port={inner}", f"--public-url=https://pal.test:{outer}/pal", *flags
        )

        def is_up():
            with suppress(OSError), socket.create_connection(("127.0.0.1", outer)):
                return True

        eventually(is_up)
        return links_of(server)

    yield run
    for proxy in proxies:
        proxy.terminate()
        proxy.wait()


def links_of(server):
    lines = takewhile(lambda line: "Ctrl+C" not in line, server.stdout)
    return [line.strip() for line in lines if line.startswith("  http")]


def mark(page, label):
    for start, _, type_ in label(page.tokens).spans:
        page.click_word(page.tokens[start])
        page.press(str(1 + ["drug", "disorder"].index(type_)))


def test_two_annotators_and_an_adjudicator_go_from_their_links_to_an_export(
    pal, tmp_path, behind_proxy, new_page
):
    gold = {labelled.tokens: labelled for labelled in TEXTS}
    study = Study.of(pal, tmp_path, {"note": TEXTS})
    add_settings(study.root, "overlap = 1")
    links = behind_proxy(study.root, "--link", "one", "two", "--adjudicator", "lead")
    one, _, lead = pages = [new_page(ignore_https_errors=True) for _ in links]
    labels = {
        "one": lambda tokens: gold[tokens].only(
            ["drug"] if "rash" in tokens else ["drug", "disorder"]
        ),
        "two": lambda tokens: gold[tokens].only(["drug"]),
    }
    for page, link, (name, label) in zip(pages, links, labels.items(), strict=False):
        page.open(link)
        assert page.page.input_value("#annotator") == name
        assert not page.page.is_editable("#annotator")
        for number in range(1, 4):
            assert (page.text("#overlap-badge"), page.chunks("#editor .focus")) == ("Overlap", [])
            assert name == "one" or number > 1 or page.chunks() == []
            mark(page, label)
            page.press("Enter", then=f"{number} answered")
        page.see("#prompt", "No sentence is left")
    assert "2 checked" in study("export", "--output", tmp_path / "early.conll", "--format", "conll")

    lead.open(links[2])
    lead.see("#prompt", "Which version is right?")
    lead.see("#model", "1 disagreement")
    assert lead.texts(".alternative .disputed") == ["headache", "headache"]
    assert not re.search(r"\b(one|two)\b", lead.page.inner_text("body"))
    right = [len(lead.chunks(f".alternative:nth-child({n})")) for n in (1, 2)].index(2)
    lead.press(str(right + 1), then="1 answered")
    lead.see("#prompt", "No disagreement is open")
    assert lead.page.input_value("#mode") == "adjudicate"

    for name, label in (("", labels["one"]), *labels.items()):
        output = tmp_path / f"by_{name}.conll"
        study(
            "export", "--format", "conll", "--output", output, *[f"--annotator={name}"] * bool(name)
        )
        assert read(output) == [label(labelled.tokens) for labelled in TEXTS]
    assert study.json("agreement")["f1"] == pytest.approx(6 / 7)
    study("annotate", "--revoke", "one")
    one.see("#error", "no longer")


def test_a_proxy_may_pass_on_the_host_and_the_whole_path(project, behind_proxy):
    location = LOCATION.replace("8400/;", "8400; proxy_set_header Host $http_host;")
    link = urlsplit(behind_proxy(project, "--link", "one", location=location)[0])
    context = ssl.create_default_context(cafile=project.parent / "nginx/cert.pem")
    context.check_hostname = False
    headers = {"Host": link.netloc, "Origin": f"https://{link.netloc}"}
    with closing(HTTPSConnection("127.0.0.1", link.port, context=context)) as connection:
        connection.request("GET", f"{link.path}api/project", headers=headers)
        assert b'"annotator":"one"' in connection.getresponse().read()


def test_three_versions_neither_and_the_majority(pal, tmp_path, serve, any_page):
    page, study = any_page, Study.of(pal, tmp_path, notes())
    study("select")
    for name, label in (("one", muddled), ("two", forgetful), ("three", careful)):
        hand_in(study, name, label)
    count = study.json("status")["disputed"]
    page.open(serve(study.root, "adjudicate"))
    while len(page.texts(".alternative")) < 3:
        page.press("s")
    page.press("3", then="1 answered")
    shared = [
        chunk
        for chunk in page.chunks(".alternative:first-child")
        if chunk in page.chunks(".alternative:last-child")
    ]
    page.press("n")
    assert set(page.chunks("#editor .focus")) <= set(shared)
    page.press("Enter", then="2 answered")
    page.see("#majority", f"Accept {count - 2} majorities")
    page.click("#majority")
    page.see("#prompt", "No disagreement is open")
    page.press("u", then="2 answered")
    assert study.json("status")["disputed"] == count - 2
