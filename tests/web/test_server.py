import re

import pytest

from pal.web.gate import Gate
from pal.web.server import create_app
from tests.helpers import ROOT

LOOK = {"action": "look", "tab": "t", "annotator": "A", "mode": "choose"}


@pytest.fixture
def client(project, open_tab):
    return create_app(
        open_tab(project).desk, "secret", Gate("127.0.0.1"), lambda _: {}
    ).test_client()


@pytest.mark.parametrize("path", ["/", "/api/desk", "/wrong/", "/secre/api/project", "/å/page.js"])
def test_nothing_is_served_without_the_token(client, path):
    assert client.get(path).status_code == client.post(path, json=LOOK).status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:5000", "Origin": "http://127.0.0.1:5000"}, 200),
        ({"Host": "[::1]:5000"}, 200),
        ({"Host": "example.org", "Origin": "http://example.org"}, 403),
        ({"Host": "localhost.example.org"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(client, headers, status):
    assert client.post("/secret/api/desk", json=LOOK, headers=headers).status_code == status


@pytest.mark.parametrize(
    "body",
    [
        [],
        {},
        LOOK | {"action": "x"},
        LOOK | {"annotator": "a\0"},
        LOOK | {"tab": 1},
        LOOK | {"x": 1},
    ],
)
def test_a_malformed_request_gets_a_message(client, body):
    response = client.post("/secret/api/desk", json=body)
    assert (response.status_code, "error" in response.json) == (400, True)


def test_the_page_may_load_nothing_from_elsewhere(client):
    with client.get("/secret/") as response:
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    for path in (ROOT / "pal/web/static").iterdir():
        assert not re.search("https?:|innerHTML", path.read_text(encoding="utf-8")), path
