"""Personal links, and the names by which the page may be reached."""

import re

import pytest

from pal.errors import PalError
from pal.project.folders import locate
from pal.web.address import Address, write_address
from pal.web.gate import Gate, public_url
from pal.web.server import create_app

LOOK = {"action": "look", "tab": "t", "annotator": "someone else", "mode": "plain"}


@pytest.fixture
def client(served, open_tab):
    folder = locate(str(served)).state_dir.resolve()
    write_address(locate(str(served)), Address(1, "s" * 32, str(folder), 0, "http://localhost"))
    gate = Gate("127.0.0.1")
    return create_app(
        open_tab(served).desk, "s" * 32, gate, lambda link: {"link": link}
    ).test_client()


def links(said):
    return {(name, role): url for name, role, url in re.findall(r"(.+), (\w+):\n  (\S+)", said)}


def test_links_are_made_and_revoked_while_the_page_runs(served, client, pal):
    first = links(pal("annotate", served, "--link", "one,två", "--adjudicator", "one").out)
    assert list(first) == [("one", "annotator"), ("två", "annotator"), ("one", "adjudicator")]
    for (name, role), url in first.items():
        assert client.get(f"{url}api/project").json["link"] == [name, role == "annotator"]
    assert links(pal("annotate", served, "--link", "ONE").out) == first
    assert "no link for three" in pal("annotate", served, "--revoke", "three", fails=True).err
    pal("annotate", served, "--revoke", "One")
    statuses = [client.post(f"{url}api/desk", json=LOOK).status_code for url in first.values()]
    assert statuses == [403, 200, 403]
    renewed = links(pal("annotate", served, "--revoke", "två", "--link", "två").out)
    assert [
        client.get(addresses["två", "annotator"]).status_code for addresses in (first, renewed)
    ] == [
        403,
        200,
    ]


def test_an_address_without_its_last_slash_leads_to_the_page(client):
    assert client.get("/" + "s" * 32).location == "s" * 32 + "/"


@pytest.mark.parametrize(
    ("host", "origin", "is_admitted"),
    [
        ("127.0.0.1:8400", "https://example.org", True),
        ("example.org", "https://example.org", True),
        ("example.org:443", None, True),
        ("127.0.0.1:8400", "http://127.0.0.1:8400", True),
        ("example.org", "http://example.org", False),
        ("example.org", "https://example.org:8443", False),
        ("127.0.0.1:8400", "https://example.com", False),
        ("example.com", "https://example.org", False),
    ],
)
def test_a_public_address_admits_its_own_pages_only(host, origin, is_admitted):
    gate = Gate("127.0.0.1", public_url("HTTPS://Example.org:443/pal/"))
    assert gate.admits(host, origin) == is_admitted
    assert gate.base(8400) == "https://example.org/pal"


@pytest.mark.parametrize(
    "text", ["example.org", "ftp://example.org", "https://a:b", "https://a/?b"]
)
def test_a_public_address_must_be_a_plain_one(text):
    with pytest.raises(PalError, match="--public-url"):
        public_url(text)
