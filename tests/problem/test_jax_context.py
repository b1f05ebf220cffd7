"""Studies run under the caller's JAX configuration, also on worker threads."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab


def compute_value(x):
    return jnp.sum(jnp.square(x - 1))


@pytest.mark.parametrize(
    "make_context",
    [
        lambda: jax.enable_x64(False),
        jax.disable_jit,
        lambda: jax.numpy_rank_promotion("raise"),
        lambda: jax.numpy_dtype_promotion("strict"),
        lambda: jax.debug_nans(True),
    ],
    ids=["32-bit", "disable_jit", "rank_promotion", "dtype_promotion", "debug_nans"],
)
def test_studies_run_in_the_context(make_context, tmp_path):
    with make_context():
        dtype = jax.dtypes.canonicalize_dtype(float)
        race = lab.race(compute_value, [lab.Adam(0.1), lab.BFGS()], [0, 3])
        grid = lab.sweep(compute_value, lab.GD(0.25), starts=np.zeros((300, 2)))
        root = lab.find_root(lambda x: x - 1, [0, 3])
        race.save(tmp_path / "inside.nc")
    for run in (*race.values(), grid.best(), root):
        assert (run.status, run.x, run.x.dtype) == ("minimum", approx([1, 1], rel=1e-5), dtype)
    grid.save(tmp_path / "outside.nc")  # It evaluates the objective for its plots.


def test_implicit_derivative_under_strict_promotion():
    def solve(center):
        return lab.minimize(lambda x: compute_value(x - center), lab.GD(0.25), [0, 3]).x[0]

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert float(jax.jit(jax.grad(solve))(2.0)) == approx(1)


def test_scoped_64_bit_mode_in_a_32_bit_process(tmp_path):
    script = """
import jax, numpy as np, lab
f = lambda x: (x - 0.1) ** 2
with jax.enable_x64(True):
    race = lab.race(f, [lab.GD(0.5), lab.GD(0.25)], 0)
    grid = lab.sweep(f, lab.GD(0.5), starts=np.zeros(300))
for run in (race.best(), grid.best()):
    assert (run.status, run.x, run.x.dtype) == ("minimum", 0.1, np.float64)
race.save("race.nc")
"""
    environment = os.environ | {"JAX_ENABLE_X64": "0"}
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, env=environment)
