"""Equality, immutability and `has_user_code`."""

import dataclasses

import jax
import numpy as np
import optax
import pytest

import lab
from lab.optimizers import OPTIMIZERS


class CustomAdam(lab.Adam):
    pass


class CustomSchedule(lab.StepDecay):
    pass


class CustomLineSearch(lab.Backtracking):
    pass


def test_optimizers_are_immutable_and_compare_by_value():
    assert lab.Adam(1) == lab.Adam(np.float64(1.0)) != lab.Adam(1, b1=0.5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        lab.Adam().b1 = 0.5


def test_a_field_cannot_hide_a_method():
    with pytest.raises(lab.InputError, match="field 'update' of Custom would hide the method"):
        type("Custom", (lab.GD,), {"__annotations__": {"update": float}, "update": 0.1})


@pytest.mark.parametrize(
    "optimizer",
    [
        *(cls() for cls in OPTIMIZERS.values()),
        lab.Adam(lab.CosineDecay(0.1, 100)),
        lab.BFGS(line_search=None),
        lab.BasinHopping(lab.GD(lab.StepDecay(0.1, 10))),
    ],
    ids=lambda optimizer: optimizer.name,
)
def test_built_in_optimizers_have_no_user_code(optimizer):
    assert optimizer.has_user_code is False
    assert optimizer.cast_settings(np.float32).as_solver().has_user_code is False
    jax.eval_shape(lambda traced: np.testing.assert_(not traced.has_user_code), optimizer)


USER_CODE_FACTORIES = {
    "subclass": CustomAdam,
    "dynamic subclass": lambda: type("Adam", (lab.Adam,), {})(),
    "function as schedule": lambda: lab.GD(lambda count: 0.1),
    "optax schedule": lambda: lab.GD(optax.constant_schedule(0.1)),
    "schedule subclass": lambda: lab.GD(CustomSchedule(0.1, 10)),
    "line search subclass": lambda: lab.BFGS(line_search=CustomLineSearch()),
    "nested subclass": lambda: lab.BasinHopping(CustomAdam()),
    "nested function": lambda: lab.BasinHopping(lab.GD(lambda count: 0.1)),
    "nested optax": lambda: lab.BasinHopping(optax.sgd(0.1)),
    "optax factory": lambda: lab.Optax(optax.adam, learning_rate=0.1),
    "built optax": lambda: lab.Optax(optax.adam(0.1)),
}


@pytest.mark.parametrize("name", USER_CODE_FACTORIES)
def test_user_code_is_detected(name):
    optimizer = USER_CODE_FACTORIES[name]()
    assert optimizer.has_user_code is True
    assert optimizer.as_solver().has_user_code is True
