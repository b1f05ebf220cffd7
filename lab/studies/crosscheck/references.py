"""The optax equivalent of each built-in optimizer, and where optax deviates from the paper.

The built-in optimizers follow optax where the deviation is a convention, and the paper where it is
a bug. For a bug, `patched` is the optax optimizer with that bug fixed.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lab.errors import InputError
from lab.optimizers import OPTIMIZERS, Optax, Optimizer
from lab.optimizers.hyperparameters import Rate, get_learning_rate
from lab.problem import PyTree

# The name of optax's factory, by class name.
_FACTORIES = {
    "GD": "sgd",
    "Momentum": "sgd",
    "Nesterov": "sgd",
    "Adagrad": "adagrad",
    "AdaDelta": "adadelta",
    "RMSProp": "rmsprop",
    "Adam": "adam",
    "AdamW": "adamw",
    "Nadam": "nadam",
    "AMSGrad": "amsgrad",
    "Adamax": "adamax",
    "RAdam": "radam",
    "AdaBelief": "adabelief",
    "LAMB": "lamb",
    "Lion": "lion",
    "SignGD": "sign_sgd",
    "Rprop": "rprop",
    "Polyak": "polyak_sgd",
    "Prodigy": "contrib.prodigy",
    "Muon": "contrib.muon",
    "ScheduleFreeAdamW": "contrib.schedule_free_adamw",
}
NAMES_WITH_REFERENCE = list(_FACTORIES)
_NOTES = {
    "Adagrad": "Both start the accumulator at 0.1 and put eps inside the root, unlike the paper.",
    "AdaDelta": "optax's default rate of None negates the update. The lab's default is 1.",
    "RMSProp": "Both put eps inside the root by default, unlike PyTorch.",
    "AMSGrad": "Both take the maximum after bias correction, and PyTorch takes it before.",
    "AdamW": "Both decay weights by default.",
    "Lion": "Both decay weights by default.",
    "Muon": "Both use Nadam for parameters that are not matrices.",
    "Polyak": "optax's default variant ascends below f_min. The lab uses its variant 'sps+'.",
    "Rprop": "optax's updates lag by one step, and its first update is zero.",
    "Prodigy": "optax returns NaN if the first gradient is zero.",
    "ScheduleFreeAdamW": "With a schedule, optax weights its average by the next step's rate.",
}


class ReferenceImplementation(NamedTuple):
    optimizer: Optimizer
    patched: Optax | None = None
    note: str = ""
    label: str | None = None


def find_reference(optimizer: Optimizer) -> ReferenceImplementation:
    """Return the optax equivalent of the first built-in class in the MRO of `optimizer`."""
    base = next((cls for cls in type(optimizer).__mro__ if cls in OPTIMIZERS.values()), None)
    name = base.__name__ if base else ""
    settings = {key: getattr(optimizer, key) for key in base().hyperparameters} if base else {}
    factory = operator.attrgetter(_FACTORIES[name])(optax) if name in _FACTORIES else None
    patched_factory: Callable[..., optax.GradientTransformation] | None = None
    match name:
        case "Momentum" if settings.pop("average"):
            factory = sgd_of_ema
        case "Nesterov":
            settings["nesterov"] = True
        case "Adagrad" if not settings.pop("eps_in_sqrt"):
            factory = None
        case "AMSGrad" if settings.pop("max_before_correction"):
            factory = None
        case "Polyak":
            factory = polyak_sgd
        case "Prodigy":
            factory, patched_factory = prodigy, _make_patched_prodigy
        case "Rprop":
            initial_rate = get_learning_rate(settings["learning_rate"], jnp.int32(0))
            settings["learning_rate"], patched_factory = float(initial_rate), _make_patched_rprop
        case "ScheduleFreeAdamW" if callable(settings["learning_rate"]):
            patched_factory = _make_patched_schedule_free
    if factory is None:
        condition = " with these hyperparameters" if name in _FACTORIES else ""
        raise InputError(f"{optimizer.name} has no optax equivalent{condition}. Pass a reference.")
    label = "optax.ema, then sgd" if factory is sgd_of_ema else f"optax.{_FACTORIES[name]}"
    patched = Optax(patched_factory, **settings) if patched_factory else None
    return ReferenceImplementation(Optax(factory, **settings), patched, _NOTES.get(name, ""), label)


# Result files record the names of these three factories.
def sgd_of_ema(learning_rate: Rate, momentum: float) -> optax.GradientTransformation:
    return optax.chain(optax.ema(momentum, debias=False), optax.sgd(learning_rate))


def polyak_sgd(learning_rate: Rate, f_min: float, eps: float) -> optax.GradientTransformation:
    factory = optax.inject_hyperparams(optax.polyak_sgd, static_args="variant")
    return factory(max_learning_rate=learning_rate, f_min=f_min, eps=eps, variant="sps+")


def prodigy(b1: float, b2: float, **settings: float) -> optax.GradientTransformation:
    return optax.contrib.prodigy(betas=(b1, b2), **settings)


def _make_patched_prodigy(**settings: float) -> optax.GradientTransformation:
    """Initialize `grad_sum` just above zero, which avoids 0/0."""
    inner = prodigy(**settings)

    def init(params: PyTree) -> PyTree:
        tiny = jax.tree.map(lambda x: jnp.full_like(x, np.finfo(x.dtype).tiny ** 0.75), params)
        return inner.init(params)._replace(grad_sum=tiny)

    return inner._replace(init=init)


def _make_patched_rprop(learning_rate: float, **settings: float) -> optax.GradientTransformation:
    """Return the update that optax stores for the next step, which removes the lag."""
    inner = optax.scale_by_rprop(learning_rate, **settings)

    def update(grads: PyTree, state: PyTree, params: PyTree = None) -> tuple[PyTree, PyTree]:
        _, state = inner.update(grads, state)
        return jax.tree.map(jnp.negative, state.prev_updates), state

    return inner._replace(update=update)


def _make_patched_schedule_free(**settings: Rate) -> optax.GradientTransformation:
    """Start `step_count` at 0, like the count of the learning rate schedule."""
    inner = optax.contrib.schedule_free_adamw(**settings)
    return inner._replace(init=lambda params: inner.init(params)._replace(step_count=jnp.int32(0)))
