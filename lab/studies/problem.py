"""An objective with its start and options: validated, traced and ready to run."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from jax.typing import DTypeLike

from lab.core import DataSource, RunSpec
from lab.errors import InputError, validate_integer
from lab.execution import BatchExecutor, BatchSpec, StaticSettingsExecutor
from lab.limits import expand_lazy
from lab.optimizers import Optimizer
from lab.problem import Arguments, Minibatches, Objective, TracedObjective, convert_args
from lab.problem.layout import HostArray, Layout, PyTree, as_parameters, is_initializer
from lab.problem.tracing import trace_objective
from lab.studies.environment import describe_environment
from lab.studies.options import ResolvedOptions

type ObjectiveLike = Objective | Callable[..., PyTree]


class Problem(NamedTuple):
    objective: Objective
    f: TracedObjective
    start: HostArray  # Flat.
    settings: ResolvedOptions
    data_source: DataSource
    is_root_search: bool = False

    def make_run_spec(self, optimizer: Optimizer) -> RunSpec:
        criteria, seed = self.settings.criteria, self.settings.seed
        source = self.data_source
        if optimizer.is_global and source.batches:
            raise InputError(f"{optimizer.name} compares values of f, so it takes no batch_size.")
        if optimizer.is_global:
            criteria = dataclasses.replace(criteria, use_default_rule=False)
        # Full evaluations serve only the log, and the tolerances of a run with minibatches.
        if not (self.settings.record or (source.batches and criteria.has_tolerance)):
            source = dataclasses.replace(source, full_every=None)
        return RunSpec(
            self.f,
            source,
            optimizer.cast_settings(self.f.layout.dtype),
            criteria,
            seed.astype(np.uint32) if isinstance(seed, jax.Array) else np.uint32(seed),
            self.is_root_search,
        )

    def make_executor(
        self, optimizer: Optimizer, batch: BatchSpec
    ) -> BatchExecutor | StaticSettingsExecutor:
        if batch.swept_names and optimizer.has_static_settings:
            return StaticSettingsExecutor(self._make_batch_executor, optimizer, batch)
        return self._make_batch_executor(optimizer, batch)

    def _make_batch_executor(self, optimizer: Optimizer, batch: BatchSpec) -> BatchExecutor:
        spec = self.make_run_spec(optimizer)
        return BatchExecutor(spec, self.settings.record, self.settings.devices, batch)

    @property
    def setup(self) -> dict[str, PyTree]:
        """What a result records of the problem. The keys are part of the file format."""
        source, record = self.data_source, self.settings.record
        options = dataclasses.asdict(self.settings.criteria)
        options["when_settled"] = options.pop("use_default_rule")
        setup = {
            "objective": self.objective.name,
            "options": options | {"record": record and dataclasses.asdict(record)},
        }
        if data := self.objective.data:
            setup["data"] = {
                "rows": len(data),
                "batch_size": source.batches and source.batches.size,
                "full_every": source.full_every,
                "held_out": source.held_out and len(jax.tree.leaves(data.held_out)[0]),
            }
        environment = describe_environment(self.f.layout.dtype, self.settings.devices[0])
        goal = {"goal": "root"} if self.is_root_search else {}
        return setup | {"seed": self.settings.seed} | environment | goal


def as_objective(objective: ObjectiveLike) -> Objective:
    if isinstance(objective, Objective):
        return objective
    if not callable(objective):
        hint = " Use objectives.formula for text." if isinstance(objective, str) else ""
        raise InputError(f"The objective must be a function, not {objective!r:.60}.{hint}")
    return_type = getattr(objective, "__annotations__", {}).get("return", objective)
    if isinstance(return_type, type) and issubclass(return_type, Objective):
        name = objective.__name__
        raise InputError(f"{name} returns an objective. Call it: {name}().")
    return Objective(objective)


def prepare_problem(
    objective: Objective, start: PyTree, settings: ResolvedOptions, extra_args: Arguments = ()
) -> Problem:
    """Trace `objective` with the `args` of `settings`, followed by `extra_args`."""
    x = resolve_start(objective, start, settings.seed, settings.dtype)
    args = (*convert_args(settings.args, Layout.from_parameters(x).dtype), *extra_args)
    if objective.residuals:
        f = trace_objective(objective.residuals, x, args=args, returns_residuals=True)
    elif objective.data:
        f = objective.data.trace_loss(x, args)
    else:
        f = trace_objective(objective.function, x, args=args)
    for field in ("window", "parameter_names"):
        if (count := len(getattr(objective, field))) not in (0, f.layout.size):
            raise InputError(f"The objective's {field} has {count} entries for {f.layout}.")
    source = _make_data_source(objective, x, args, settings)
    if settings.epochs:
        steps = settings.epochs * (source.batches.steps_per_epoch if source.batches else 1)
        steps = validate_integer("epochs × batches", steps)
        settings = settings._replace(criteria=dataclasses.replace(settings.criteria, steps=steps))
    return Problem(objective, f, f.layout.flatten(x), settings, source)


def _make_data_source(
    objective: Objective, x: PyTree, args: Arguments, settings: ResolvedOptions
) -> DataSource:
    if not (data := objective.data):
        if settings.batch_size or settings.epochs or settings.full_every:
            raise InputError(
                "batch_size, epochs and full_every need an objective over data, such as "
                "lab.Objective.from_data(loss, data) or a regression."
            )
        return DataSource()
    batches = held_out = None
    if settings.batch_size and settings.batch_size < len(data):
        batches = Minibatches.from_dataset(data, x, args, settings.batch_size)
    if data.held_out is not None:
        held_out = data.trace_loss(x, args, held_out=True)
    full_every = settings.full_every or (batches.steps_per_epoch if batches else 1)
    return DataSource(batches, held_out, full_every if batches or held_out else None)


def resolve_start(
    objective: Objective, start: PyTree, seed: int, dtype: DTypeLike | None
) -> PyTree:
    """Return `start`, or the objective's default, as validated parameters."""
    start = objective.start if start is None else start
    if start is None:
        raise InputError(f"{objective.name} has no default start. Pass start=.")
    if is_initializer(start):
        start = start(jax.random.key(seed))
    x = as_parameters(start, dtype)
    if objective.start is None or is_initializer(objective.start):
        return x
    actual, expected = Layout.from_parameters(x), Layout.from_parameters(objective.start)
    if actual.size == expected.size == 1 and actual.structure == expected.structure:
        return expected.unflatten(actual.flatten(x))
    if (actual.structure, actual.shapes) != (expected.structure, expected.shapes):
        raise InputError(f"The start is {actual}, but {objective.name} takes {expected}.")
    return x


def stack_starts(starts: PyTree, dtype: DTypeLike | None) -> PyTree:
    """Return a list of starts as one pytree with a leading axis. Such a pytree is accepted too."""
    stacked = as_parameters(expand_lazy("starts", starts), dtype, "starts")
    if type(stacked) in (list, tuple):
        if len({str(Layout.from_parameters(start)) for start in stacked}) > 1:
            raise InputError("The starts differ in shape or structure.")
        return jax.tree.map(lambda *leaves: np.stack(leaves), *stacked)
    lengths = {leaf.shape[:1] for leaf in jax.tree.leaves(stacked)}
    if len(lengths) > 1 or lengths == {()}:
        raise InputError("starts must be a list of starts, or have them along a first axis.")
    return stacked
