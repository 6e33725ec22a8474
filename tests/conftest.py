from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from pal.cli import main
from tests.helpers import make_project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=80,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project")


@pytest.fixture
def pal(capsys):
    """Run a command in this process. It must succeed, unless `fails` says otherwise."""

    def run(command, root, *arguments, fails=False):
        where = [f"--project={root}"] if root else []
        result = Result(main([command, *where, *map(str, arguments)]), *capsys.readouterr())
        assert (result.status != 0) == fails, result
        return result

    return run
