import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from pal.learning.models.lbfgs import minimise


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_finds_what_scipy_finds(dtype):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(200, 30)) * rng.uniform(0.1, 3, 30)).astype(dtype)

    def logistic(point):
        margins = rows @ point
        value = np.logaddexp(0, margins).sum() + point @ point / 2
        return float(value), rows.T @ expit(margins) + point

    expected = minimize(logistic, np.zeros(30), jac=True, method="L-BFGS-B", tol=1e-12).x
    found = minimise(logistic, np.zeros(30, dtype), 500, 1e-12)
    assert (found.dtype, found) == (dtype, pytest.approx(expected, abs=2e-3))


def test_it_steps_back_from_where_the_function_overflows():
    def steep(point):
        return (float(point @ point), 2 * point) if abs(point[0]) < 0.3 else (np.nan, point)

    assert minimise(steep, np.array([0.2]), 50, 0) == pytest.approx(0, abs=1e-6)
