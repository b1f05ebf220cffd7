"""The argument parser of each command."""

import argparse
import shlex
from collections.abc import Callable, Sequence
from typing import NoReturn

import objectives
from lab.cli import commands
from lab.cli.demo import run_demo
from lab.cli.fit import run_fit
from lab.cli.output import validate_output_directory
from lab.errors import InputError, make_unknown_name_error

_OBJECTIVE_HELP = 'a name from `lab list`, "rosenbrock(10)", a formula like "x^2", or file.py:name'
_OPTIMIZER_HELP = 'such as Adam, "Momentum(0.01, momentum=0.8)", "optax.lion(1e-3)" or file.py:name'
_AXIS_HELP = "a list such as 0.1,0.2,0.5, or LOW:HIGH:COUNT, or LOW:HIGH:COUNT:log"

COMMANDS: dict[str, Callable[[argparse.Namespace], int]] = {
    "demo": run_demo,
    "race": commands.run_race,
    "sweep": commands.run_sweep,
    "check": commands.run_crosscheck,
    "compare": commands.run_comparison,
    "fit": run_fit,
    "report": commands.write_report,
    "list": commands.list_names,
}


class _CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def add_repeatable(self, flag: str, metavar: str, help: str, type: type = str) -> None:
        help += "; repeatable"
        self.add_argument(flag, action="append", default=[], metavar=metavar, type=type, help=help)

    def add_optimizers(self, default: str) -> None:
        help = f"{_OPTIMIZER_HELP} (default: {default})"
        self.add_argument("optimizers", nargs="*", default=[], help=help)


def format_overview() -> str:
    summaries = "\n".join(f"  {name:9}{handler.__doc__}" for name, handler in COMMANDS.items())
    return f"usage: lab COMMAND ...\n\n{summaries}\n\n`lab COMMAND --help` lists the options."


def parse_arguments(name: str, arguments: Sequence[str]) -> argparse.Namespace:
    """Return the options of the command `name`. Their `command` is the quoted command line."""
    if name not in COMMANDS:
        raise make_unknown_name_error("command", name, COMMANDS)
    parser = _CommandParser(prog=f"lab {name}", description=COMMANDS[name].__doc__)
    _add_command_arguments(name, parser)
    _add_shared_options(name, parser)

    options, unparsed = parser.parse_known_intermixed_args(list(map(_escape_minus, arguments)))
    if unparsed and unparsed[0].startswith("--"):
        flags = (f"--{option.replace('_', '-')}" for option in vars(options))
        known_flags = [flag for flag in flags if flag in parser.format_usage()]
        raise make_unknown_name_error("option", unparsed[0], known_flags)
    if unparsed:
        parser.error(f"Unexpected {' '.join(unparsed)!r}; quote arguments that contain spaces")
    if getattr(options, "out", None) is not None:
        options.out = validate_output_directory(options.out)
    if getattr(options, "gif", False) and not options.out:
        parser.error("--gif requires --out DIR")
    options.command = shlex.join(["lab", name, *arguments])
    return options


def _escape_minus(argument: str) -> str:
    """Prefix a space to a value such as -1.2,1 or -x^2, which argparse would parse as an option."""
    is_option = argument.startswith("--") or argument == "-h"
    return f" {argument}" if argument.startswith("-") and not is_option else argument


