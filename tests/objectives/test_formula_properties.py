"""Properties of the formula parser, on seeded random input."""

import contextlib
import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
import pytest

import lab
import objectives


class BinaryOperator(NamedTuple):
    precedence: int
    symbols: str
    apply: Callable[[float, float], float]


class RandomExpression(NamedTuple):
    text: str
    value: float
    precedence: int


OPERATORS = {
    "+": BinaryOperator(1, "+", operator.add),
    "-": BinaryOperator(1, "-−", operator.sub),
    "*": BinaryOperator(2, "*×·", operator.mul),
    "/": BinaryOperator(2, "/÷", operator.truediv),
}
NEGATION_PRECEDENCE, POWER_PRECEDENCE, ATOM_PRECEDENCE = 3, 4, 5
FUNCTIONS = {"sin": math.sin, "COS": math.cos, "tanh": math.tanh, "atan": math.atan, "abs": abs}
ATOMS = {"x": 0.7, "y": -1.3, "pi": math.pi, "2": 2, "0.25": 0.25, "3e-1": 0.3}
TOKENS = [*"xy0129.,+-*/^()²e_ []'\\\n\0=π", "sin", "max", "if", "not", "lambda", "1e999", "None"]


def generate_expression(rng, depth):
    """Return a random expression with only the parentheses that precedence requires."""

    def generate_operand(min_precedence):
        operand = generate_expression(rng, depth - 1)
        if operand.precedence >= min_precedence:
            return operand
        return RandomExpression(f"({operand.text})", operand.value, ATOM_PRECEDENCE)

    kind = rng.choice([*OPERATORS, "power", "negation", "call"]) if depth else "atom"
    if kind in OPERATORS:
        binary = OPERATORS[kind]
        left, right = generate_operand(binary.precedence), generate_operand(binary.precedence + 1)
        symbol = rng.choice(list(binary.symbols)).center(rng.choice([1, 3]))
        value = binary.apply(left.value, right.value)
        return RandomExpression(left.text + symbol + right.text, value, binary.precedence)
    if kind == "power":
        base, exponent = generate_operand(ATOM_PRECEDENCE), rng.choice(["^2", "**2", "²"])
        return RandomExpression(base.text + exponent, base.value**2, POWER_PRECEDENCE)
    if kind == "negation":
        operand = generate_operand(NEGATION_PRECEDENCE)
        return RandomExpression(f"-{operand.text}", -operand.value, NEGATION_PRECEDENCE)
    if kind == "call":
        argument, name = generate_operand(0), rng.choice(list(FUNCTIONS))
        value = FUNCTIONS[name](argument.value)
        return RandomExpression(f"{name}({argument.text})", value, ATOM_PRECEDENCE)
    name = str(rng.choice(list(ATOMS)))
    return RandomExpression(name, ATOMS[name], ATOM_PRECEDENCE)


def test_random_formula_evaluates_with_standard_precedence():
    rng, checked_count = np.random.default_rng(0), 0
    for _ in range(300):
        with contextlib.suppress(ZeroDivisionError):
            expected = generate_expression(rng, rng.integers(1, 5))
            value = objectives.formula(f"{expected.text} + 0*x*y")([ATOMS["x"], ATOMS["y"]])
            assert float(value) == pytest.approx(expected.value, rel=1e-9, abs=1e-12), expected.text
            checked_count += 1
    assert checked_count > 280


def test_random_text_parses_or_raises_a_one_line_error():
    rng, rejected_count = np.random.default_rng(1), 0
    for _ in range(3000):
        text = "".join(rng.choice(TOKENS, rng.integers(1, 9)))
        try:
            f = objectives.formula(text)
            assert jax.eval_shape(f.function, f.start).shape == (), text
        except lab.InputError as error:
            assert "\n" not in str(error)
            rejected_count += 1
    assert 2000 < rejected_count < 2990
