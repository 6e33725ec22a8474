import subprocess
import sys


def test_help_loads_no_numerical_library():
    code = (
        "import sys, pal.cli; pal.cli.build_parser();"
        "print({'numpy', 'scipy', 'sklearn', 'gensim'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_status_and_import_load_no_learning_library():
    code = (
        "import sys, pal.actions.import_, pal.actions.status, pal.project.access;"
        "print({'scipy', 'sklearn', 'gensim'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
