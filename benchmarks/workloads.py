"""Each workload, implemented with the lab's public API and with jitted optax or optimistix code.

Symbols: f is the objective, x the parameters and g the gradient.
"""

import compileall
import functools
import inspect
import subprocess
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import optimistix
from jax import lax
from sklearn.datasets import load_digits

import lab
import objectives
from lab.problem import PyTree
from lab.problem.minibatches import permute_indices
from lab.results import Trajectory
from lab.studies.environment import find_device

if TYPE_CHECKING:
    from xarray import Dataset

GPU_UNROLL = 10  # The steps per iteration of an unrolled peer's loop.

type Implementation = Callable[[], PyTree]
type LossFunction = Callable[[PyTree], jax.Array]


class Workload(NamedTuple):
    """One computation, as the lab and each peer implement it.

    Attributes:
        description: The heading of the printed measurements.
        run_lab: The lab's implementation.
        peers: The other implementations, by label.
        compute_differences: Maps the lab's result and a peer's to the difference in each run.
        tolerance: The largest difference that counts as a match.
    """

    description: str
    run_lab: Implementation
    peers: dict[str, Implementation]
    compute_differences: Callable[[PyTree, PyTree], np.ndarray]
    tolerance: float = 1e-6


class OptaxCarry(NamedTuple):
    x: PyTree
    state: optax.OptState


class MomentumCarry(NamedTuple):
    step: jax.Array | int
    x: jax.Array
    g: jax.Array
    state: optax.OptState


def make_batched_peers(
    run_one: Callable[..., PyTree], *grids: np.ndarray
) -> dict[str, Implementation]:
    """Return each standard way to map `run_one` over the two leading axes of `grids`."""
    arguments = [grid.reshape(-1, *grid.shape[2:]) for grid in grids]
    if find_device(None).platform != "cpu":
        return make_gpu_peers(run_one, arguments)

    def map_runs(*arguments: jax.Array, batch_size: int | None = None) -> PyTree:
        return lax.map(lambda row: run_one(*row), arguments, batch_size=batch_size)

    functions = {
        "jit(vmap)": jax.jit(jax.vmap(run_one)),
        "lax.map": jax.jit(map_runs),
        "lax.map(512)": jax.jit(functools.partial(map_runs, batch_size=512)),
    }
    device_arguments = jax.device_put(arguments)
    return {
        label: lambda function=function: jax.block_until_ready(function(*device_arguments))
        for label, function in functions.items()
    }


def make_gpu_peers(
    run_one: Callable[..., PyTree], arguments: list[np.ndarray]
) -> dict[str, Implementation]:
    """Return `jit(vmap)`, also unrolled if `run_one` takes `unroll`. Both include transfers."""
    variants = {"jit(vmap)": run_one}
    if "unroll" in inspect.signature(run_one).parameters:
        variants["unrolled"] = functools.partial(run_one, unroll=GPU_UNROLL)
    functions = {label: jax.jit(jax.vmap(variant)) for label, variant in variants.items()}
    return {
        label: lambda function=function: jax.device_get(function(*arguments))
        for label, function in functions.items()
    }


def take_optax_step(
    f: LossFunction, optimizer: optax.GradientTransformation, carry: OptaxCarry
) -> OptaxCarry:
    updates, state = optimizer.update(jax.grad(f)(carry.x), carry.state, carry.x)
    return OptaxCarry(optax.apply_updates(carry.x, updates), state)


def run_optax_loop(
    f: LossFunction,
    optimizer: optax.GradientTransformation,
    steps: int,
    start: PyTree,
    unroll: int | None = None,
) -> PyTree:
    """Return x after `steps` steps from `start`."""
    return lax.fori_loop(
        0,
        steps,
        lambda _, carry: take_optax_step(f, optimizer, carry),
        OptaxCarry(start, optimizer.init(start)),
        unroll=unroll,
    ).x


def compute_max_difference(lab_x: np.ndarray, peer_x: jax.Array) -> np.ndarray:
    return np.abs(lab_x - peer_x).max()


