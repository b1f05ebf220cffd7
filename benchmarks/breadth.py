"""Times each optimizer family on functions that the engine was not tuned on.

`python benchmarks/breadth.py [WORD ...]` runs the cases whose names contain one of the words. The
peer is the same method in optax or optimistix, under the faster of `jit(vmap)` and `lax.map`.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import optimistix
from workloads import Implementation, LossFunction, make_batched_peers, run_optax_loop

import lab
import objectives

STEPS = 300
RNG = np.random.default_rng(0)

type PeerFunction = Callable[[jax.Array], jax.Array]  # Maps the start to the final iterate.


class BreadthCase(NamedTuple):
    name: str
    run_lab: Implementation
    peers: list[Implementation]


class OwnRMSProp(lab.Rule):
    """RMSProp as a user-defined rule. g is the gradient, and v the moving average of g²."""

    def memory(self, x: jax.Array) -> float:
        return 0.0

    def rule(
        self, g: jax.Array, v: jax.Array, x: jax.Array, t: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        v = 0.9 * v + 0.1 * g**2
        return -self.learning_rate * g / jnp.sqrt(v + 1e-8), v


def make_functions(n: int) -> dict[str, LossFunction]:
    """Return functions of `n` parameters, named by the operation that dominates their cost."""
    A, indices = RNG.standard_normal((4 * n, n)) / n**0.5, RNG.integers(0, n, 3 * n)
    K, weights = A.T @ A + np.eye(n), np.linspace(1, 2, n)
    return {
        "sin and exp": lambda x: jnp.sum(
            jnp.sin(3 * x) + jnp.exp(x / 2) + (x - jnp.roll(x, 1)) ** 2
        ),
        "product": lambda x: jnp.mean((jnp.tanh(A @ x) - 0.3) ** 2) + 0.01 * x @ x,
        "gather": lambda x: jnp.sum((x[indices] - x[indices[::-1]] - 0.5) ** 4) + x @ x,
        "sort": lambda x: jnp.sum(weights * (jnp.sort(x) - weights) ** 2),
        "solve": lambda x: jnp.sum((jnp.linalg.solve(K + jnp.diag(x**2), x) - 0.05) ** 2),
    }


def compute_chain_residuals(x: jax.Array) -> jax.Array:
    return jnp.append(3 * (x[1:] - jnp.sin(x[:-1])), x - 0.5)


def make_optax_peer(f: LossFunction, optimizer: optax.GradientTransformation) -> PeerFunction:
    return lambda start: run_optax_loop(f, optimizer, STEPS, start)


def make_optimistix_peer(
    f: LossFunction,
    solver_class: type,
    solve: Callable[..., optimistix.Solution] = optimistix.minimise,
) -> PeerFunction:
    def run_solver(start: jax.Array) -> jax.Array:
        solver = solver_class(rtol=1e-8, atol=1e-8)
        return solve(lambda x, _: f(x), solver, start, max_steps=STEPS, throw=False).value

    return run_solver


def make_case(
    run_count: int,
    dimension: int,
    name: str,
    f: LossFunction,
    optimizer: lab.Optimizer,
    peer: PeerFunction,
    grad_tol: float | None = None,
) -> BreadthCase:
    starts = RNG.uniform(-1, 1, (run_count, dimension))
    options = {"steps": STEPS, "grad_tol": grad_tol}
    if run_count == 1:
        run_lab = functools.partial(lab.minimize, f, optimizer, starts[0], record=False, **options)
    else:
        run_lab = functools.partial(lab.sweep, f, optimizer, starts=starts, **options)
    batched_peers = make_batched_peers(peer, starts[None])
    peers = [call for label, call in batched_peers.items() if label != "lax.map(512)"]
    return BreadthCase(f"{name}, {run_count:,} × {dimension:,}-D", run_lab, peers)


def generate_function_cases(run_count: int, dimension: int) -> Iterator[BreadthCase]:
    make_sized_case = functools.partial(make_case, run_count, dimension)
    for name, f in make_functions(dimension).items():
        peer = make_optax_peer(f, optax.adam(0.01))
        yield make_sized_case(f"Adam on {name}", f, lab.Adam(0.01), peer, grad_tol=0)

    f = make_functions(dimension)["sin and exp"]
    for rule, transformation in [
        (lab.Nesterov(0.01), optax.sgd(0.01, 0.9, nesterov=True)),
        (lab.Lion(0.01), optax.lion(0.01)),
        (OwnRMSProp(0.01), optax.rmsprop(0.01)),
        (lab.Optax(optax.yogi, learning_rate=0.01), optax.yogi(0.01)),
    ]:
        peer = make_optax_peer(f, transformation)
        yield make_sized_case(f"{rule.name} on sin and exp", f, rule, peer, grad_tol=0)

    f = make_functions(dimension)["product"]
    for solver, solver_class in [
        (lab.BFGS(), optimistix.BFGS),
        (lab.LBFGS(), optimistix.LBFGS),
        (lab.ConjugateGradient(), optimistix.NonlinearCG),
    ]:
        peer = make_optimistix_peer(f, solver_class)
        yield make_sized_case(f"{solver.name} on product", f, solver, peer)

    f = lab.Objective.from_residuals(compute_chain_residuals)
    peer = make_optimistix_peer(
        compute_chain_residuals, optimistix.LevenbergMarquardt, optimistix.least_squares
    )
    yield make_sized_case("LevenbergMarquardt", f, lab.LevenbergMarquardt(), peer)


def generate_model_cases(run_count: int, row_count: int) -> Iterator[BreadthCase]:
    X = RNG.standard_normal((row_count, 19))
    y = X[:, 0] + RNG.logistic(size=row_count) > 0
    for factory in (objectives.logistic_regression, objectives.svm):
        f = factory(X, y)
        name = f"Adam on {f.name} of {row_count:,} rows"
        peer = make_optax_peer(f.function, optax.adam(0.01))
        yield make_case(run_count, 20, name, f, lab.Adam(0.01), peer, grad_tol=0)


def generate_cases() -> Iterator[BreadthCase]:
    yield from generate_function_cases(run_count=2048, dimension=4)
    yield from generate_function_cases(run_count=64, dimension=60)
    yield from generate_function_cases(run_count=1, dimension=400)
    yield from generate_model_cases(run_count=256, row_count=500)
    yield from generate_model_cases(run_count=1, row_count=100_000)


def measure_min_seconds(implementation: Implementation, max_calls: int = 5) -> float:
    """Return the minimum time of up to `max_calls` calls, stopping once they total one second."""
    seconds: list[float] = []
    while len(seconds) < max_calls and sum(seconds) < 1:
        start_time = time.perf_counter()
        implementation()
        seconds.append(time.perf_counter() - start_time)
    return min(seconds)


def benchmark_case(case: BreadthCase) -> None:
    cold_seconds = measure_min_seconds(case.run_lab, max_calls=1)
    lab_ms = 1e3 * measure_min_seconds(case.run_lab)
    peer_ms = np.inf
    for run_peer in case.peers:
        run_peer()  # Compile it.
        peer_ms = min(peer_ms, 1e3 * measure_min_seconds(run_peer))
    times = f"{cold_seconds:14.1f}{lab_ms:10.1f}{peer_ms:10.1f}"
    print(f"{case.name:60}{times}{peer_ms / lab_ms:7.1f}", flush=True)


def benchmark_call_overhead() -> None:
    f, optimizers = objectives.himmelblau(), [lab.GD(0.01), lab.Adam(0.1), lab.BFGS()]
    calls = {
        "minimize, 100 steps": lambda: lab.minimize(f, lab.Adam(0.01), steps=100),
        "race of three, 100 steps": lambda: lab.race(f, optimizers, steps=100),
    }
    for name, call in calls.items():
        cold_seconds = measure_min_seconds(call, max_calls=1)
        warm_ms = 1e3 * measure_min_seconds(call, max_calls=200)
        print(f"{name:60}{cold_seconds:14.1f}{warm_ms:10.2f}")


def benchmark_process_startup() -> None:
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"XDG_CACHE_HOME": cache_directory}
        for arguments in (
            ["-c", "import jax"],
            ["-c", "import lab"],
            ["-m", "lab", "--help"],
            ["-m", "lab", "race", "beale"],
            ["-m", "lab", "sweep", "beale"],
        ):
            command = [sys.executable, *arguments]
            run_process = functools.partial(subprocess.check_output, command, env=environment)
            cold_seconds = measure_min_seconds(run_process, max_calls=1)
            warm_ms = 1e3 * measure_min_seconds(run_process)
            print(f"python {' '.join(arguments):53}{cold_seconds:14.1f}{warm_ms:10.0f}")


def main(name_filters: list[str]) -> None:
    print(f"{'':60}{'first call, s':>14}{'lab, ms':>10}{'peer, ms':>10}{'ratio':>7}")
    for case in generate_cases():
        if not name_filters or any(word in case.name for word in name_filters):
            benchmark_case(case)
    if not name_filters:
        benchmark_call_overhead()
        benchmark_process_startup()


if __name__ == "__main__":
    main(sys.argv[1:])
