"""Calls an optax update with the extra arguments that it accepts."""

from collections.abc import Callable

import jax
import optax

from lab.problem import Point, PyTree

type ScalarFunction = Callable[[PyTree], jax.Array]


def call_update(
    transformation: optax.GradientTransformation,
    grads: PyTree,
    state: PyTree,
    params: PyTree,
    extra_args: dict[str, object],
) -> tuple[PyTree, PyTree]:
    """Call `transformation.update`, omitting each of `extra_args` that it rejects.

    The signature does not show which those are: `optax.chain` accepts any keyword, and passes it to
    members such as `sam` that accept only some.
    """
    try:
        updates, state = transformation.update(grads, state, params, **extra_args)
    except TypeError as error:
        accepted_args = {
            name: value
            for name, value in extra_args.items()
            if f"unexpected keyword argument '{name}'" not in str(error)
        }
        if len(accepted_args) == len(extra_args):
            raise
    else:
        return updates, state
    return call_update(transformation, grads, state, params, accepted_args)


def make_extra_args(f: ScalarFunction, point: Point) -> dict[str, object]:
    """Return every extra argument that some transformation of optax or optax.contrib reads."""
    return {
        "value": point.value,
        "grad": point.grad,
        "value_fn": lambda x, obj_fn=None, grad_fn=None: f(x),  # Line searches forward these.
        "obj_fn": f,
        "grad_fn": lambda x, _: jax.grad(f)(x),
    }
