"""Replays the same gradients through an optimizer and a reference, and compares their updates.

The verdict does not use trajectories: those of equal rules separate through rounding, and those of
different rules can end at the same minimum. They are only plotted.
"""

import functools
from collections.abc import Callable, Sequence

import jax
import numpy as np
from jax.typing import DTypeLike

from lab.errors import InputError, validate_integer
from lab.execution import map_in_threads
from lab.optimizers import Optimizer, OptimizerLike, as_optimizer
from lab.problem import HostArray
from lab.results import CrossCheck, OptimizerInfo, PairCheck
from lab.results.crosscheck import AGREES, DIFFERS, KNOWN_DIFFERENCE
from lab.studies.crosscheck import replay
from lab.studies.crosscheck.causes import diagnose_mismatch
from lab.studies.crosscheck.references import ReferenceImplementation, find_reference
from lab.studies.crosscheck.replay import GradientReplayer
from lab.studies.environment import describe_environment, find_device, run_on_host
from lab.studies.options import MAX_SEED, resolve_dtype

_DEFAULT_STEPS = 1000
_TOLERANCES = {"float64": 1e-12, "float32": 1e-4}


@run_on_host
def crosscheck(
    optimizer: OptimizerLike,
    reference: OptimizerLike | None = None,
    *,
    steps: int = _DEFAULT_STEPS,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    device: object = None,
) -> CrossCheck:
    """Test whether an optimizer computes the same updates as a reference.

    Both receive the same parameters and the same gradient sequences, called probes. The gap is the
    largest difference between their updates, divided by the largest reference update of the same
    probe. They agree if it is at most 1e-12 in float64, or 1e-4 in float32.

    Args:
        optimizer: A rule or an optax optimizer.
        reference: The optimizer to compare with. The default is the optax equivalent of
            `optimizer`, or of the built-in optimizer that it subclasses.
        steps: The length of each probe.
        seed: The seed of the probes and the parameters.
        dtype: "float64" or "float32". The default is float64 in JAX's 64-bit mode.
        device: "cpu", "gpu" or a JAX device. The default is JAX's default device.

    Returns:
        The gaps and the verdict. On a mismatch, its `explanation` names the likely cause.

    Raises:
        InputError: If an option is invalid, `optimizer` has no default reference, either optimizer
            needs to evaluate the objective, or the reference has no finite update.

    Example:
        >>> import lab
        >>> lab.crosscheck(lab.Adam(0.01)).agrees
        True
    """
    return _check_pair(optimizer, reference, steps, seed, dtype, device)()


def crosscheck_all(
    optimizers: Sequence[Optimizer],
    reference: Optimizer | None = None,
    dtypes: Sequence[str] | None = None,
    steps: int = _DEFAULT_STEPS,
    seed: int = 0,
    device: object = None,
) -> CrossCheck:
    """Check each optimizer in each dtype. The checks are concurrent, and the timing sequential."""
    dtypes = dtypes or ["float64"] * jax.config.values["jax_enable_x64"] + ["float32"]
    calls = [(o, reference, steps, seed, dtype, device) for dtype in dtypes for o in optimizers]
    pending = map_in_threads(lambda arguments: _check_pair(*arguments), calls)
    return CrossCheck.combine([finish_check() for finish_check in pending])


