import os
import shutil
import subprocess

from msgspec.structs import replace

from pal.project.folders import locate
from pal.project.store.lock import make_state_dir
from pal.web.address import LinkChanges, listen, write_address


def address(root, port=None, renew=False):
    make_state_dir(project := locate(str(root)))
    listener, found = listen(project, "127.0.0.1", port, renew)
    write_address(project, found)
    with listener:
        return listener.getsockname()[1], found.secret


def test_it_stays_until_a_new_one_is_asked_for(project):
    first = address(project)
    assert address(moved := project.rename(project.with_name("moved"))) == first
    assert address(moved, port=0)[1] == first[1]
    assert address(moved, renew=True)[1] != first[1]


def test_a_copy_of_the_project_has_its_own(project):
    first = address(project)
    assert address(shutil.copytree(project, project.with_name("copy")))[1] != first[1]


def test_the_secret_is_private_and_out_of_git(project):
    secret = address(project)[1]
    (path,) = (p for p in project.rglob("*") if p.is_file() and secret.encode() in p.read_bytes())
    assert os.name != "posix" or path.stat().st_mode & 0o077 == 0
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    assert subprocess.run(["git", "check-ignore", "-q", path], cwd=project).returncode == 0


def test_a_port_that_is_taken_gives_a_new_address_and_a_note(project):
    make_state_dir(located := locate(str(project)))
    first, old = listen(located, "127.0.0.1", None, False)
    write_address(located, old := replace(old, links=LinkChanges(["A"]).made_to(())))
    second, new = listen(located, "127.0.0.1", None, False)
    with first, second:
        assert "is taken" in located.notes[-1]
    assert [link.person for link in new.links] == [link.person for link in old.links]
    assert {old.secret, old.links[0].secret}.isdisjoint({new.secret, new.links[0].secret})
