"""The registry of optimizer classes, conversion to an optimizer, and the default solver."""

import inspect
from collections.abc import Callable, Mapping

import jax

from lab.errors import InputError, make_unknown_name_error
from lab.limits import get_memory_limit
from lab.optimizers.base import Optimizer
from lab.optimizers.line_search import LBFGS
from lab.optimizers.optax_adapter import Optax
from lab.optimizers.trust_region import LevenbergMarquardt, TrustRegion
from lab.problem import TracedObjective

# The tuple is optax's pair (init, update). The callable is a class or an optax factory.
type OptimizerLike = Optimizer | str | tuple[object, object] | Callable[..., object]

# The package's `__init__` registers the classes, because `BasinHopping` imports this module.
OPTIMIZERS: dict[str, type[Optimizer]] = {}


def register_optimizers(namespace: Mapping[str, object]) -> None:
    """Add the concrete optimizer classes in `namespace`, except `Optax`, to `OPTIMIZERS`."""
    for name, cls in namespace.items():
        is_excluded = inspect.isabstract(cls) or cls is Optax
        if isinstance(cls, type) and issubclass(cls, Optimizer) and not is_excluded:
            OPTIMIZERS[name] = cls


def get_optimizer_class(name: str) -> type[Optimizer]:
    """Return the registered class called `name`, ignoring case."""
    classes = {key.lower(): cls for key, cls in OPTIMIZERS.items()}
    if name.lower() not in classes:
        raise make_unknown_name_error("optimizer", name, OPTIMIZERS)
    return classes[name.lower()]


def select_default_solver(f: TracedObjective) -> Optimizer:
    """Return the solver for a call that specifies no optimizer."""
    # Levenberg–Marquardt stores the Jacobian, a scaled copy and the workspace of its factorization.
    if f.has_residuals and f.layout.size <= 1000 and 2 * f.jacobian_bytes <= get_memory_limit():
        return LevenbergMarquardt()
    return TrustRegion() if f.layout.size <= 100 else LBFGS()


def as_optimizer(source: OptimizerLike, /, **settings: object) -> Optimizer:
    """Convert `source` to an `Optimizer`.

    Args:
        source: An optimizer, its class or its name, or an optax transformation or its factory.
        **settings: Hyperparameters that override those of `source`.

    Returns:
        An optimizer with `settings` applied.

    Raises:
        InputError: `source` is not an optimizer, or a setting is invalid.
    """
    if isinstance(source, str):
        source = get_optimizer_class(source)
    if isinstance(source, type) and issubclass(source, Optimizer):
        return source(**settings)
    if isinstance(source, Optimizer):
        # A built transformation is identified again, since it may read a variable that has changed.
        is_built = type(source) is Optax and not source.has_factory
        return source.replace(**settings) if settings or is_built else source
    is_model = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(source))
    is_transformation = hasattr(source, "init") and hasattr(source, "update")
    if is_transformation or (callable(source) and not is_model):
        return Optax(source, **settings)
    raise InputError(
        f"{source!r:.60} is not an optimizer, such as lab.Adam(0.01) or optax.adam(0.01). "
        "If it is the starting point, pass it as start=."
    )
