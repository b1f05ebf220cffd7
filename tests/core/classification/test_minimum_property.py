"""f has no descent near a reported `minimum`, on generated smooth and piecewise functions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import numpy as jnp

import lab

PROBLEM_COUNT, DIMENSION = 64, 3
TERMS = (
    lambda xp, z: xp.minimum(z, 0),
    lambda xp, z: xp.maximum(z, 0),
    lambda xp, z: xp.minimum(z, 0) ** 2,
    lambda xp, z: z * xp.abs(z),
    lambda xp, z: xp.where(z < 0, 1.0, 0.0),
    lambda xp, z: xp.abs(z) ** 3,
    lambda xp, z: z**3,
    lambda xp, z: z**4,
    lambda xp, z: 1 - xp.cos(3 * z),
)


def evaluate(x, terms, xp=jnp):
    """A quadratic plus `TERMS`, each of its own projection. All their kinks meet at the center."""
    offset = x / terms["unit"] - terms["center"]
    value = xp.sum((offset @ terms["factor"]) ** 2, axis=-1)
    for index, term in enumerate(TERMS):
        value += terms["weights"][index] * term(xp, offset @ terms["normals"][index])
    return value


def generate_problems(seed, unit, distance):
    random = np.random.default_rng(seed)

    def sample(*shape):
        return random.normal(size=(PROBLEM_COUNT, *shape))

    is_diagonal = random.random((PROBLEM_COUNT, 1, 1)) < 0.5  # Then iterates stay on one side.
    return {
        "unit": np.full(PROBLEM_COUNT, unit),
        "center": distance * sample(DIMENSION),
        "factor": np.eye(DIMENSION) + np.where(is_diagonal, 0, 0.3) * sample(DIMENSION, DIMENSION),
        "weights": 2 * sample(len(TERMS)) * (random.random((PROBLEM_COUNT, len(TERMS))) < 0.2),
        "normals": sample(len(TERMS), DIMENSION) / 2,
    }


def check_neighborhood(x, value, grad_norm, terms):
    """Near a minimum f is convex, so it falls by at most ‖∇f‖·distance, apart from rounding."""
    rounding = 1e-14 * (1 + abs(value) + np.sum((x / terms["unit"]) ** 2))
    assert value == pytest.approx(evaluate(x, terms, np), abs=rounding)
    assert grad_norm * terms["unit"] < 1e-4 * (1 + abs(value))
    directions = np.random.default_rng(0).normal(size=(500, DIMENSION))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for distance in np.multiply([1e-7, 1e-6, 1e-5], terms["unit"]):
        lowest = evaluate(x + distance * directions, terms, np).min()
        assert lowest >= value - grad_norm * distance - rounding


@pytest.mark.parametrize(
    "make_optimizer",
    [lambda unit: lab.GD(0.05 * unit**2), lambda _: lab.BFGS(), lambda _: lab.TrustRegion()],
    ids=["GD", "BFGS", "TrustRegion"],
)
def test_no_lower_value_near_a_minimum(make_optimizer):
    statuses = []

    @settings(max_examples=12, deadline=None, derandomize=True, database=None, phases=["generate"])
    @given(st.integers(0, 2**32), st.sampled_from([1, 1e-6, 1e6]), st.sampled_from([1, 0.1]))
    def check_problems(seed, unit, distance):
        problems = generate_problems(seed, float(unit), distance)
        options = {"start": np.zeros(DIMENSION), "batched_args": (problems,)}
        data = lab.sweep(evaluate, make_optimizer(unit), **options).data
        statuses.extend(data["status"].values)
        for index in np.flatnonzero(data["status"] == "minimum"):
            terms = {name: values[index] for name, values in problems.items()}
            results = (data[name].values[index] for name in ("x", "value", "grad_norm"))
            check_neighborhood(*results, terms)

    check_problems()
    assert statuses.count("minimum") > len(statuses) / 4 and "stalled" in statuses
