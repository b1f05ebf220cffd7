"""A result is unchanged by saving and loading, and by pickling."""

import functools
import pickle
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from result_examples import create_result, get_result

import lab

KINDS = ["run", "race", "sweep", "crosscheck"]
assert_identical = functools.partial(np.testing.assert_array_equal, strict=True)


class Weights(NamedTuple):
    slope: float
    bias: float


@pytest.mark.parametrize("kind", KINDS)
def test_loaded_result_equals_saved_result(kind, tmp_path):
    saved = get_result(kind)
    loaded = lab.load(saved.save(tmp_path / "new directory" / "结果.nc"))
    assert (type(loaded), repr(loaded), loaded.setup) == (type(saved), repr(saved), saved.setup)
    np.testing.assert_equal(loaded.get_json_fields(), saved.get_json_fields())
    np.testing.assert_equal(loaded.serialize().groups, saved.serialize().groups)
    expected_page = saved.report(tmp_path / "saved.html").read_bytes()
    assert loaded.report(tmp_path / "loaded.html").read_bytes() == expected_page


@pytest.mark.parametrize("kind", KINDS)
def test_result_is_picklable(kind):
    assert repr(pickle.loads(pickle.dumps(get_result(kind)))) == repr(get_result(kind))


def test_sweep_is_picklable_before_its_properties_are_cached():
    sweep = create_result("sweep")
    assert repr(pickle.loads(pickle.dumps(sweep))) == repr(sweep)


def test_loaded_run_has_the_pytree_structure_of_its_start(tmp_path):
    saved = get_result("run")
    loaded = lab.load(saved.save(tmp_path / "run.nc"))
    jax.tree.map(assert_identical, (loaded.x, loaded.trajectory.x), (saved.x, saved.trajectory.x))


def test_custom_pytree_node_loads_as_a_mapping(tmp_path):
    run = lab.minimize(lambda w: w.slope**2 + w.bias**2, lab.GD(0.25), Weights(2.0, 4.0), steps=1)
    assert lab.load(run.save(tmp_path / "run.nc")).x == {"slope": 1, "bias": 2}


def generate_pytree(rng, depth):
    if not depth or rng.random() < 0.3:
        return rng.normal(size=rng.integers(1, 4, rng.integers(3)))
    children = [generate_pytree(rng, depth - 1) for _ in range(rng.integers(1, 4))]
    keys = rng.choice(["w", "名", "a/b", "$x$", "", "x y"], len(children), replace=False).tolist()
    arrays = [np.asarray(child) if np.isscalar(child) else child for child in children]
    return [dict(zip(keys, arrays, strict=True)), arrays, tuple(arrays)][rng.integers(3)]


def sum_fourth_powers(x):
    return sum(jnp.sum(leaf**4) for leaf in jax.tree.leaves(x))


@pytest.mark.parametrize("seed", range(6))
def test_run_on_a_random_pytree_round_trips(seed, tmp_path):
    rng = np.random.default_rng(seed)
    options = {"dtype": ["float64", "float32"][seed % 2], "record": [True, 3, False][seed % 3]}
    optimizer, start = lab.GD(10 ** rng.uniform(-3, 2)), generate_pytree(rng, 3)
    saved = lab.minimize(sum_fourth_powers, optimizer, start, steps=rng.integers(30), **options)
    loaded = lab.load(saved.save(tmp_path / "run.nc"))
    assert (str(loaded), loaded.setup) == (str(saved), saved.setup)
    assert jax.tree.structure(loaded.x) == jax.tree.structure(saved.x)
    jax.tree.map(assert_identical, loaded.outcome, saved.outcome)
    jax.tree.map(assert_identical, loaded.trajectory.x, saved.trajectory.x)
    jax.tree.map(assert_identical, loaded.trajectory.to_group(), saved.trajectory.to_group())
