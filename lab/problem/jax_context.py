"""The state of JAX that the caller has set: enclosing transformations and configuration."""

import contextlib
from collections.abc import Callable, Iterator

import jax
from jax.extend import core


def is_transforming() -> bool:
    """Return whether the caller is inside `jax.jit`, `jax.vmap`, `jax.grad` or the like."""
    current_state = core.get_opaque_trace_state()
    with jax.core.eval_context():
        return bool(current_state != core.get_opaque_trace_state())


@contextlib.contextmanager
def use_standard_semantics() -> Iterator[None]:
    """Restore the JAX defaults that the lab's code assumes. This is also a decorator.

    A function that is valid under strict promotion rules has the same value under these. NaN is
    an intermediate value of many tests, and a run that produces it has the status `diverged`.
    """
    with (
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


def bind_jax_context[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Return `function` with this thread's precision settings, for a call on another thread."""
    enable_x64, precision = jax.enable_x64.value, jax.default_matmul_precision.value

    def call_in_context(*args: P.args, **kwargs: P.kwargs) -> R:
        with jax.enable_x64(enable_x64), jax.default_matmul_precision(precision):
            return use_standard_semantics()(function)(*args, **kwargs)

    return call_in_context
