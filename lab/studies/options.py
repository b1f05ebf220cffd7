"""The options that the studies share. They are validated before anything is compiled."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import jax
import numpy as np
from jax.typing import DTypeLike

from lab.core import TerminationCriteria
from lab.errors import InputError, make_unknown_name_error, validate_float, validate_integer
from lab.execution import Record
from lab.problem import PyTree
from lab.studies.environment import DeviceLike, find_devices

DEFAULT_STEPS = 1000
MAX_SEED = 2**32 - 1


class Options(TypedDict, total=False):
    """The keyword options of `minimize`, `race`, `sweep`, `find_root`, `compare` and `explain`.

    Attributes:
        args: a tuple of extra arguments, as in f(x, *args). New values do not compile again.
        steps: the maximum number of updates; 1,000 by default.
        grad_tol: stop when ‖∇f‖₂ ≤ this. 0 runs all the steps, unless the run diverges.
        value_tol: stop when one update changes f by less than this.
        target_value: stop when f ≤ this. With none of these three, the default rule applies.
        batch_size: the rows in a minibatch, for an objective over data; by default all.
        epochs: passes over the data, in place of `steps`.
        full_every: the steps between evaluations on all the data; by default an epoch.
        record: True, False, the steps between logged rows, or a `Record`.
        seed: seeds minibatches, a global method, and a start that is a function of a random key.
        dtype: "float64" or "float32"; by default float64, or float32 for a float32 start.
        device: "cpu", "gpu" or JAX devices; by default JAX's default kind. A sweep uses them all.
    """

    args: PyTree
    steps: int
    grad_tol: float | None
    value_tol: float | None
    target_value: float | None
    batch_size: int | None
    epochs: int | None
    full_every: int | None
    record: bool | int | Record | None
    seed: int
    dtype: DTypeLike | None
    device: DeviceLike


class ResolvedOptions(NamedTuple):
    args: PyTree
    criteria: TerminationCriteria
    record: Record | None
    seed: int
    dtype: np.dtype | None
    devices: Sequence[jax.Device]
    batch_size: int | None
    epochs: int | None
    full_every: int | None


def resolve_options(options: Options, record_by_default: bool) -> ResolvedOptions:
    """Validate `options`, and fill in the defaults. Tolerances and the seed may be tracers."""
    for name in options:
        if name not in Options.__annotations__:
            raise make_unknown_name_error("option", name, [*Options.__annotations__, "start"])

    def get_tolerance(name: str, minimum: float) -> PyTree:
        value = options.get(name)
        if value is None or _is_traced_scalar(value):
            return value
        return validate_float(name, value, minimum)

    def get_count(name: str) -> int | None:
        value = options.get(name)
        return None if value is None else validate_integer(name, value, minimum=1)

    if get_count("epochs") and "steps" in options:
        raise InputError("Give steps or epochs, not both.")
    grad_tol, value_tol = get_tolerance("grad_tol", 0), get_tolerance("value_tol", 0)
    target_value = get_tolerance("target_value", -np.inf)
    criteria = TerminationCriteria(
        steps=validate_integer("steps", options.get("steps", DEFAULT_STEPS)),
        grad_tol=grad_tol if _is_traced_scalar(grad_tol) else grad_tol or None,
        value_tol=value_tol if _is_traced_scalar(value_tol) else value_tol or None,
        target_value=target_value,
        use_default_rule=grad_tol is None and value_tol is None and target_value is None,
    )
    record, seed = options.get("record"), options.get("seed", 0)
    is_traced_seed = _is_traced_scalar(seed) and np.issubdtype(jax.typeof(seed).dtype, np.integer)
    return ResolvedOptions(
        args=options.get("args", ()),
        criteria=criteria,
        record=_resolve_record(record_by_default if record is None else record),
        seed=seed if is_traced_seed else validate_integer("seed", seed, maximum=MAX_SEED),
        dtype=resolve_dtype(options.get("dtype")),
        devices=find_devices(options.get("device")),
        batch_size=get_count("batch_size"),
        epochs=get_count("epochs"),
        full_every=get_count("full_every"),
    )


def _is_traced_scalar(value: object) -> bool:
    return isinstance(value, jax.core.Tracer) and not value.shape


def _resolve_record(record: bool | int | Record) -> Record | None:
    if isinstance(record, Record):
        return record
    if isinstance(record, bool):
        return Record() if record else None
    return Record(every=validate_integer("record", record, minimum=1))


def resolve_dtype(dtype: object) -> np.dtype | None:
    if dtype is None:
        return None
    for known in (np.dtype("float64"), np.dtype("float32")):
        if dtype in (known.name, known.type, getattr(jax.numpy, known.name)) or dtype is float:
            if jax.dtypes.canonicalize_dtype(known) != known:
                raise InputError("dtype float64 needs JAX's 64-bit mode, which is turned off.")
            return known
    name = getattr(dtype, "__name__", dtype)
    raise make_unknown_name_error("dtype", name, ["float64", "float32"])
