"""The files that make a project safe to keep in git."""

import re

from pal.project.folders import Project


def git_files(project: Project) -> dict[str, bytes]:
    """The content of .gitignore and .gitattributes, with PAL's rules after any that they have."""

    def pattern(name: str) -> str:
        return "/" + re.sub(r"[\s*?\[\]\\]", "?", name)

    pool, skipped = (
        pattern(project.relative(p)) for p in (project.pool_path, project.skipped_path)
    )
    copies = pattern(project.relative(project.pool_copy("\0"))).replace("\0", "[0-9]*")
    report = project.relative(project.output_dir / "report.html")
    rules = {
        ".gitignore": [
            "# PAL: caches, work in flight, and what a command can make again",
            *(".pal/", ".*.staged", "__pycache__/", copies, "/export/", pattern(report)),
            pattern(project.relative(project.model_dir / "model.npz")),
        ],
        ".gitattributes": [
            "# PAL: offsets count line ends, so git must not convert them",
            "* -text",
            "# PAL repairs these two after a merge. Of the pool, either side will do.",
            f"{pool} -merge",
            f"{skipped} merge=union",
        ],
    }
    files = {}
    for name, lines in rules.items():
        path = project.root / name
        own = path.read_bytes() if path.exists() else b""
        if new := [line for line in map(str.encode, lines) if line not in own.splitlines()]:
            files[name] = b"\n".join([own.rstrip(b"\r\n"), *new, b""]).lstrip(b"\n")
    return files