@np.errstate(all="ignore")
def _check_pair(
    optimizer: OptimizerLike,
    reference: OptimizerLike | None,
    steps: int,
    seed: int,
    dtype: DTypeLike | None,
    device: object,
) -> Callable[[], CrossCheck]:
    """Compute the verdict, and return a function that measures run times and returns the result."""
    widest_dtype = np.dtype(jax.dtypes.canonicalize_dtype(float))
    dtype, device = resolve_dtype(dtype) or widest_dtype, find_device(device)
    seed = validate_integer("seed", seed, maximum=MAX_SEED)
    steps = validate_integer("steps", steps, minimum=1, maximum=100_000)
    tested = GradientReplayer(as_optimizer(optimizer), dtype, device)
    explicit = None if reference is None else ReferenceImplementation(as_optimizer(reference))
    baseline = explicit or find_reference(tested.optimizer)
    replayers = tested, GradientReplayer(baseline.optimizer, dtype, device)

    rng, shape = np.random.default_rng(seed), (steps, replay.PARAMETER_COUNT)
    probes = replay.generate_probes(shape, rng)
    gradients, start = np.stack(list(probes.values())), rng.standard_normal(shape[1])
    path = (start + 0.01 * rng.standard_normal(shape).cumsum(0)).astype(dtype)
    actual, expected = (replayer.replay(gradients, path) for replayer in replayers)
    if not np.isfinite(expected.updates).any():
        raise InputError("The reference has no finite update, so there is nothing to compare.")

    make_wide_replayer = functools.partial(GradientReplayer, dtype=widest_dtype, device=device)
    gaps, tolerance = _compute_gaps(actual.updates, expected.updates, path), _TOLERANCES[dtype.name]
    strict_gaps = _compute_gaps(actual.updates, expected.updates, path=None)
    if dtype != widest_dtype and gaps.max() <= tolerance < strict_gaps.max():
        # The allowance for rounding could hide a small error, so confirm the match in float64.
        wide = (make_wide_replayer(each.optimizer) for each in replayers)
        wide_actual, wide_expected = (replayer.replay(gradients, path).updates for replayer in wide)
        wide_gaps = _compute_gaps(wide_actual, wide_expected, path.astype(widest_dtype))
        gaps = strict_gaps if wide_gaps.max() > _TOLERANCES[widest_dtype.name] else gaps

    verdict, cause = AGREES if gaps.max() <= tolerance else DIFFERS, ""
    if verdict == DIFFERS and baseline.patched:
        patched = GradientReplayer(baseline.patched, dtype, device).replay(gradients, path)
        if _compute_gaps(actual.updates, patched.updates, path).max() <= tolerance:
            verdict = KNOWN_DIFFERENCE
    if verdict == DIFFERS:
        wide_reference = make_wide_replayer(baseline.patched or baseline.optimizer)
        cause = diagnose_mismatch(make_wide_replayer(tested.optimizer), wide_reference, dtype.name)
    compared_paths = np.stack([actual.paths[:, 0], expected.paths[:, 1]], axis=1)
    drifts = np.abs(compared_paths - expected.paths[:, :1]).max(axis=-1)

    def finish_check() -> CrossCheck:
        times = [min(each.replay(gradients, path).seconds for _ in range(2)) for each in replayers]
        # `lab check` lists both forms of Momentum, so their labels must differ.
        is_averaged = getattr(tested.optimizer, "average", None) is True
        label = tested.optimizer.name + ("(average=True)" if is_averaged else "")
        pair = PairCheck(
            optimizer=OptimizerInfo.from_optimizer(tested.optimizer, label),
            reference=OptimizerInfo.from_optimizer(baseline.optimizer, baseline.label),
            dtype=dtype.name,
            tolerance=tolerance,
            verdict=verdict,
            cause=cause,
            note=baseline.note,
            seconds=[seconds / steps for seconds in times],
            gaps=gaps,
            drifts=drifts,
        )
        setup = {"options": {"steps": steps}, "seed": seed, **describe_environment(dtype, device)}
        return CrossCheck(setup, list(probes), replay.OBJECTIVE_NAMES, [pair])

    return finish_check


def _compute_gaps(actual: HostArray, expected: HostArray, path: HostArray | None) -> HostArray:
    """Return the error at each [probe, step], relative to that probe's largest expected update.

    An update that is not finite on one side only has an infinite error. Unless `path` is None,
    4 ulps of its x are ignored if either side computes updates as x' − x.
    """
    allowance: HostArray | int = 0
    if path is not None and (_is_rounded_to_x(actual, path) or _is_rounded_to_x(expected, path)):
        allowance = 4 * np.spacing(np.abs(path))
    scale = np.abs(np.where(np.isfinite(expected), expected, 0)).max(axis=(1, 2), keepdims=True)
    difference = np.abs(actual - expected)
    is_equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    errors = np.where(is_equal | (difference <= allowance), 0, difference / scale)
    return np.asarray(np.where(np.isnan(errors), np.inf, errors).max(axis=2))


def _is_rounded_to_x(updates: HostArray, path: HostArray) -> bool:
    u = updates.astype(path.dtype)
    return bool(u.any() and np.mean(((path + u) - path == u)[u != 0]) > 0.99)
