import re
import subprocess
import sys

from tests.helpers import ROOT

LAYERS = ["formats", "learning", "evaluation", "project", "web", "cli"]


def test_a_package_imports_only_from_those_below_it():
    for height, layer in enumerate(LAYERS):
        for path in (ROOT / "pal" / layer).glob("*.py"):
            imported = set(re.findall(r"from pal\.(\w+)", path.read_text(encoding="utf-8")))
            assert not imported & set(LAYERS[height + 1 :]), path


def test_help_and_import_load_no_numerical_library():
    code = (
        "import sys, pal.cli, pal.project.importing; pal.cli.build_parser();"
        "print({'numpy', 'scipy', 'sklearn', 'gensim'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
