"""The hyperparameter search, on the closed-form loss curves of gradient descent."""

import numpy as np
import pytest

from lab.studies.comparison.search_space import SearchRange
from lab.studies.comparison.tuning import Tuner

STEPS = np.arange(101)
DEFAULTS = {"learning_rate": 1e-3}


@np.errstate(over="ignore")
def compute_gd_curves(configurations, scale=1):
    """Return f = scale·x² along gradient descent from x = 1, as [configuration, seed, row]."""
    rates = np.array([configuration["learning_rate"] for configuration in configurations])
    return scale * (1 - 2 * scale * rates[:, None, None]) ** (2 * STEPS)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_search_finds_the_learning_rate_at_any_scale_within_the_budget(scale):
    result = Tuner(lambda trials: compute_gd_curves(trials, scale), 1e-6, 32).tune(DEFAULTS, {}, 0)
    assert len(result.trials) == 32
    assert scale * result.trials[0]["learning_rate"] == pytest.approx(0.5, rel=0.25)


def test_fastest_trial_is_a_finalist_regardless_of_its_final_value():
    def compute_curves(configurations):
        """At learning rates above 0.1, the last step returns to f = 1."""
        curves = compute_gd_curves(configurations)
        curves[[each["learning_rate"] > 0.1 for each in configurations], :, -1] += 1
        return curves

    trials = Tuner(compute_curves, 1e-6, 32).tune(DEFAULTS, {}, 0).trials
    best_steps, _, third_steps = (compute_curves(trials[:3])[:, 0] <= 1e-6).argmax(axis=1)
    assert best_steps > 30 and 0 < third_steps < 10


def test_trials_are_seeded_and_cover_each_range():
    defaults = DEFAULTS | {"momentum": 0.9}
    ranges = {"learning_rate": SearchRange(0.1, 0.5), "momentum": SearchRange(0, 1)}
    first, repeated, other = (
        Tuner(compute_gd_curves, 1e-6, 32).tune(defaults, ranges, seed).trials for seed in (0, 0, 1)
    )
    assert first == repeated != other
    for name, bounds in ranges.items():
        counts, _ = np.histogram([trial[name] for trial in first], bins=8, range=bounds)
        assert counts.sum() == 32 and counts.min() >= 2
