"""Chooses how many runs to vectorize together, from the array sizes in one traced step."""

import functools
import math
import os
from typing import NamedTuple

from jax.extend import core

from lab.core import RunSpec, SolverJaxprs
from lab.problem import get_max_array_size, get_shape, iterate_equations

CORE_COUNT = (
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)

_FACTORIZATIONS = frozenset({"cholesky", "eig", "eigh", "geqrf", "lu", "qr", "svd"})
_OPERATIONS_PER_CALL = 2e9  # On a CPU this takes a fraction of a second.
_MAX_FULL_PASS_SIZE = 2**22  # Elements in the largest array of a chunk's pass over all the data.


class BatchSpec(NamedTuple):
    """Describes the batches that an executor will receive."""

    run_count: int = 1
    swept_names: tuple[str, ...] = ()  # The hyperparameters that differ between runs.
    has_multiple_seeds: bool = False
    batched_arg_count: int = 0  # This many of the last leaves of `args` differ between runs.


class ChunkPlan(NamedTuple):
    chunk_size: int  # The runs in one call. A chunk takes steps until all its runs have terminated.
    first_segment_steps: int  # Later segments are sized by the measured speed.
    history_bytes: int  # Of each history buffer.
    concurrent_chunks: int  # The chunks that it takes to occupy one device.
    classification_size: int  # The final points in one call.
    vectorizes_classification: bool  # A loop is better on a CPU, where it skips branches.


class ProgramSize(NamedTuple):
    """Size estimates for a jaxpr, for one run."""

    max_array_size: int
    operation_count: int
    loop_depth: int  # Of nested `while` loops. A line search is one.
    max_factorization_size: int
    uses_random_bits: bool

    @classmethod
    @functools.lru_cache(maxsize=256)
    def from_jaxpr(cls, jaxpr: core.Jaxpr) -> "ProgramSize":
        equations = list(iterate_equations(jaxpr))
        factorizations = (each for each in equations if each.primitive.name in _FACTORIZATIONS)
        return cls(
            get_max_array_size(jaxpr),
            sum(map(_count_operations, equations)),
            _get_loop_depth(jaxpr),
            max((math.prod(get_shape(each.invars[0])) for each in factorizations), default=0),
            any(each.primitive.name == "random_bits" for each in equations),
        )


def plan_chunks(spec: RunSpec, trace: SolverJaxprs, batch: BatchSpec, platform: str) -> ChunkPlan:
    """Return the plan for `batch` on one device."""
    source, step = spec.data_source, ProgramSize.from_jaxpr(trace.step)
    full_passes = [
        ProgramSize.from_jaxpr(f.program.jaxpr)
        for f in (spec.objective if source.batches else None, source.held_out)
        if f is not None
    ]
    pass_size = max((each.max_array_size for each in full_passes), default=1)
    pass_operations = sum(each.operation_count for each in full_passes)
    operations = step.operation_count + pass_operations / (source.full_every or math.inf)

    parameter_count = spec.objective.layout.size
    if platform == "cpu":
        size_limit = _round_up(_MAX_FULL_PASS_SIZE / pass_size)
        size = _choose_cpu_chunk_size(step, parameter_count, batch.run_count)
        size = min(size, size_limit) if size_limit >= 8 else 1
        steps = _OPERATIONS_PER_CALL / (operations * size + 100)
    else:  # One wide chunk. Each step also costs the latency of its kernels.
        size = _round_up(min(batch.run_count, 2**24 / max(step.max_array_size, pass_size)))
        steps = 50 * _OPERATIONS_PER_CALL / (operations * size + 10**7)
    size = 1 if "pure_callback" in trace.primitives else size  # It may not support `vmap`.
    is_vectorized = platform != "cpu" and size > 1 and parameter_count <= 32
    # Where possible it is independent of `size`, so that single runs and sweeps share it.
    shared_size = max(1, min(1024, 2**13 // parameter_count))
    return ChunkPlan(
        chunk_size=size,
        first_segment_steps=max(1, int(steps)),
        history_bytes=2**19 if platform == "cpu" else 2**27,
        concurrent_chunks=CORE_COUNT if platform == "cpu" else 1,
        classification_size=size if is_vectorized or batch.batched_arg_count else shared_size,
        vectorizes_classification=is_vectorized,
    )


def _choose_cpu_chunk_size(step: ProgramSize, parameter_count: int, run_count: int) -> int:
    """Few sizes are possible, so that sweeps of different lengths share an executable."""
    is_too_large = parameter_count > 128 or step.max_factorization_size > 1024
    is_slow_to_compile = step.uses_random_bits or step.loop_depth > 2
    if run_count < (16 if step.loop_depth else 2) or is_too_large or is_slow_to_compile:
        return 1
    runs_per_core = _round_up(run_count / CORE_COUNT)
    if step.max_array_size <= 32 and not step.loop_depth:
        return 1024 if runs_per_core > 4096 else 128
    if step.max_array_size <= 256:  # In an inner loop, every run waits for the slowest.
        return 64 if step.max_array_size <= 32 else min(64, max(16, runs_per_core))
    # Padding is no longer cheap, but vectorized runs read the data once for all.
    size = min(32 if parameter_count > 64 else 64, _round_up(2**20 / step.max_array_size))
    return min(size, runs_per_core) if min(size, runs_per_core) >= 16 else 1


def _get_loop_depth(jaxpr: core.Jaxpr) -> int:
    depths = (
        (equation.primitive.name == "while") + _get_loop_depth(inner)
        for equation in jaxpr.eqns
        for inner in core.jaxprs_in_params(equation.params)
    )
    return max(depths, default=0)


def _count_operations(equation: core.JaxprEqn) -> int:
    sizes = [math.prod(get_shape(atom)) for atom in equation.invars]
    if equation.primitive.name in ("dot_general", "conv_general_dilated"):
        # For an m × k and a k × n matrix, this is mkn.
        return math.isqrt(math.prod([*sizes, *get_shape(equation.outvars[0])]))
    return sum(sizes)


def _round_up(minimum: float) -> int:
    """Return the smallest power of two that is at least `minimum`."""
    return 1 << max(0, math.ceil(math.log2(minimum)))
