"""Global search by a sweep over starts: its distinct minima and their basins."""

import numpy as np
import pytest

import lab
import objectives
from objectives import formula

HIMMELBLAU = objectives.himmelblau()
SORTED_MINIMIZERS = sorted(map(list, HIMMELBLAU.minima))


def sweep_himmelblau(optimizer, seed):
    starts = np.random.default_rng(seed).uniform(-5, 5, (1500, 2))
    return lab.sweep(HIMMELBLAU, optimizer, starts=starts)


@pytest.mark.parametrize("optimizer", [lab.BFGS(), lab.Adam(0.05), lab.Newton()])
def test_sweep_lists_distinct_minima_and_the_basin_of_each_run(optimizer, tmp_path):
    sweep = lab.load(sweep_himmelblau(optimizer, seed=0).save(tmp_path / "basins.nc"))
    minimizers, basins = np.stack(sweep.minima["x"]), sweep.basins.values
    np.testing.assert_allclose(sorted(minimizers.tolist()), SORTED_MINIMIZERS, atol=1e-6)
    is_minimum = sweep.data["status"].values == "minimum"
    assert np.array_equal(basins >= 0, is_minimum)
    assert np.bincount(basins[is_minimum]).tolist() == sweep.minima["runs"].tolist()
    expected_x = minimizers[basins[is_minimum]]
    np.testing.assert_allclose(sweep.data["x"][is_minimum], expected_x, atol=0.02)
    assert len(sweep.plot("basins").legends[0].get_texts()) == 4 + (not is_minimum.all())


@pytest.mark.parametrize("seed", range(3))
def test_minima_of_equal_value_are_sorted_by_coordinates(seed):
    minimizers = np.stack(sweep_himmelblau(lab.BFGS(), seed).minima["x"])
    np.testing.assert_allclose(minimizers, SORTED_MINIMIZERS, atol=1e-6)


def test_saddle_is_not_clustered_with_a_nearby_minimum():
    starts = np.column_stack([np.linspace(1e3, 1e6, 1200), np.resize([1, 0.9, 1, 0], 1200)])
    data = lab.sweep(formula("x^2 + (y^2 - 1)^2"), lab.Newton(), starts=starts).data
    assert np.array_equal(data["status"], np.where(starts[:, 1] == 0, "saddle", "minimum"))
