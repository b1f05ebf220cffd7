"""Maximum-likelihood fits, compared with scipy.stats."""

from typing import NamedTuple

import jax
import numpy as np
import pytest
from model_datasets import CANCER_X
from scipy import stats
from sklearn import datasets

import lab
import objectives


class LikelihoodCase(NamedTuple):
    sample: np.ndarray
    family: stats.rv_continuous | stats.rv_discrete
    fit_options: dict  # For scipy: a continuous family's fixed values, or a discrete one's bounds.
    trials: int | None = None


COUNTS = datasets.load_linnerud().data[:, 0]
CASES = {
    "normal": LikelihoodCase(CANCER_X[:, 3] + 1e6, stats.norm, {}),
    "beta": LikelihoodCase(CANCER_X[:, 4], stats.beta, {"floc": 0, "fscale": 1}),
    "chi-squared": LikelihoodCase(CANCER_X[:, 1], stats.chi2, {"floc": 0, "fscale": 1}),
    "Poisson": LikelihoodCase(COUNTS, stats.poisson, {"mu": (1, 20)}),
    "binomial": LikelihoodCase(COUNTS, stats.binom, {"n": (20, 20), "p": (0, 1)}, trials=20),
}


@pytest.mark.parametrize("name", CASES)
def test_fit_matches_scipy(name):
    case = CASES[name]
    sample, fixed_parameters = case.sample, [case.trials] if case.trials else []
    model = objectives.likelihood(sample, name, trials=case.trials, held_out=sample[:9])
    run = lab.minimize(model)
    fitted = case.family(*fixed_parameters, *run.x)
    if isinstance(case.family, stats.rv_discrete):
        scipy_parameters = stats.fit(case.family, sample, case.fit_options).params
        expected, density = scipy_parameters[len(fixed_parameters) : -1], fitted.pmf
    else:
        expected, density = case.family.fit(sample, **case.fit_options)[: run.x.size], fitted.pdf
    np.testing.assert_allclose(run.x, expected, rtol=1e-5)
    np.testing.assert_allclose(model.predict(run.x), density(sample), rtol=1e-5)
    np.testing.assert_allclose(model.cdf(run.x, sample), fitted.cdf(sample), rtol=1e-6)
    assert run.held_out_value == pytest.approx(-np.log(density(sample[:9])).mean(), rel=1e-5)
    assert run.status == "minimum"
    assert np.isnan(jax.jit(model)(-run.x))
    assert model.plot(run.x).axes[0].patches


@pytest.mark.parametrize(
    ("sample", "distribution", "message"),
    [
        ([0.5, 1], "beta", r"sample\[1\] is 1, but a beta"),
        ([1, 2], "binomial", "needs trials"),
        ([0, 0], "poisson", "Every value of sample is 0"),
        ([2, 2], "normal", "Every value of sample is 2"),
    ],
)
def test_invalid_input_is_rejected(sample, distribution, message):
    with pytest.raises(lab.InputError, match=message):
        objectives.likelihood(sample, distribution)
