"""The command handlers. Each returns the exit status, and its docstring is its help text."""

import inspect
import sys
import textwrap
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import Any

import objectives
from lab import studies
from lab.cli import specs
from lab.cli.output import output_result, print_json
from lab.errors import InputError
from lab.optimizers import OPTIMIZERS, Momentum
from lab.problem import Objective
from lab.report import Table
from lab.results import OptimizerInfo
from lab.studies.comparison.compare import DEFAULT_LEARNING_RATE
from lab.studies.crosscheck import NAMES_WITH_REFERENCE, crosscheck_all
from lab.studies.options import Options

FIRST_ORDER_OPTIMIZERS = ("GD", "Momentum", "Nesterov", "Adagrad", "AdaDelta", "RMSProp", "Adam")
DEFAULT_RACE_OPTIMIZERS = (*FIRST_ORDER_OPTIMIZERS, "Newton")
_OPTAX_BASELINES = ("optax.adam", "optax.lion", "optax.lbfgs")
DEFAULT_COMPARE_OPTIMIZERS = ("Momentum", "RMSProp", "Adam", "Lion", "LBFGS", *_OPTAX_BASELINES)
DEFAULT_AXIS = "learning_rate=1e-4:1:25:log"


def run_race(options: Namespace) -> int:
    """Run several optimizers on one objective."""
    objective = specs.parse_objective(options.objective)
    defaults = _select_options(options, ["learning_rate"])
    optimizer_specs = options.optimizers or DEFAULT_RACE_OPTIMIZERS
    optimizers = [specs.parse_optimizer(text, **defaults) for text in optimizer_specs]
    output_result(studies.race(objective, optimizers, **_parse_run_options(options)), options)
    return 0


def run_sweep(options: Namespace) -> int:
    """Run one optimizer over a grid of hyperparameters or initial points."""
    objective = specs.parse_objective(options.objective)
    axis_specs = options.over or ([] if options.starts or options.seeds else [DEFAULT_AXIS])
    axes = dict(map(specs.parse_axis, axis_specs))
    if len(axes) < len(axis_specs):
        raise InputError("--over names the same hyperparameter twice.")
    first_values = {name: values[0] for name, values in axes.items() if len(values)}
    optimizer = specs.parse_optimizer(options.optimizer, **first_values)
    if axes and not options.over and "learning_rate" not in optimizer.hyperparameters:
        raise InputError(f"{optimizer.name} has no learning rate. Use --starts, --seeds or --over.")
    starts = options.starts and list(map(specs.parse_start, options.starts))
    settings = _select_options(options, ["seeds", "checkpoint"]) | _parse_run_options(options)
    output_result(studies.sweep(objective, optimizer, axes, starts=starts, **settings), options)
    return 0


def run_crosscheck(options: Namespace) -> int:
    """Check optimizers against optax. The exit status is 1 if any disagrees."""
    optimizers = list(map(specs.parse_optimizer, options.optimizers)) or [
        *(OPTIMIZERS[name]() for name in NAMES_WITH_REFERENCE),
        Momentum(average=True),
    ]
    reference = options.against and specs.parse_optimizer(options.against)
    dtypes = [options.dtype] if options.dtype else None
    settings = _select_options(options, ["steps", "seed", "device"])
    result = crosscheck_all(optimizers, reference, dtypes, **settings)
    output_result(result, options)
    return 0 if result else 1


def run_comparison(options: Namespace) -> int:
    """Tune each optimizer with the same budget, and rank the results."""
    problems: dict[str, studies.Task | Objective] = {}
    for text in options.on or ["quick"]:
        is_suite = text.lower() in objectives.SUITES
        problems |= objectives.suite(text) if is_suite else {text: specs.parse_objective(text)}
    optimizers = [
        specs.parse_optimizer(text, required={"learning_rate": DEFAULT_LEARNING_RATE})
        for text in options.optimizers or DEFAULT_COMPARE_OPTIMIZERS
    ]
    settings = _select_options(options, ["trials", "seeds", "tolerance", "held_out"])
    if options.space:
        settings["space"] = studies.SEARCH_SPACE | dict(map(specs.parse_range, options.space))
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = _print_warning
        result = studies.compare(problems, optimizers, **settings, **_parse_run_options(options))
    result.setup["command"] = options.command
    output_result(result, options)
    return 0


def write_report(options: Namespace) -> int:
    """Write the HTML report of a saved result."""
    output_result(studies.load(options.file), options, save=False)
    return 0


def list_names(options: Namespace) -> int:
    """List the objectives and optimizers."""
    optimizers = [optimizer_class() for optimizer_class in OPTIMIZERS.values()]
    if options.json:
        names = list(objectives.CATALOGUE | objectives.MGH)
        infos = map(OptimizerInfo.from_optimizer, optimizers)
        defaults = {info.name: info.hyperparameters for info in infos}
        print_json({"objectives": names, "suites": list(objectives.SUITES), "optimizers": defaults})
        return 0
    print(Table([_describe_objective(factory) for factory in objectives.CATALOGUE.values()]))
    print(textwrap.fill(f"Moré–Garbow–Hillstrom: {', '.join(objectives.MGH)}.", 100))
    print('Or a formula, such as "x*sin(x^2)", or file.py:name.\n')
    print(Table([{"optimizer, with its defaults": str(item)} for item in optimizers]))
    print('Or an optax optimizer, such as "optax.lion(1e-3)" or optax.lbfgs, or file.py:name.')
    return 0


def _print_warning(message: Warning | str, *args: object, **kwargs: object) -> None:
    print("lab: warning:", *str(message).split(), file=sys.stderr)


def _describe_objective(factory: Callable[..., object]) -> dict[str, str]:
    parameters = inspect.signature(factory).parameters.values()
    defaults = ", ".join(f"{parameter.name}={parameter.default}" for parameter in parameters)
    signature = f"{factory.__name__}({defaults})" if defaults else factory.__name__
    return {"objective": signature, "function": str(factory.__doc__).splitlines()[0]}


def _parse_run_options(options: Namespace) -> dict[str, Any]:
    start = {} if options.start is None else {"start": specs.parse_start(options.start)}
    return _select_options(options, Options.__annotations__) | start


def _select_options(options: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return the options among `names` that are not None, as keyword arguments."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}
