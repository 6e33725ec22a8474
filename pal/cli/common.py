"""What the commands have in common."""

import os
import shlex
import subprocess
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pal.project.folders import Project


def open_project(options: Namespace) -> "Project":
    from pal.project.folders import locate

    return locate(options.project, options.data_directory)


def command_line(project: "Project", command: str, *arguments: str) -> str:
    """A command that the user can paste."""
    where = [] if project.root == Path() else [f"--project={project.root}"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["pal", command, *where, *arguments])
