"""The axes and the arguments of `sweep`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab
import objectives


def test_axis_order():
    over = {"momentum": [0.1, 0.2, 0.3], "learning_rate": [0.1, 0.2]}
    data = lab.sweep(objectives.bowl(), lab.Momentum(), over, starts=np.ones((4, 2)), seeds=5).data
    assert data["x"].dims == ("momentum", "learning_rate", "start", "seed", "parameter")
    assert data["x"].shape == (3, 2, 4, 5, 2)


def test_table_has_every_run_and_summary_reports_unused_seeds():
    grid = lab.sweep(objectives.bowl(), lab.GD(), {"learning_rate": np.arange(1, 11) / 30}, seeds=3)
    assert grid.table["steps"].tolist() == grid.data["steps"].values.ravel().tolist()
    assert "seeds changed nothing" in grid.summary


def test_seeds_sample_the_start():
    f = lab.Objective(lambda x: x @ x, lambda key: jax.random.normal(key, (3,)))
    data = lab.sweep(f, lab.GD(0.1), seeds=3, steps=2).data
    assert len(np.unique(data["value"])) == 3
    assert data["x"][2].values == approx(lab.minimize(f, lab.GD(0.1), seed=2, steps=2).x)


def test_starts_may_be_a_list_of_pytrees():
    starts = [{"a": 1.0, "b": [2, 3]}, {"a": 4.0, "b": [5, 6]}]
    grid = lab.sweep(lambda p: p["a"] ** 2 + p["b"] @ p["b"], lab.GD(0.25), starts=starts, steps=1)
    assert grid.data["x"].values.tolist() == [[0.5, 1, 1.5], [2, 2.5, 3]]
    assert grid.data["parameter"].values.tolist() == ["a", "b[0]", "b[1]"]


def test_race_deduplicates_labels():
    race = lab.race(objectives.bowl(), [lab.GD(0.1), lab.GD(0.5), "newton", "Newton"])
    assert list(race) == ["GD(learning_rate=0.1)", "GD(learning_rate=0.5)", "Newton", "Newton #2"]


def compute_ridge_loss(w, ridge, A, b):
    return jnp.sum((A @ w - b) ** 2) + ridge * w @ w


@pytest.mark.parametrize("problem_count", [3, 1500])
def test_batched_args_solve_one_problem_per_index(problem_count):
    random = np.random.default_rng(0)
    A, b = random.normal(size=(problem_count, 5, 2)), random.normal(size=(problem_count, 5))
    grid = lab.sweep(compute_ridge_loss, lab.BFGS(), start=[0, 0], args=(0.5,), batched_args=(A, b))
    expected = np.linalg.solve(A.mT @ A + 0.5 * np.eye(2), A.mT @ b[..., None])[..., 0]
    assert grid.data["x"].dims == ("problem", "parameter")
    assert (grid.data["status"] == "minimum").all()
    np.testing.assert_allclose(grid.data["x"], expected, atol=1e-8)


def test_batched_args_combine_with_other_axes_and_survive_a_file(tmp_path):
    def f(x, terms):
        return terms["curvature"] * (x - terms["center"]) ** 2

    terms = {"curvature": [1.0, -1.0, np.nan], "center": [3.0, 0.0, 0.0]}
    arguments = f, lab.GD(), {"learning_rate": [0.25, 0.5]}
    options = {"starts": [0.0, 1.0], "checkpoint": tmp_path / "checkpoint"}
    grid = lab.sweep(*arguments, batched_args=(terms,), **options)
    assert grid.data["status"].dims == ("problem", "learning_rate", "start")
    expected = [["minimum", "minimum"], ["maximum", "diverged"], ["diverged", "diverged"]]
    assert grid.data["status"].values[:, 1].tolist() == expected
    assert lab.load(grid.save(tmp_path / "grid.nc")).data.identical(grid.data)
    with pytest.raises(lab.InputError, match=r"differs in: batched_args\."):
        lab.sweep(*arguments, batched_args=(terms | {"center": [3.0, 1.0, 0.0]},), **options)


def test_batched_args_reach_minibatch_and_held_out_losses():
    f = lab.Objective.from_data(
        lambda w, rows, shift: jnp.mean((w - rows - shift) ** 2), np.ones(5), 0.0, held_out=[3.0]
    )
    data = lab.sweep(f, lab.GD(0.5), batched_args=([0.0, 10.0],), batch_size=2, steps=3).data
    assert data["x"].values.tolist() == [[1], [11]]
    assert data["held_out_value"].values.tolist() == [4, 4]


@pytest.mark.parametrize(
    "batched_args", [(np.ones(3), np.ones(2)), (1.0,), (np.ones(0),), (np.ones(2), "text"), ()]
)
def test_batched_args_need_one_leading_axis(batched_args):
    with pytest.raises(lab.InputError, match="batched_args must be numeric arrays with one lead"):
        lab.sweep(lambda x, *args: x**2, lab.GD(), start=0, batched_args=batched_args)
