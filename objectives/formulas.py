"""Objectives from text. A formula is compiled to postfix instructions, and never run as code."""

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from lab import InputError, Objective
from lab.errors import make_unknown_name_error

MAX_LENGTH = 5000

# These three tables give the name of the function in both numpy and jax.numpy.
_UNARY_FUNCTIONS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: name for name in ("asin", "acos", "atan", "arcsin", "arccos", "arctan")},
    **{name: name for name in ("exp", "log", "log2", "log10", "sqrt", "abs")},
    "ln": "log",
}
_BINARY_FUNCTIONS = {"min": "minimum", "max": "maximum"}
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.UAdd: "positive",
}
_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_TO_PYTHON = str.maketrans({"^": "**", "−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "÷": "/"})
_VARIABLE_PATTERN = re.compile(r"([^\W\d_]|alpha|beta|gamma|theta|phi|mu|sigma)_?(\d*)")
_IMPLICIT_PRODUCT_PATTERN = re.compile(
    r"(?<![\w.])(?>[\d.]+(e[+-]?\d+)?) ?[^\W\d]|\) ?[\w(]", re.IGNORECASE
)


class _FormulaOperation(NamedTuple):
    function_name: str
    arity: int


type _Instruction = float | str | _FormulaOperation  # A string is the name of a variable.
type _Operand = float | jax.Array


def formula(text: str, window: Sequence[tuple[float, float]] = ()) -> Objective:
    """Parse a mathematical expression into an objective.

    Args:
        text: An expression such as "x*sin(x^2)", of at most 5,000 characters. A variable is a
            letter with an optional numeric suffix.
        window: The (low, high) plot range of each variable.

    Returns:
        An objective whose parameter is a scalar if `text` has one variable, and otherwise the
        vector of the variables in alphabetical order. Each variable starts at 1.

    Raises:
        InputError: If `text` is not a valid expression, is too long or has no variable.

    Example:
        >>> import objectives
        >>> f = objectives.formula("(1 - x)^2 + 100*(y - x^2)^2")
        >>> f.parameter_names, float(f([0, 1]))
        (['x', 'y'], 101.0)
    """
    if not isinstance(text, str):
        raise InputError(f"The formula must be a string, not {text!r:.60}.")
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"The formula must have at most {MAX_LENGTH:,} characters, not {len(text):,}."
        )
    nodes = reversed(list(_iterate_reverse_postorder(_parse_expression(text))))
    instructions = [_compile_node(node) for node in nodes]
    names = sorted({item for item in instructions if isinstance(item, str)}, key=_make_sort_key)
    if not names:
        raise InputError(f"The formula {text!r:.60} has no variable.")

    def evaluate_formula(x: jax.Array) -> _Operand:
        variables = dict(zip(names, [x] if len(names) == 1 else x, strict=True))
        stack: list[_Operand] = []
        for item in instructions:
            if isinstance(item, _FormulaOperation):
                stack[-item.arity :] = [_apply_function(item.function_name, stack[-item.arity :])]
            else:
                stack.append(variables[item] if isinstance(item, str) else item)
        return stack.pop()

    start = [1.0] * len(names) if len(names) > 1 else 1.0
    return Objective(
        evaluate_formula, start, name=" ".join(text.split()), parameter_names=names, window=window
    )


def _parse_expression(text: str) -> ast.expr:
    source = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^(\g<0>)", " ".join(text.split()))
    source = unicodedata.normalize("NFKC", source).translate(_TO_PYTHON)
    source = re.sub(r"^\w+ ?(\([\w, ]*\))? ?= ?", "", source)  # Remove a leading "f(x) =".
    error_prefix = f"The formula {text!r:.60} does not parse"
    if match := re.search(r"[^\w\s.,+*/()-]", source):
        raise InputError(f"{error_prefix}: it cannot contain {match[0]!r}.")
    # Python rejects 2x, but would accept 0x1 and 2j as literals.
    if match := _IMPLICIT_PRODUCT_PATTERN.search(source):
        raise InputError(f"{error_prefix} at {match[0]!r}. Write each product with *.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except SyntaxError as error:
        raise InputError(f"{error_prefix}: {error.msg}.") from None
    except (RecursionError, MemoryError):
        raise InputError(f"{error_prefix}: it is nested too deeply.") from None


def _iterate_reverse_postorder(root: ast.expr) -> Iterator[ast.expr]:
    """Yield each node, then its operands from right to left, without recursion."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        match node:
            case ast.BinOp():
                stack += [node.left, node.right]
            case ast.UnaryOp():
                stack.append(node.operand)
            case ast.Call():
                stack += node.args


def _compile_node(node: ast.expr) -> _Instruction:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(str(value))  # A huge integer becomes inf; float(value) would overflow.
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(id=name) if _VARIABLE_PATTERN.fullmatch(name):
            return name
        case ast.Name(id=name):
            raise InputError(
                f"Unknown name {name!r} in the formula. A variable is one letter, as in x or x2; "
                "write x*y for a product, and sin(x) for a function."
            )
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) if type(op) in _OPERATORS:
            return _FormulaOperation(_OPERATORS[type(op)], 2 if isinstance(node, ast.BinOp) else 1)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _compile_call(name, len(arguments))
        case ast.Call(func=ast.Constant()):
            raise InputError("The formula has a number before '('. Write the product with *.")
        case ast.Tuple():
            raise InputError("The formula has an unexpected comma. Write decimals with a point.")
    raise InputError(
        "A formula may contain only numbers, variables, + - * / ^ and functions such as sin(x)."
    )


def _compile_call(name: str, argument_count: int) -> _FormulaOperation:
    for arity, functions in enumerate((_UNARY_FUNCTIONS, _BINARY_FUNCTIONS), start=1):
        if name.lower() in functions:
            if argument_count != arity:
                expected = "one argument" if arity == 1 else "two arguments"
                raise InputError(f"{name} takes {expected}, not {argument_count}.")
            return _FormulaOperation(functions[name.lower()], arity)
    if name in _CONSTANTS or _VARIABLE_PATTERN.fullmatch(name):
        raise InputError(f"{name} is not a function. Write a product as {name}*(...).")
    raise make_unknown_name_error("function", name, _UNARY_FUNCTIONS | _BINARY_FUNCTIONS)


def _apply_function(name: str, operands: list[_Operand]) -> _Operand:
    if all(isinstance(operand, float) for operand in operands):  # Constant folding.
        with np.errstate(all="ignore"):
            return float(getattr(np, name)(*operands))
    exponent = operands[-1]
    if name == "power" and isinstance(exponent, float) and exponent in range(-64, 65):
        # An integer power lowers to multiplications, whose derivatives are finite at 0.
        return operands[0] ** int(exponent)
    return cast(jax.Array, getattr(jnp, name)(*operands))


def _make_sort_key(name: str) -> tuple[str, int, str]:
    """Return the key of a natural sort, in which x2 precedes x10."""
    letters = name.rstrip("_0123456789")
    return letters.lower(), int(name[len(letters) :].lstrip("_") or -1), name
