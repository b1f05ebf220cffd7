"""`find_root` claims a root only where there is one."""

import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab
import objectives
from objectives import formula


def test_the_textbook_iterates(tmp_path):
    run = lab.find_root(objectives.root_parabola())
    assert run.trajectory.x[1:4] == approx([-3.426315789, -3.037452906, -3.000344234], abs=1e-9)
    assert (run.status, run.x) == ("minimum", approx(-3, abs=1e-12))
    assert lab.load(run.save(tmp_path / "root.nc")).message.startswith("Found a root")


@pytest.mark.parametrize(
    ("text", "start", "status", "words"),
    [
        ("x^2 - 1", 0, "stalled", "derivative is zero"),
        ("x^2 + 1", 1, "stalled", "derivative is zero"),
        ("sqrt(x) - 1", 0, "stalled", "not finite"),
        ("x^2 + 1e-12", 1, "stalled", "no root"),
        ("atan(x)", 1.5, "minimum", "Found a root"),
        ("(x - 1)^2", 3, "flat", "multiple root"),
        ("x^2 - 2", 2**0.5, "minimum", "after 0 steps"),
        ("1e-12*(x^2 - 2)", 1, "minimum", "Found a root"),
    ],
)
def test_status_and_message(text, start, status, words):
    run = lab.find_root(formula(text), start)
    assert run.status == status
    assert words in run.message


def test_a_system_on_a_pytree_in_any_units_of_its_equations():
    run = lab.find_root(
        lambda p: (1e9 * (p["x"] ** 2 + p["y"] ** 2 - 2), p["x"] - p["y"]), {"x": 3, "y": 1}
    )
    assert (run.status, run.x) == ("minimum", approx({"x": 1, "y": 1}))


def test_messages_name_singular_and_non_square_systems():
    assert "singular" in lab.find_root(lambda p: jnp.sum(p) - np.arange(2), [3, 1]).message
    with pytest.raises(lab.InputError, match="as many equations as unknowns, not 1 and 2"):
        lab.find_root(jnp.sum, [3, 1])


def test_double_roots_with_a_singular_jacobian_at_the_start():
    run = lab.find_root(lambda p: ((p[0] - 4) ** 2, (p[1] + 3) ** 2), [6, -3])
    assert (run.status, run.x) == ("flat", approx([4, -3], abs=1e-7))


@pytest.mark.parametrize("start", [5, 30])
def test_root_beyond_a_plateau(start):
    def compute_current(u):
        return 9.5 * (1 - jnp.exp(14 * (u / 62 - 1))) - 5.1 * (1 - jnp.exp(19 * (u / 82 - 1)))

    run = lab.find_root(compute_current, start)
    assert (run.status, run.x) == ("minimum", approx(58.6140816, abs=1e-7))


@pytest.mark.parametrize(("slope", "offset"), [(1.0, -0.5), (-1.0, 0.5), (1.0, np.nan)])
def test_jump_kink_or_boundary_far_from_the_start_is_no_root(slope, offset):
    def compute_residual(x, slope, offset):
        return jnp.where(x >= 0, x + 0.5, slope * x + offset)

    assert lab.find_root(compute_residual, 1e6, args=(slope, offset)).status == "stalled"
