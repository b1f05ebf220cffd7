"""The objective is traced on every call, so a change in anything that it reads takes effect."""

import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.interpolate import RegularGridInterpolator
from pytest import approx

import lab
import objectives

SETTINGS = {"center": 1.0}


CENTER = np.ones(1)


def subtract_center(x):
    return x - SETTINGS["center"]


def test_changed_scalar_takes_effect():
    def f(x):
        return (x - center) ** 2

    for center in (1.0, 2.0):
        assert lab.minimize(f, lab.GD(0.3), 0).x == approx(center)


def test_changed_state_takes_effect(monkeypatch):
    holder, cell, module = types.SimpleNamespace(center=1.0), [1.0], types.ModuleType("mine")
    module.center, numbers = 1.0, iter([1.0, 2.0])
    wrapped_centers, tagged = [1.0], lambda: None
    wrapped, tagged.center = lab.Objective(lambda x: (x - wrapped_centers[0]) ** 2), 1.0
    cases = [
        (lambda x: subtract_center(x) ** 2, lambda: monkeypatch.setitem(SETTINGS, "center", 2.0)),
        (lambda x: jnp.sum((x - CENTER) ** 2), lambda: CENTER.fill(2)),
        (lambda x: (x - holder.center) ** 2, lambda: setattr(holder, "center", 2.0)),
        (lambda x: (x - module.center) ** 2, lambda: setattr(module, "center", 2.0)),
        (lambda x, cell=cell: (x - cell[0]) ** 2, lambda: cell.insert(0, 2.0)),
        (lambda x: wrapped(x), lambda: wrapped_centers.insert(0, 2.0)),
        (lambda x: (x - tagged.center) ** 2, lambda: setattr(tagged, "center", 2.0)),
        (lambda x: (x - next(numbers)) ** 2, lambda: None),
    ]
    for f, change in cases:
        before = lab.minimize(f, lab.GD(0.5), 0.0).x
        change()
        assert (before, lab.minimize(f, lab.GD(0.5), 0.0).x) == (1, 2)


@pytest.mark.parametrize("rows", [20_000, 40_000])
def test_change_in_one_of_many_rows_takes_effect(rows):
    data = np.zeros(rows)
    f = lambda x: (x - jnp.sum(data)) ** 2  # noqa: E731
    for total in (1, 2):
        data[rows // 2] = total
        assert lab.minimize(f, lab.GD(0.5), 0.0).x == total


def test_changed_global_of_a_loss_takes_effect(monkeypatch):
    class Shifted(objectives.logistic_regression):
        def loss(self, x, batch):
            return jnp.sum(subtract_center(x) ** 2)

    from_data = lab.Objective.from_data(
        lambda x, rows: jnp.mean(subtract_center(x) ** 2 + rows), np.ones(4), 0.0
    )
    models = from_data, Shifted([1, 2, 3, 4], [0, 1, 0, 1])
    for center in (1, 2):
        monkeypatch.setitem(SETTINGS, "center", center)
        for f in models:
            assert np.all(lab.minimize(f, lab.GD(0.5), batch_size=2, steps=1).x == center)


def test_global_behind_np_vectorize_takes_effect(monkeypatch):
    get_center = np.vectorize(lambda _: SETTINGS["center"])

    def f(x):
        return (x - get_center(0)) ** 2

    for center in (1.0, 2.0):
        monkeypatch.setitem(SETTINGS, "center", center)
        run = lab.minimize(f, lab.GD(0.5), 0.0)
        assert (run.x, run.value) == (center, f(run.x))


def test_reassigned_interpolator_values_take_effect():
    nodes = np.linspace(0, 4, 5)
    interpolator = RegularGridInterpolator((nodes,), nodes)

    def f(x):
        return jnp.sum((interpolator(x) - 1) ** 2)

    for slope in (1.0, 0.8):
        interpolator.values = jnp.asarray(slope * nodes)
        run = lab.minimize(f, lab.GD(0.4), [1.4])
        assert (run.x, run.value) == (approx([1 / slope]), approx(float(f(run.x)), abs=1e-20))


def test_redefined_callback_takes_effect_and_invalidates_a_checkpoint(tmp_path):
    def f(x):
        center = jax.pure_callback(
            lambda: np.float64(get_center()), jax.ShapeDtypeStruct((), float)
        )
        return (x - center) ** 2

    def run_sweep():
        return lab.sweep(f, lab.GD(0.5), starts=[0.0], checkpoint=tmp_path).best().x

    get_center = lambda: 1  # noqa: E731
    assert run_sweep() == run_sweep() == 1
    get_center = lambda: 2  # noqa: E731
    assert lab.minimize(f, lab.GD(0.5), 0.0).x == 2
    with pytest.raises(lab.InputError, match="differs in: objective code or data"):
        run_sweep()


def test_objective_may_read_a_masked_array():
    data = np.ma.array([1.0, 3.0, 50.0], mask=[False, False, True])
    assert lab.minimize(lambda x: (x - data.mean()) ** 2, lab.GD(0.5), 0.0).x == 2


def test_changed_second_derivative_rule_takes_effect():
    def minimize_with_curvature(curvature):
        f, derivative = jax.custom_jvp(lambda x: x**2), jax.custom_jvp(lambda x: 2 * x)
        f.defjvps(lambda tangent, _, x: derivative(x) * tangent)
        derivative.defjvps(lambda tangent, _, x: curvature * tangent)
        return lab.minimize(f, lab.GD(0.1), 0.0).status

    assert list(map(minimize_with_curvature, [2.0, -2.0])) == ["minimum", "maximum"]