def make_adam_sweep(dimension: int, axis_length: int = 256) -> Workload:
    f, steps = objectives.rosenbrock(dimension), 500
    rates = np.geomspace(1e-4, 1e-1, axis_length)
    starts = np.random.default_rng(0).uniform(-2, 2, (axis_length, dimension))

    def run_lab() -> "Dataset":
        axes = {"learning_rate": rates}
        return lab.sweep(f, lab.Adam(), axes, starts=starts, steps=steps, grad_tol=0).data

    def run_one(rate: jax.Array, start: jax.Array, unroll: int = 1) -> jax.Array:
        return run_optax_loop(f.function, optax.adam(rate), steps, start, unroll)

    rate_grid, start_grid = np.broadcast_arrays(rates[:, None, None], starts)
    return Workload(
        f"Adam on {dimension}-D Rosenbrock, {axis_length**2:,} runs of 500 steps",
        run_lab,
        make_batched_peers(run_one, rate_grid[..., 0], start_grid),
        lambda data, peer_x: np.abs(data["x"].values.reshape(peer_x.shape) - peer_x).max(axis=1),
    )


def make_momentum_sweep(rate_count: int = 256, momentum_count: int = 128) -> Workload:
    f, steps, grad_tol = objectives.rosenbrock(), 10_000, 1e-6
    axes = {
        "learning_rate": np.geomspace(1e-4, 1e-2, rate_count),
        "momentum": np.linspace(0.5, 0.99, momentum_count),
    }

    def run_one(
        rate: jax.Array, momentum: jax.Array, unroll: int = 1
    ) -> tuple[jax.Array, jax.Array]:
        sgd, compute_gradient = optax.sgd(rate, momentum), jax.grad(f.function)

        def is_active(carry: MomentumCarry) -> jax.Array:
            squared_norm = jnp.sum(carry.g**2)
            return (carry.step < steps) & (squared_norm > grad_tol**2) & jnp.isfinite(squared_norm)

        def take_step(carry: MomentumCarry) -> MomentumCarry:
            updates, state = sgd.update(carry.g, carry.state)
            x = optax.apply_updates(carry.x, updates)
            return MomentumCarry(carry.step + 1, x, compute_gradient(x), state)

        def take_steps(carry: MomentumCarry) -> MomentumCarry:
            carry = take_step(carry)
            for _ in range(unroll - 1):
                carry = optax.tree.where(is_active(carry), take_step(carry), carry)
            return carry

        start = jnp.asarray(f.start)
        initial = MomentumCarry(0, start, compute_gradient(start), sgd.init(start))
        final = lax.while_loop(is_active, take_steps, initial)
        return final.x, jnp.linalg.norm(final.g)

    def compute_differences(data: "Dataset", peer_result: PyTree) -> np.ndarray:
        """Compare each run's outcome, and its x if it converged. The other runs are chaotic."""
        peer_x, peer_grad_norm = map(np.asarray, peer_result)
        has_converged = data["grad_norm"].values.ravel() <= grad_tol
        has_diverged = data["status"].values.ravel() == "diverged"
        has_same_outcome = has_converged == (peer_grad_norm <= grad_tol)
        has_same_outcome &= has_diverged == ~np.isfinite(peer_grad_norm)
        distances = np.abs(data["x"].values.reshape(peer_x.shape) - peer_x).max(axis=1)
        return np.where(has_same_outcome, np.where(has_converged, distances, 0), np.inf)

    return Workload(
        f"Momentum on 2-D Rosenbrock, {rate_count * momentum_count:,} runs to ‖∇f‖ ≤ 1e-6 "
        "or 10,000 steps",
        lambda: lab.sweep(f, lab.Momentum(), axes, steps=steps, grad_tol=grad_tol).data,
        make_batched_peers(run_one, *np.meshgrid(*axes.values(), indexing="ij")),
        compute_differences,
    )


def make_bfgs_multistart(dimension: int, run_count: int) -> Workload:
    f = objectives.rosenbrock(dimension)
    starts = np.random.default_rng(0).uniform(-2, 2, (run_count, dimension))

    def run_one(start: jax.Array) -> jax.Array:
        solver = optimistix.BFGS(rtol=1e-8, atol=1e-8)
        return optimistix.minimise(
            lambda x, _: f.function(x), solver, start, max_steps=1000, throw=False
        ).value

    def compute_differences(data: "Dataset", peer_x: jax.Array) -> np.ndarray:
        """Return the distance from each row of `peer_x` to the nearest minimum that the lab found.

        For `dimension` ≥ 4 there are two minima, and the line search affects which one a run finds.
        """
        lab_x = data["x"].values[data["status"].values == "minimum"]
        minima = np.unique(lab_x.round(7), axis=0)
        distances = np.abs(np.asarray(peer_x)[:, None] - minima).max(axis=2).min(axis=1)
        return np.where(data["status"] == "minimum", distances, np.inf)

    return Workload(
        f"BFGS on {dimension}-D Rosenbrock from {run_count:,} starts",
        lambda: lab.sweep(f, lab.BFGS(), starts=starts).data,
        make_batched_peers(run_one, starts[None]),
        compute_differences,
    )