def _add_command_arguments(name: str, parser: _CommandParser) -> None:
    add, add_repeatable = parser.add_argument, parser.add_repeatable
    match name:
        case "race":
            add("objective", help=_OBJECTIVE_HELP)
            parser.add_optimizers(", ".join(commands.DEFAULT_RACE_OPTIMIZERS))
            add("--learning-rate", type=float, help="the default for first-order optimizers")
            add("--gif", action="store_true", help="with --out, also write race.gif")
        case "sweep":
            add("objective", help=_OBJECTIVE_HELP)
            add("optimizer", nargs="?", default="GD", help=f"{_OPTIMIZER_HELP} (default: GD)")
            axis_help = f"{_AXIS_HELP} (default: {commands.DEFAULT_AXIS})"
            add_repeatable("--over", "NAME=VALUES", axis_help)
            add("--checkpoint", metavar="DIR", help="save finished runs here, and resume from them")
            add("--starts", nargs="+", metavar="X,Y", help="the initial points")
            add("--seeds", type=float, help="the number of random seeds")
        case "check":
            parser.add_optimizers("those with an equivalent in optax")
            add("--against", metavar="OPTIMIZER", help="the reference (default: from optax)")
            add("--steps", type=float, help="the length of each gradient sequence (default: 1000)")
            add("--dtype", help="float64 or float32 (default: both)")
            add("--seed", type=int, help="the seed of the gradient sequences (default: 0)")
        case "compare":
            parser.add_optimizers(", ".join(commands.DEFAULT_COMPARE_OPTIMIZERS))
            problem_help = f"a suite ({', '.join(objectives.SUITES)}), or {_OBJECTIVE_HELP}"
            add_repeatable("--on", "PROBLEM", f"{problem_help} (default: quick)")
            add("--trials", type=float, help="tuning trials per optimizer (default: 32)")
            add("--seeds", type=float, help="the number of evaluation seeds (default: at least 10)")
            add_repeatable("--space", "NAME=LOW:HIGH", "the search range of a hyperparameter")
            add("--tolerance", type=float, help="the target for (f - f_min) / (f_start - f_min)")
            add("--held-out", action="store_true", help="tune and rank by the held-out loss")
        case "fit":
            add("file", metavar="FILE", help="a delimited text file, such as a CSV file")
            add("--target", metavar="COLUMN", help="its name or number (default: the last)")
            add("--model", help="linear or logistic (default: logistic for text or 0/1 targets)")
            add("--degree", type=float, default=1, help="fit a polynomial of this degree")
            add("--ridge", type=float, default=0, help="add ½·RIDGE·‖weights‖² to the loss")
            add("--no-intercept", action="store_true", help="fit through the origin")
            add_repeatable("--ignore", "COLUMN", "exclude this column")
            add("--encoding", default="utf-8", help="such as gbk or cp1252 (default: utf-8)")
            add("--decimal", metavar="MARK", help="point or comma, if the file is ambiguous")
            add("--header", action=argparse.BooleanOptionalAction, help="whether row 1 is a header")
            add_repeatable("--skip-row", "LINE", "exclude this row", type=int)
            add_repeatable("--keep-row", "LINE", "this row is data, not a summary", type=int)
            add_repeatable("--class-label", "TEXT", "this target value is a class, such as NA")
            add("--seed", type=int, default=0, help="the seed of the minibatches (default: 0)")
        case "report":
            add("file", metavar="FILE.nc", help="a saved result")


def _add_shared_options(name: str, parser: _CommandParser) -> None:
    add = parser.add_argument
    if name in ("race", "sweep", "compare"):
        default_steps = 2000 if name == "compare" else 1000
        add("--start", metavar="X,Y", help="the initial point (default: the objective's)")
        add("--steps", type=float, help=f"the step limit (default: {default_steps})")
        add("--grad-tol", type=float, help="stop at this gradient norm; 0 runs all the steps")
        add("--value-tol", type=float, help="stop when a step changes f by less than this")
        add("--target-value", type=float, help="stop when f is at most this")
        add("--batch-size", type=float, help="the rows per minibatch, for an objective over data")
        add("--epochs", type=float, help="the number of passes over the data, instead of --steps")
        add("--full-every", type=float, help="the steps between evaluations on the full dataset")
        add("--dtype", help="float64 (the default) or float32")
        add("--seed", type=int, help="for minibatches, global search or random starts (default: 0)")
    if name not in ("report", "list"):
        add("--device", help="cpu or gpu (default: JAX's default device)")
    if name != "list":
        default = f"lab-{name}" if name in ("demo", "report") else None
        files = "report.html" if default or name == "fit" else "report.html and result.nc"
        out_help = f"write {files} here" + (f" (default: {default})" if default else "")
        add("--out", default=default, metavar="DIR", help=out_help)
    add("--json", action="store_true", help="print the result as JSON")
