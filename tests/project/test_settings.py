import sys

import pytest

from pal.errors import PalError
from pal.project.folders import locate
from pal.project.settings.values import NAMES, Settings
from tests.helpers import LABELS, ROOT


def load(tmp_path, text):
    (tmp_path / "settings.py").write_bytes(text.encode())
    return locate(str(tmp_path))


def test_a_file_in_the_style_of_the_original_loads(tmp_path):
    text = (
        "\ufefffrom classify_and_select import StructuredModelFrankWolfeSSVM\n"
        "from classify_and_select import NonStructuredLogisticRegression\n"
        f"{LABELS}model_type = StructuredModelFrankWolfeSSVM\n"
        "model_path = '/no/such/vectors.bin'\nsemantic_vector_length = 300\nmax_df_context = 0.8\n"
    )
    project = load(tmp_path, text.replace("\n", "\r\n"))
    assert project.settings.model_type == "StructuredModelFrankWolfeSSVM"
    assert (project.settings.types, project.notes) == (("drug", "disorder"), [])
    assert "classify_and_select" not in sys.modules


def test_every_default_is_an_allowed_value(tmp_path):
    text = "".join(f"{name} = {getattr(Settings(), name)!r}\n" for name in NAMES) + LABELS
    assert load(tmp_path, text).settings.model_type == "ChainCRF"


def test_every_setting_is_documented():
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nr_of_samples = 0", "nr_of_samples must be a whole number from 1 up, not 0"),
        ("nr_of_samples = '5'", "nr_of_samples must be a whole number"),
        ("nr_of_samples = True", "nr_of_samples must be a whole number"),
        ("model_type = 'crf'", 'model_type must be one of "ChainCRF"'),
        ("inactive_learning = 'no'", "inactive_learning must be True or False"),
        ("c_value = float('nan')", "c_value must be a number above 0"),
        ("max_df_context = 1.5", "max_df_context must be .* a share"),
        ("maximum_samples_to_search_among = 'any'", "or 'all', not 'any'"),
        ("minority_classes = 'B-drug'", "minority_classes must be a list"),
        ("minority_classes = ['drug']", "labels that start with 'B-' or 'I-'"),
        ("minority_classes = [f'B-{n}' for n in range(101)]", "at most 100 types"),
        ("del minority_classes", "minority_classes is missing"),
        ("tolabel_data_dir = 'labelled/'", "must be different folders"),
        ("whether_to_use_word2vec = True", "model_path must name a vector file"),
        ("nr_of_sample = 5", "Did you mean nr_of_samples"),
        ("number_of_samples = 5", "Did you mean nr_of_samples"),
        ("use_word2vec = True", "Did you mean whether_to_use_word2vec"),
        ("C_value = 5", "Did you mean c_value"),
        ("nr_of_samples = = 5", "line 2: not valid Python"),
        ("model_type = ChainCRF", "line 2: NameError.*quotes"),
        ("raise SystemExit", "line 2: SystemExit"),
    ],
)
def test_a_mistake_names_the_setting_and_what_is_allowed(tmp_path, line, message):
    with pytest.raises(PalError, match=message):
        load(tmp_path, LABELS + line)


def test_helper_names_are_left_alone_and_unused_ones_pointed_out(tmp_path):
    project = load(tmp_path, LABELS + "samples = 3\nnr_of_samples = samples\ncolour = 'red'\n")
    assert project.settings.nr_of_samples == 3
    assert project.notes == ["colour in settings.py is not a setting, and has no effect."]


def test_a_project_is_named_by_a_dotted_or_an_ordinary_path(tmp_path):
    for name in ("data/one", "v1.2"):
        (tmp_path / name).mkdir(parents=True)
        load(tmp_path / name, LABELS)
    assert locate("data.one", tmp_path).root == locate("data/one", tmp_path).root
    assert locate("v1.2", tmp_path).root == tmp_path / "v1.2"
    with pytest.raises(PalError, match=r"no settings\.py"):
        locate("data.two", tmp_path)