def make_logged_run() -> Workload:
    f, steps, rate = objectives.rosenbrock(10), 100_000, 1e-5
    adam = optax.adam(rate)

    def take_logged_step(carry: OptaxCarry, _: None) -> tuple[OptaxCarry, PyTree]:
        value, g = jax.value_and_grad(f.function)(carry.x)
        updates, state = adam.update(g, carry.state)
        return OptaxCarry(optax.apply_updates(carry.x, updates), state), (carry.x, value)

    @jax.jit
    def run_scan(start: jax.Array) -> tuple[jax.Array, jax.Array]:
        _, history = lax.scan(take_logged_step, OptaxCarry(start, adam.init(start)), length=steps)
        return history

    def compute_differences(trajectory: Trajectory, peer_history: PyTree) -> np.ndarray:
        peer_x, peer_value = map(np.asarray, peer_history)
        x_error = compute_max_difference(trajectory.x[:-1], peer_x)
        return np.maximum(x_error, np.abs(trajectory.value[:-1] / peer_value - 1).max())

    start = jnp.asarray(f.start)
    return Workload(
        "One Adam run on 10-D Rosenbrock, 100,000 steps, x and f logged",
        lambda: lab.minimize(f, lab.Adam(rate), steps=steps, grad_tol=0).trajectory,
        {"jit(scan)": lambda: jax.block_until_ready(run_scan(start))},
        compute_differences,
    )


def make_least_squares() -> Workload:
    rng, steps, rate = np.random.default_rng(0), 200, 0.01
    X = rng.standard_normal((1_000_000, 20))
    y = X @ rng.standard_normal(20) + rng.standard_normal(len(X))
    sgd = optax.sgd(rate)

    @jax.jit
    def run_peer(X: jax.Array, y: jax.Array) -> jax.Array:
        def compute_loss(theta: jax.Array) -> jax.Array:
            return jnp.mean((X @ theta[1:] + theta[0] - y) ** 2) / 2

        return run_optax_loop(compute_loss, sgd, steps, jnp.zeros(21))

    def run_lab() -> np.ndarray:
        f = objectives.linear_regression(X, y)
        return lab.minimize(f, lab.GD(rate), steps=steps, grad_tol=0).x

    device_data = jax.device_put((X, y))
    return Workload(
        "Least squares on 1,000,000 × 20, 200 full-batch steps, set-up included",
        run_lab,
        {"jit(loop)": lambda: jax.block_until_ready(run_peer(*device_data))},
        compute_max_difference,
    )


