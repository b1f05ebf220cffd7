"""Parses the objectives, optimizers and numbers in command-line arguments."""

import ast
import contextlib
import functools
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np

import objectives
from lab import optimizers
from lab.errors import InputError, make_unknown_name_error, summarize_error, validate_integer
from lab.optimizers.optax_adapter import list_factories
from lab.problem import HostArray, Objective

# `name`, with an optional prefix `file.py:` and an optional suffix `(arguments)`.
_CALL = re.compile(r"(?:(?P<file>.+\.py):)?(?P<name>[^\W\d][\w.-]*)(?P<arguments>\(.*\))?", re.S)


def parse_objective(text: str) -> Any:
    """Return a catalogue objective, a formula, or the user's object named by `file.py:name`."""
    if text.endswith(".py"):
        raise InputError(f"{text} lacks the name of an objective, as in {text}:loss.")
    if not (call := _CALL.fullmatch(text.strip())):
        return objectives.formula(text)
    if call["file"]:
        source = _load_attribute(call["file"], call["name"])
        return_type = getattr(source, "__annotations__", {}).get("return")
        is_factory = call["arguments"] or return_type in (Objective, "Objective")
        return _call_factory(source, call) if is_factory else source
    factories = objectives.MGH | objectives.CATALOGUE
    if factory := factories.get(call["name"].lower().replace("-", "_")):
        return _call_factory(factory, call)
    try:
        return objectives.formula(text)
    except InputError:
        # Keyword or numeric arguments indicate a misspelled objective, and others a formula.
        if call["arguments"] and not re.match(r"\((\w+=|[\d., ]*\))", call["arguments"]):
            raise
        raise make_unknown_name_error("objective", call["name"], factories) from None


def parse_optimizer(
    text: str, required: dict[str, float] | None = None, **defaults: object
) -> optimizers.Optimizer:
    """Return the optimizer named by `text`: a built-in one, `optax.name` or `file.py:name`.

    Hyperparameters that `text` omits come from `defaults` if the optimizer is first-order, and
    from `required` if it is an optax factory without a default for them.
    """
    if not (call := _CALL.fullmatch(text.strip())):
        raise InputError(
            f'Cannot parse the optimizer {text!r:.60}. Write an optimizer as "Adam(0.01)", and a '
            "start without spaces, as -1.2,1."
        )
    if call["file"]:
        source = _load_attribute(call["file"], call["name"])
    elif call["name"].lower().startswith("optax."):
        factory_name = call["name"].lower().removeprefix("optax.")
        if (source := list_factories().get(factory_name)) is None:
            raise make_unknown_name_error("optax optimizer", factory_name, list_factories())
    else:
        source = optimizers.get_optimizer_class(call["name"])
    if not callable(source):
        if call["arguments"]:
            raise InputError(f"{call['name']} is an instance, so it takes no arguments.")
        return optimizers.as_optimizer(source)
    names = _get_parameter_names(source)
    is_first_order = not isinstance(source, type) or hasattr(source, "update")
    settings = {name: defaults[name] for name in defaults if name in names and is_first_order}
    settings |= optimizers.Optax.select_required_settings(source, **required or {})
    return optimizers.as_optimizer(source, **settings | _bind_arguments(names, call))


def parse_start(text: str) -> float | list[float]:
    values = _parse_numbers(text)
    return values[0] if len(values) == 1 else values


def parse_axis(text: str) -> tuple[str, HostArray]:
    """Parse `name=1,2,3`, `name=low:high:count` or `name=low:high:count:log` to a dict item."""
    name, values = _split_assignment(text)
    if values and ":" not in values:
        return name, np.array(_parse_numbers(values))
    fields = values.lower().split(":")
    numbers, is_logarithmic = _parse_numbers(" ".join(fields[:3])), fields[3:] == ["log"]
    if len(numbers) != 3 or (fields[3:] and not is_logarithmic) or not np.isfinite(numbers).all():
        raise InputError(
            f"Cannot parse --over {text!r:.60}. Write learning_rate=0.1,0.2,0.5 or "
            "learning_rate=1e-4:1:20:log."
        )
    low, high, count = numbers
    count = validate_integer(f"The count of {name}", count, minimum=1, maximum=10**7)
    if is_logarithmic and min(low, high) <= 0:
        raise InputError(f"The logarithmic range of {name} must be positive, not {low:g}:{high:g}.")
    return name, np.geomspace(low, high, count) if is_logarithmic else np.linspace(low, high, count)


