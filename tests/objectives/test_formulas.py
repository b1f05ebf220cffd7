"""Parsing and evaluation of `objectives.formula`."""

import numpy as np
import pytest
from pytest import approx

import lab
from objectives import formula


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("x^2+1", 3, 10),
        ("-x^2", 3, -9),
        ("2^x^2", 3, 512),
        ("x**-1 - 1/2", 4, -0.25),
        ("f(x) = (x − 2.5)² + 3", 0.5, 7),
        ("x·SIN(π×x)", 0.5, 0.5),
        ("（ｘ＋１）^2", 1, 4),
        ("ln(e^x) + 1e-1*x", 10, 11),
        ("y - 2*x", [1, 5], 3),
        ("x10 - 2*x2", [1, 5], 3),
        ("max(x, 0) + min(θ, 1)", [-1, 3], 1),
        ("+".join(["x"] * 500), 1, 500),
    ],
)
def test_formula_follows_mathematical_notation(text, x, expected):
    assert formula(text)(x) == approx(expected)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("x +* 2", "does not parse"),
        ("(x + 1", "does not parse"),
        ("", "does not parse"),
        ("2x", r"product with \*"),
        ("(x+1)(x-1)", r"product with \*"),
        ("x(x+1)", "not a function"),
        ("xy + 1", r"x\*y"),
        ("sine(x)", "Did you mean 'sin'"),
        ("sin(x, y)", "one argument"),
        ("0,5*x", "decimals with a point"),
        ("1 + 2", "no variable"),
        ("x.real", "may contain only"),
        ("x if x else x", "may contain only"),
        ("exit()", "Unknown function"),
        ("__import__('os').getcwd()", "cannot contain"),
        ("(" * 1000 + "x" + ")" * 1000, "does not parse"),
        ("x+" * 10**6, "5,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_invalid_formula_raises_input_error(text, expected_message):
    with pytest.raises(lab.InputError, match=expected_message):
        formula(text)


def test_huge_constant_power_overflows_to_infinity():
    assert formula("x + 9^9^9^9")(0) == np.inf
