import pytest

from pal.evaluation.stopping import Check, advise

PLENTY = {"drug": 500}


def check(tokens, chunks, shifted=0):
    found = {str(n): [f"{int(n < shifted)} 2 drug"] for n in range(chunks)}
    return Check(tokens, ["drug"], 0.1, [], {str(n): [] for n in range(1000)} | found)


def test_it_advises_stopping_when_models_far_apart_agree():
    assert advise([check(1000, 500), check(2000, 500, shifted=2)], PLENTY).stop


@pytest.mark.parametrize(
    ("checks", "labelled", "reason"),
    [
        ([], PLENTY, "too early"),
        ([check(1000, 500), check(1050, 500), check(1100, 500)], PLENTY, "too early"),
        ([check(1000, 0), check(2000, 0)], PLENTY, "too few chunks"),
        ([check(1000, 5), check(2000, 5)], PLENTY, "too few chunks"),
        ([check(1000, 500, 100), check(1990, 500), check(2000, 500)], PLENTY, "agree on 80.0%"),
        ([check(1000, 500), check(2000, 500)], {"drug": 3}, "examples of drug"),
    ],
)
def test_it_is_not_fooled(checks, labelled, reason):
    advice = advise(checks, labelled)
    assert not advice.stop
    assert reason in advice.reason
