"""Each seed of a comparison gives a stochastic optimizer its own random stream."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import lab
import objectives


class NoisyGD(lab.Rule):
    """Its noise depends only on `stream` and the step."""

    stream: float = 0.0

    def rule(self, g, memory, x, t):
        key = jax.random.fold_in(jax.random.key(jnp.int32(self.stream)), jnp.int32(t))
        return -self.learning_rate * (g + 0.1 * jax.random.normal(key, g.shape)), memory


class JittedNoisyGD(lab.Rule):
    def rule(self, g, memory, x, t):
        sample_noise = jax.jit(lambda t: jax.random.normal(jax.random.PRNGKey(t), g.shape))
        return -self.learning_rate * (g + sample_noise(jnp.int32(t))), memory


def make_noisy_sgd(learning_rate):
    return optax.noisy_sgd(learning_rate, key=0)


def test_copies_of_a_noisy_rule_have_no_winner_and_a_solver_beats_each():
    copies = {f"copy {i}": NoisyGD(stream=i) for i in range(6)}
    result = lab.compare(objectives.booth(), copies | {"BFGS": lab.BFGS}, steps=200)
    among_copies = result.verdicts.query("first != 'BFGS'")[["better", "lower final value"]]
    assert (among_copies == "indistinguishable").all(axis=None)
    assert list(result.ranking["rank"]) == [1] + [2] * 6


@pytest.mark.parametrize("optimizer", [NoisyGD, JittedNoisyGD, make_noisy_sgd])
def test_each_seed_has_its_own_reproducible_random_stream(optimizer):
    first, second = (
        lab.compare(objectives.booth(), [optimizer], spread=0, steps=20, trials=8)["value"]
        for _ in range(2)
    )
    assert len(np.unique(first[0, 0, 1])) == 10 and np.array_equal(first, second)


def test_random_numbers_in_the_objective_are_not_reseeded():
    def f(x):
        return jnp.sum((x - jax.random.normal(jax.random.key(0), (2,))) ** 2)

    result = lab.compare(f, [lab.GD], start=[3.0, 3.0], steps=100, trials=8)
    assert result["value"][0, 0, 1].max() < 1e-6
