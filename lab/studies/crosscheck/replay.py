"""Generates gradient sequences, applies an optimizer to them, and returns its updates."""

import time
from collections.abc import Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from lab.backends import Signature, compile_cached
from lab.errors import InputError, summarize_error
from lab.optimizers import Optimizer
from lab.problem import HostArray, Layout, PyTree, compute_fingerprint

PARAMETER_COUNT = 25
OBJECTIVE_NAMES = ("Rosenbrock", "a quadratic")


def make_layout(dtype: DTypeLike) -> Layout:
    # Some rules treat wide and tall matrices differently from vectors and scalars.
    layer = {"bias": np.zeros(4, dtype), "weights": np.zeros((3, 4), dtype)}
    output = np.zeros((4, 2), dtype), np.zeros((), dtype)
    return Layout.from_parameters({"layer": layer, "output": output})


def generate_probes(shape: tuple[int, int], rng: np.random.Generator) -> dict[str, HostArray]:
    """Return gradients by probe name. Each probe detects bugs that the others can miss.

    `shape` is (step count, parameter count).
    """
    step, parameter = np.indices(shape)
    return {
        # Bias correction and the step count.
        "unit": rng.standard_normal(shape),
        "steady": 1 + 0.1 * rng.standard_normal(shape),
        # Clipping.
        "large (1e4)": 1e4 * rng.standard_normal(shape),
        # The presence and placement of eps.
        "small (1e-4)": 1e-4 * rng.standard_normal(shape),
        "tiny (1e-8)": 1e-8 * rng.standard_normal(shape),
        # Weight decay, since the parameters are nonzero, and 0/0.
        "zeros": np.zeros(shape),
        "sparse": rng.standard_normal(shape) * (rng.random(shape) < 0.1),
        # The decay rates of the moving averages.
        "varying size": 10 ** (2 * np.sin(step / 25)) * rng.standard_normal(shape),
        "changing sign": (-1) ** (step // (1 + parameter)) * (1 + 0.1 * rng.standard_normal(shape)),
    }


class ReplayOutput(NamedTuple):
    updates: HostArray  # [probe, step, parameter]
    paths: HostArray  # [objective, (unperturbed, perturbed by an ulp), step, parameter]
    seconds: float


class GradientReplayer:
    """Applies the tested optimizer or the reference to given gradients, in one dtype."""

    def __init__(self, optimizer: Optimizer, dtype: DTypeLike, device: jax.Device) -> None:
        if not hasattr(optimizer, "update"):
            raise InputError(
                f"{optimizer.name} needs the objective itself, so it cannot be cross-checked."
            )
        self.optimizer, self.dtype, self._device = optimizer, dtype, device
        self._fingerprint: Hashable = None

    def replay(self, gradients: HostArray, path: HostArray) -> ReplayOutput:
        """Apply each probe's `gradients` at the parameters in `path`, and run from its start."""
        inputs = self.optimizer, gradients.astype(self.dtype), path.astype(self.dtype)
        signature = Signature.from_tree(inputs)
        try:
            with jax.default_matmul_precision("highest"):
                if self._fingerprint is None and self.optimizer.has_user_code:
                    self._fingerprint = _compute_update_fingerprint(self.optimizer, self.dtype)
                executable = compile_cached(
                    (_replay, self._fingerprint, signature),
                    # A new function object, for which JAX has no cached trace.
                    lambda: (lambda *inputs: _replay(*inputs), signature.to_abstract_tree()),
                    self._device,
                )
            executable.compiled.result()
            start_time = time.perf_counter()
            rows = np.asarray(executable(*inputs))
            seconds = time.perf_counter() - start_time
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.optimizer.name} cannot be replayed on gradients alone. "
                f"{summarize_error(error)}"
            ) from error
        updates, paths = np.split(rows.astype(float), [len(gradients)])
        return ReplayOutput(updates, paths.reshape(len(OBJECTIVE_NAMES), 2, *path.shape), seconds)


def _compute_update_fingerprint(optimizer: Optimizer, dtype: DTypeLike) -> Hashable:
    def update_once(optimizer: PyTree, x: PyTree, value: Array) -> PyTree:
        state = optimizer.init(x)
        return state, optimizer.update(x, state, x, value=value)

    x = make_layout(dtype).unflatten(np.zeros(PARAMETER_COUNT, dtype))
    return compute_fingerprint(jax.make_jaxpr(update_once)(optimizer, x, np.zeros((), dtype)))


def _evaluate_objectives(x: Array, weights: Array) -> Array:
    """Return a weighted sum of the objectives, scaled so that default learning rates are stable."""
    rosenbrock = jnp.mean(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2) / 100
    quadratic = jnp.sum(np.geomspace(0.01, 1, PARAMETER_COUNT, dtype=x.dtype) * x**2) / 2
    return weights[0] * rosenbrock + weights[1] * quadratic


def _replay(optimizer: PyTree, gradients: Array, path: Array) -> Array:
    """Return the updates of each probe, and then the iterates of each run on an objective.

    One vectorized loop computes both, so that the optimizer is compiled once.
    """
    layout, probe_count, dtype = make_layout(path.dtype), len(gradients), path.dtype

    def compute_row(probe_gradients: Array, weights: Array, start: Array) -> Array:
        is_run = weights.any()

        def apply_update(carry: PyTree, inputs: tuple[Array, Array]) -> tuple[PyTree, Array]:
            (run_x, state), (g, x) = carry, inputs
            value, run_g = jax.value_and_grad(_evaluate_objectives)(run_x, weights)
            g, x = jnp.where(is_run, run_g, g), jnp.where(is_run, run_x, x)
            value = jnp.where(is_run, value, jnp.sum(x**2))
            update, state = optimizer.update(
                layout.unflatten(g), state, layout.unflatten(x), value=value
            )
            update = layout.flatten(update).astype(dtype)
            return (x + update, state), jnp.where(is_run, x + update, update)

        initial = start, optimizer.init(layout.unflatten(start))
        return jax.lax.scan(apply_update, initial, (probe_gradients, path))[1]

    weights = np.repeat(np.eye(len(OBJECTIVE_NAMES), dtype=dtype), 2, axis=0)
    start_pair = jnp.stack([path[0], jnp.nextafter(path[0], 2 * path[0])])
    starts = [jnp.tile(path[0], (probe_count, 1)), jnp.tile(start_pair, (len(OBJECTIVE_NAMES), 1))]
    gradients = jnp.pad(gradients, [(0, len(weights)), (0, 0), (0, 0)])
    weights = np.pad(weights, [(probe_count, 0), (0, 0)])
    return jax.vmap(compute_row)(gradients, jnp.asarray(weights), jnp.vstack(starts))
