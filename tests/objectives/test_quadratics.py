"""The spectrum and the cost of `objectives.quadratic`."""

import jax
import numpy as np
import pytest
from pytest import approx

import objectives


@pytest.mark.parametrize("dimension", [2, 3, 8])
def test_rotation_preserves_eigenvalues(dimension):
    f = objectives.quadratic(dimension, condition=50, rotation=25)
    hessian = np.asarray(jax.jit(f.hessian)(f.start))
    assert np.linalg.eigvalsh(hessian) == approx(np.geomspace(1, 50, dimension))
    assert np.abs(np.diag(hessian, 1)).min() > 0.01


def test_hessian_vector_product_is_matrix_free():
    dimension = 300_000  # The dense Hessian would take 720 GB.
    f = objectives.quadratic(dimension)
    product = jax.jit(f.hvp)(np.zeros(dimension), np.ones(dimension))
    np.testing.assert_allclose(product, np.geomspace(1, 10, dimension))
