"""Digests that identify a sweep across processes, so that a checkpoint resumes only its own."""

import hashlib
from collections.abc import Mapping, Sequence

import jax
import numpy as np
from jax.extend import core

from lab.core import trace_step
from lab.optimizers import Optimizer
from lab.problem import HostArray, evaluate_points
from lab.problem.jaxprs import iterate_equations, unwrap_key
from lab.studies.problem import Problem


def compute_digests(
    problem: Problem,
    optimizer: Optimizer,
    axes: Mapping[str, HostArray],
    starts: HostArray,
    batched_args: Sequence[HostArray],
) -> dict[str, str]:
    """Return a digest of each thing that the results depend on, by its name in error messages."""
    f, setup, spec = problem.f, problem.setup, problem.make_run_spec(optimizer)
    options = setup["options"] | {key: setup[key] for key in ("seed", "dtype")}
    options |= {key: setup.get("data", {}).get(key) for key in ("batch_size", "full_every")}
    options["stop rules"] = options.pop("when_settled")
    trace, data = trace_step(spec), jax.tree.leaves((f, problem.data_source.held_out))
    contents: dict[str, Sequence[object]] = {
        **{name: [value] for name, value in options.items()},
        "axes or starts": [list(axes), *axes.values(), starts],
        "batched_args": batched_args,
        "objective code or data": [_lower(f.program.jaxpr), _sample_callbacks(problem), *data],
        "optimizer code or settings": [
            *map(_lower, (trace.init, trace.step)),
            *jax.tree.leaves(spec.optimizer),
        ],
        "library versions": [setup["versions"] | {"python": ""}],
        "number of processes": [jax.process_count()],
    }
    return {name: _compute_digest(items) for name, items in contents.items()}


def _lower(jaxpr: core.Jaxpr) -> str:
    """Return StableHLO text, which unlike a printed jaxpr contains no memory addresses."""
    inputs = (jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in jaxpr.in_avals)
    return str(jax.jit(core.jaxpr_as_fun(jaxpr)).lower(*inputs).as_text())


def _sample_callbacks(problem: Problem) -> list[str]:
    """The code behind a host callback is not in the jaxpr, so record f at a few fixed points."""
    equations = iterate_equations(problem.f.program.jaxpr)
    if not any(equation.primitive.name.endswith("callback") for equation in equations):
        return []
    x = problem.start
    offsets = np.sin(np.outer(range(4), 1 + np.arange(x.size))) * (1 + np.abs(x)) / 10
    values = evaluate_points(problem.f, (x + offsets).astype(x.dtype))
    digits = np.finfo(x.dtype).precision - 2  # Another processor may round differently.
    return [f"{value:.{digits}g}" for value in values]


def _compute_digest(items: Sequence[object]) -> str:
    digest = hashlib.sha256()
    for item in map(unwrap_key, items):
        is_array = isinstance(item, np.ndarray | jax.Array)
        digest.update(np.ascontiguousarray(item).data if is_array else repr(item).encode())
    return digest.hexdigest()
