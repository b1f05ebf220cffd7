"""Runs first-order rules and optax transformations as solvers."""

from lab.optimizers.optax_adapter.identification import list_factories
from lab.optimizers.optax_adapter.wrapper import Optax
