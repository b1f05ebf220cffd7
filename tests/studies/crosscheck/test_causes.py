"""Diagnoses from scale factors and decay rates, without a replay."""

import numpy as np
import pytest

from lab.studies.crosscheck.causes import compare_decay_rates, describe_scale_factor
from lab.studies.crosscheck.measurements import DecayRates

STEPS = np.arange(1, 1001)
M_CORRECTION, V_CORRECTION = 1 - 0.9**STEPS, np.sqrt(1 - 0.999**STEPS)


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        (np.full(len(STEPS), 0.25), "every update is 0.25 times"),
        (np.full(len(STEPS), -2.0), "a flipped sign, and a different learning rate"),
        (M_CORRECTION, "optimizer lacks it for the first moment"),
        (1 / V_CORRECTION, "optimizer lacks it for the second moment"),
        (V_CORRECTION / M_CORRECTION, "reference lacks it for the first and second moment"),
        (0.99**STEPS, "a schedule"),
    ],
)
def test_scale_factor_identifies_the_cause(factor, expected):
    with np.errstate(all="ignore"):
        assert expected in describe_scale_factor(factor, STEPS)


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        (DecayRates("adaptive", 0.999, 0.9), ["swapped betas"]),
        (DecayRates("adaptive", 0.9, 0.99), ["a different decay rate, perhaps a default"]),
        (DecayRates("adaptive", 0.9, 0.999), []),
        (DecayRates("sign", 0.999, 0.9), []),
        (None, []),
    ],
)
def test_decay_rates_are_compared_only_within_one_form(rates, expected):
    causes = compare_decay_rates(rates, DecayRates("adaptive", 0.9, 0.999))
    assert [cause.partition(":")[0] for cause in causes] == expected