def parse_range(text: str) -> tuple[str, tuple[float, ...]]:
    """Parse `name=low:high` to a dict item."""
    name, values = _split_assignment(text)
    if len(bounds := _parse_numbers(values.replace(":", " "))) != 2:
        raise InputError(f"Cannot parse --space {text!r:.60}. Write b1=0.5:0.99.")
    return name, tuple(bounds)


def _split_assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip().replace("-", "_"), value


def _parse_numbers(text: str) -> list[float]:
    """Parse `1,2`, `1 2`, `(1, 2)` or `[1; 2]`."""
    try:
        return [float(token) for token in re.findall(r"[^\s,;()\[\]]+", text.replace("−", "-"))]
    except ValueError:
        raise InputError(f"Cannot parse {text.strip()!r:.60} as numbers, such as -1.2,1.") from None


def _get_parameter_names(factory: Callable[..., object]) -> list[str]:
    signature = inspect.signature(vars(factory).get("__init__", factory))
    return [name for name in signature.parameters if name != "self"]


def _bind_arguments(names: list[str], call: re.Match[str]) -> dict[str, object]:
    """Return the arguments of `call` by name. Positional arguments bind to `names` in order."""
    try:
        node = cast(ast.Call, ast.parse(f"f{call['arguments'] or '()'}", mode="eval").body)
        args = [_evaluate_argument(argument) for argument in node.args]
        kwargs = {str(keyword.arg): _evaluate_argument(keyword.value) for keyword in node.keywords}
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        raise InputError(f"Cannot parse the arguments of {call[0]!r:.60} as literals.") from None
    if len(args) > len(names):
        raise InputError(f"{call['name']} takes {', '.join(names) or 'no arguments'}.")
    if duplicates := kwargs.keys() & names[: len(args)]:
        raise InputError(f"{call[0]} has multiple values for {duplicates.pop()}.")
    return dict(zip(names, args, strict=False)) | kwargs


def _evaluate_argument(node: ast.expr) -> object:
    """Evaluate a literal, or a call such as `Adam(0.1)`, `Backtracking()` or `StepDecay(1, 9)`."""
    if isinstance(node, ast.Call) and (call := _CALL.fullmatch(ast.unparse(node))):
        classes = (optimizers.Backtracking, optimizers.StrongWolfe, *optimizers.SCHEDULES)
        factory = {cls.__name__.lower(): cls for cls in classes}.get(call["name"].lower())
        return _call_factory(factory, call) if factory else parse_optimizer(call[0])
    return ast.literal_eval(node)


def _call_factory(factory: Callable[..., object], call: re.Match[str]) -> object:
    if not callable(factory):
        raise InputError(f"{call['name']} is not callable.")
    names = _get_parameter_names(factory)
    kwargs = _bind_arguments(names, call)
    if unknown_names := kwargs.keys() - names:
        raise make_unknown_name_error(f"argument of {call['name']}:", unknown_names.pop(), names)
    try:
        return factory(**kwargs)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{call[0]} failed. {summarize_error(error)}") from error


def _load_attribute(path: str, name: str) -> Any:
    attributes = vars(_import_file(Path(path).expanduser()))
    if name not in attributes:
        public_names = [key for key in attributes if not key.startswith("_")]
        raise make_unknown_name_error(f"name in {path}:", name, public_names)
    return attributes[name]


@functools.cache
def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_lab_user_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"There is no file {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # The module may import its sibling modules.
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Keep stdout valid under --json.
            spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"Importing {path} failed. {summarize_error(error)}") from error
    return module
