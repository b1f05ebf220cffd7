"""The optimizers, their registry, and the solver protocol that the core calls."""

from lab.optimizers import public
from lab.optimizers.acceptance import tree_where
from lab.optimizers.base import EvaluationCounts, Solver, StepResult
from lab.optimizers.public import *  # noqa: F403
from lab.optimizers.registry import (
    OPTIMIZERS,
    OptimizerLike,
    as_optimizer,
    get_optimizer_class,
    register_optimizers,
    select_default_solver,
)
from lab.optimizers.schedules import SCHEDULES, Schedule
from lab.optimizers.settings import Settings

register_optimizers(vars(public))
