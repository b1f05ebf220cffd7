"""The result of `minimize` or `find_root` inside a JAX transformation."""

from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import jax
import numpy as np
from jax import Array

from lab.core import STATUSES, Status
from lab.errors import InputError
from lab.problem import HostArray, PyTree
from lab.results.run import Run


class _HostAttributeError(InputError, AttributeError):
    """An `AttributeError` too, so that `hasattr` works."""


class TracedTrajectory(NamedTuple):
    """A log with a row for every logged step up to the limit. Rows after the last step are NaN."""

    step: Array
    value: Array
    grad_norm: Array
    x: PyTree  # None with `Record(x=False)`.
    full_step: Array
    full_value: Array
    held_out_value: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TracedRun:
    """The numeric attributes of a `Run`, as a pytree that a transformed function can return.

    Under `jax.vmap`, every array has the batch axes in front.

    Example:
        >>> import jax, jax.numpy as jnp, lab
        >>> solve = lambda a: lab.minimize(lambda x: (x - a) ** 2, lab.GD(0.25), 0.0)
        >>> jax.vmap(solve)(jnp.array([1.0, 2.0])).status.tolist()
        ['minimum', 'minimum']
    """

    x: PyTree
    value: Array
    grad_norm: Array
    held_out_value: Array
    status_code: Array  # An index into `list(lab.Status)`.
    steps: Array
    function_evaluations: Array
    gradient_evaluations: Array
    hessian_evaluations: Array
    hessian_products: Array
    evaluations: Array
    recorded_trajectory: TracedTrajectory | None

    @property
    def status(self) -> Status | HostArray:
        """The status, or an array of strings for a batch. It needs a concrete `status_code`."""
        try:
            codes = np.asarray(self.status_code)
        except jax.errors.TracerArrayConversionError:
            raise InputError(
                "run.status is not available inside jax.jit or jax.vmap. Use run.status_code, as "
                "in run.status_code == lab.Status.MINIMUM.code."
            ) from None
        return np.array(STATUSES)[codes] if codes.ndim else STATUSES[codes]

    @property
    def trajectory(self) -> TracedTrajectory:
        if self.recorded_trajectory is None:
            raise InputError("Inside a JAX transformation, run.trajectory needs record=True.")
        return self.recorded_trajectory

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(Run, name):
            raise AttributeError(f"'TracedRun' object has no attribute {name!r}")
        raise _HostAttributeError(
            f"run.{name} is not available for a run made inside jax.jit, jax.vmap or jax.grad, "
            "which has only arrays, such as x, value, steps and status_code."
        )