def make_network_sweep() -> Workload:
    steps, batch_size, seed_count, epoch_count = 1000, 32, 3, 18
    pixels, labels = load_digits(return_X_y=True)
    X, y = (pixels[:1792] / 16).astype(np.float32), labels[:1792]
    f, rates = objectives.mlp(X, y, 64), np.geomspace(1e-4, 1e-2, 16).astype(np.float32)
    starts = [f.start(jax.random.key(seed)) for seed in range(seed_count)]
    starts = jax.tree.map(lambda *leaves: jnp.stack(leaves, dtype=np.float32), *starts)
    # The peer gets the lab's minibatch indices precomputed, so its time excludes shuffling.
    permutations = [
        [
            permute_indices(jnp.arange(len(y)), len(y), jnp.int32(epoch), jnp.uint32(seed))
            for epoch in range(epoch_count)
        ]
        for seed in range(seed_count)
    ]
    batch_indices = jnp.array(permutations).reshape(seed_count, -1, batch_size)[:, :steps]
    X, y = jax.device_put((X, y))

    def compute_loss(layers: PyTree, indices: jax.Array | slice) -> jax.Array:
        hidden = jax.nn.relu(X[indices] @ layers[0]["w"] + layers[0]["b"])
        logits = hidden @ layers[1]["w"] + layers[1]["b"]
        return optax.softmax_cross_entropy_with_integer_labels(logits, y[indices]).mean()

    def run_one(rate: jax.Array, seed: jax.Array) -> jax.Array:
        adam, start = optax.adam(rate), jax.tree.map(lambda leaf: leaf[seed], starts)

        def take_step(carry: OptaxCarry, indices: jax.Array) -> tuple[OptaxCarry, None]:
            return take_optax_step(lambda layers: compute_loss(layers, indices), adam, carry), None

        final, _ = lax.scan(take_step, OptaxCarry(start, adam.init(start)), batch_indices[seed])
        return compute_loss(final.x, slice(None))

    def run_lab() -> "Dataset":
        options = {"batch_size": batch_size, "steps": steps, "grad_tol": 0, "dtype": "float32"}
        return lab.sweep(f, lab.Adam(), {"learning_rate": rates}, seeds=seed_count, **options).data

    return Workload(
        "A 64-64-10 network in float32, batch 32, 1,000 Adam steps, 16 rates × 3 seeds",
        run_lab,
        make_batched_peers(run_one, *np.meshgrid(rates, np.arange(seed_count), indexing="ij")),
        lambda data, peer_losses: np.abs(data["value"].values.ravel() - peer_losses),
        tolerance=1e-2,  # float32 rounding can change the sign of a ReLU input near 0.
    )


def make_single_run(dimension: int, steps: int) -> Workload:
    f = objectives.rosenbrock(dimension)
    run_peer = jax.jit(functools.partial(run_optax_loop, f.function, optax.adam(1e-5), steps))
    start = jnp.asarray(f.start)
    return Workload(
        f"One Adam run on {dimension:,}-D Rosenbrock, {steps:,} steps, nothing logged",
        lambda: lab.minimize(f, lab.Adam(1e-5), steps=steps, grad_tol=0, record=False).x,
        {"jit(loop)": lambda: jax.block_until_ready(run_peer(start))},
        compute_max_difference,
    )


_LAB_SCRIPT = """
import lab, objectives
print(*lab.minimize(objectives.rosenbrock(), lab.Adam(0.02), steps=1000).trajectory.x[-1])
"""
_PEER_SCRIPT = """
import jax, jax.numpy as jnp, optax
jax.config.update("jax_enable_x64", True)
f, adam = lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2, optax.adam(0.02)
def take_step(carry, _):
    x, state = carry
    value, g = jax.value_and_grad(f)(x)
    updates, state = adam.update(g, state)
    return (x + updates, state), (x + updates, value)
run_scan = jax.jit(lambda x: jax.lax.scan(take_step, (x, adam.init(x)), length=1000)[1])
iterates, values = jax.device_get(run_scan(jnp.array([-1.2, 1.0])))
print(*iterates[-1])
"""


def make_cold_start() -> Workload:
    for package in (lab, objectives):  # An installed package has compiled bytecode.
        compileall.compile_dir(package.__path__[0], quiet=1)

    def run_script(source: str) -> np.ndarray:
        return np.array(subprocess.check_output([sys.executable, "-c", source]).split(), float)

    return Workload(
        "The first result from a new process, imports included: 1,000 logged Adam steps",
        lambda: run_script(_LAB_SCRIPT),
        {"script": lambda: run_script(_PEER_SCRIPT)},
        compute_max_difference,
    )


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "A": lambda: make_adam_sweep(2),
    "B": lambda: make_adam_sweep(10),
    "C": make_momentum_sweep,
    "D2": lambda: make_bfgs_multistart(2, 8192),
    "D10": lambda: make_bfgs_multistart(10, 2048),
    "E": make_logged_run,
    "F": make_least_squares,
    "G": make_network_sweep,
    "H2": lambda: make_single_run(2, 100_000),
    "H1k": lambda: make_single_run(1000, 20_000),
    "H1M": lambda: make_single_run(10**6, 100),
    "I": make_cold_start,
}
GPU_WORKLOADS: dict[str, Callable[[], Workload]] = {  # These run only when named.
    "A1M": lambda: make_adam_sweep(2, axis_length=1024),
    "C1M": lambda: make_momentum_sweep(1024, 1024),
    "D1M": lambda: make_bfgs_multistart(2, 2**20),
}
