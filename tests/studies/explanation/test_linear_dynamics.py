"""Only a linear, time-invariant rule has linear dynamics."""

import optax
import pytest

import lab
from lab.optimizers import as_optimizer
from lab.studies.explanation.linear_dynamics import extract_linear_dynamics


@pytest.mark.parametrize("optimizer", [lab.Adam(0.1), lab.SignGD(), lab.LBFGS(), optax.lbfgs()])
def test_nonlinear_optimizer_has_no_linear_dynamics(optimizer):
    assert extract_linear_dynamics(as_optimizer(optimizer), {}) is None
