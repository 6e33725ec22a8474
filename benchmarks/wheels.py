"""Where PAL and each extra install from wheels alone, by uv's resolver. It needs Python 3.11."""

import subprocess
import sys
from pathlib import Path

import tomllib

ROOT = Path(__file__).parents[1]
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
EXTRAS = ("encoder", "spacy", "parquet", "dask")
PLATFORMS = {
    "Linux, x86": "x86_64-manylinux_2_28",
    "Linux, ARM": "aarch64-manylinux_2_28",
    "macOS, Intel": "x86_64-apple-darwin",
    "macOS, ARM": "aarch64-apple-darwin",
    "Windows, x86": "x86_64-pc-windows-msvc",
    "Windows, ARM": "aarch64-pc-windows-msvc",
}


def resolves(requirements: list[str], platform: str, python: str) -> bool:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--only-binary=:all:"]
    command += [f"--python-platform={platform}", f"--python-version={python}"]
    done = subprocess.run(command, input="\n".join(requirements), capture_output=True, text=True)
    if done.returncode and "No solution found" not in done.stderr:
        sys.exit(done.stderr)
    return not done.returncode


def verdict(platform: str, python: str) -> str:
    plain = (ROOT / "requirements.txt").read_text().splitlines()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    if resolves(plain + [line for name in EXTRAS for line in extras[name]], platform, python):
        return "All"
    if not resolves(plain, platform, python):
        return "None"
    lacking = [name for name in EXTRAS if not resolves(plain + extras[name], platform, python)]
    return f"All but {', '.join(lacking)}" if lacking else "Not all at once"


if __name__ == "__main__":
    print("| Python |", " | ".join(PYTHONS), "|\n|" + "---|" * (len(PYTHONS) + 1))
    for name, platform in PLATFORMS.items():
        print("|", name, "|", " | ".join(verdict(platform, v) for v in PYTHONS), "|", flush=True)
