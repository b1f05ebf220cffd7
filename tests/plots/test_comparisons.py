"""The value axis of a comparison's plots."""

import dataclasses
import functools

import jax.numpy as jnp
import numpy as np
import pytest

import lab
from lab.storage import Variable


@functools.cache
def compare_on_offset_quadratic(offset, minimum_values=()):
    offsets = np.array([offset], float)  # An array, so that all offsets share one executable.
    f = lab.Objective(
        lambda x: jnp.sum(offsets + jnp.sum(x**2)), [1, 1], minimum_values=minimum_values
    )
    return lab.compare(f, [lab.GD] * 3, steps=100, trials=8)


def get_final_y_values(axes):
    """Skip the target's line, which has two points."""
    return sorted({line.get_ydata()[-1] for line in axes.lines if len(line.get_ydata()) > 2})


@pytest.mark.parametrize(
    ("offset", "scale"), [(0.028, "log"), (0, "symlog"), (-10, "linear"), (1000, "linear")]
)
def test_plots_show_raw_values_if_the_minimum_is_unknown(offset, scale):
    result = compare_on_offset_quadratic(offset)
    curve_axes, sensitivity_axes = result.plot().axes
    assert get_final_y_values(curve_axes) == pytest.approx([offset])
    assert sensitivity_axes.lines[-1].get_ydata() == pytest.approx([offset])  # The tuned marker.
    for axes in (curve_axes, sensitivity_axes):
        low, high = axes.get_ylim()
        assert (axes.get_ylabel(), axes.get_yscale()) == ("f", scale)
        assert low < offset and result.problems[0]["start_value"] < high


def test_close_losses_are_drawn_at_their_values():
    result, losses = compare_on_offset_quadratic(0.028), [0.028, 0.037, 0.055]
    curve = result["curve"].copy()
    curve[0, :, :, -1] = np.array(losses)[:, None]
    variables = result.variables | {"curve": Variable(result.variables["curve"].dims, curve)}
    (axes,) = dataclasses.replace(result, variables=variables).plot("curves").axes
    assert get_final_y_values(axes) == losses


def test_global_minimum_is_subtracted_and_local_minimum_is_not():
    global_axes, local_axes = (
        compare_on_offset_quadratic(1000, (minimum,)).plot("curves").axes[0]
        for minimum in (1000, 1001)
    )
    assert global_axes.get_ylabel() == "(f − f*) / (f₀ − f*)" and local_axes.get_ylabel() == "f"
    assert get_final_y_values(global_axes) == pytest.approx([1e-8])


def test_file_without_is_minimum_known_plots_raw_values(tmp_path):
    result = compare_on_offset_quadratic(1000, (1000,))
    problem = {key: value for key, value in result.problems[0].items() if key != "is_minimum_known"}
    loaded = lab.load(dataclasses.replace(result, problems=[problem]).save(tmp_path / "old.nc"))
    assert str(loaded) == str(result) and loaded.plot("curves").axes[0].get_ylabel() == "f"


def test_profile_is_zero_if_no_run_reaches_the_target():
    result = compare_on_offset_quadratic(0.028)
    dims, evaluations = result.variables["evaluations"]
    variables = result.variables | {"evaluations": Variable(dims, evaluations + np.inf)}
    (axes,) = dataclasses.replace(result, variables=variables).plot("performance").axes
    assert get_final_y_values(axes) == [0]
