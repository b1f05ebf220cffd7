"""The core's functions, called directly."""

import jax
import numpy as np
import pytest

import lab
import objectives
from lab.core import HistoryShapes, Segment, advance_run, allocate_history, init_run
from lab.core.loop import scan_run
from lab.studies.single_runs import build_problem

SPEC = build_problem(objectives.booth(), None, {"grad_tol": 1e-3}).make_run_spec(lab.Momentum(0.02))
START = np.array([-4.0, 7.0])


def make_history():
    return allocate_history(HistoryShapes(), float)


@jax.jit
def advance_to(state, last_step):
    return advance_run(SPEC, state, Segment(state.iteration.step, last_step), make_history())[0]


@pytest.fixture(scope="module")
def initial_state():
    return jax.jit(init_run)(SPEC, START)


@pytest.mark.parametrize("pauses", [(1,), (3, 4, 5), (7, 8, 31, 100)])
def test_result_does_not_depend_on_the_segments(pauses, initial_state):
    expected, state = advance_to(initial_state, 1000), initial_state
    for last_step in pauses:
        state = advance_to(state, last_step)
        assert (state.iteration.step, state.is_running) == (last_step, True)
    jax.tree.map(np.testing.assert_array_equal, advance_to(state, 1000), expected)


def test_unrolled_loop_gives_the_same_result(initial_state):
    expected = advance_to(initial_state, 1000).termination.result
    unroll = jax.jit(lambda state: scan_run(SPEC, state, Segment(0, 1000), make_history(), 1000))
    actual = unroll(initial_state)[0].termination.result
    assert 100 < actual.steps < 1000
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-12), actual, expected)
