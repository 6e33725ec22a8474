"""The page's logic in JavaScript, which needs neither a browser nor a server."""

import subprocess
from pathlib import Path

import pytest

from tests.browsers import program

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.test.mjs"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_in_node(script):
    result = subprocess.run([program("node"), script], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
