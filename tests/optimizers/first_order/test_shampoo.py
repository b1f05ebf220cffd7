"""Shampoo and SOAP, against their defining properties and their papers' algorithms in NumPy."""

import jax
import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power as power

import lab

RNG = np.random.default_rng(0)
GRADIENTS, X = RNG.normal(size=(40, 3, 4)), RNG.normal(size=(3, 4))


@jax.jit
def compute_updates(rule, gradients, x):
    def step(state, g):
        updates, state = rule.update(g, state, x)
        return state, updates

    _, updates = jax.lax.scan(step, rule.init(x), gradients)
    return updates


def test_shampoo_matches_algorithm_1():
    L, R, expected = 1e-3 * np.eye(3), 1e-3 * np.eye(4), []
    for G in GRADIENTS:
        L, R = L + G @ G.T, R + G.T @ G
        expected.append(-0.1 * power(L, -1 / 4) @ G @ power(R, -1 / 4))
    assert_allclose(compute_updates(lab.Shampoo(0.1, 1e-3), GRADIENTS, X), expected, atol=1e-12)


def test_shampoo_first_update_is_the_orthogonal_factor_of_the_gradient():
    u, _, vt = np.linalg.svd(GRADIENTS[0], full_matrices=False)
    assert_allclose(compute_updates(lab.Shampoo(1, 1e-12), GRADIENTS, X)[0], -u @ vt, atol=1e-9)


def test_shampoo_is_equivariant_under_rotation_of_an_axis():
    gradients, rotation = RNG.normal(size=(9, 2, 3, 4)), np.linalg.qr(RNG.normal(size=(3, 3))).Q
    updates = compute_updates(lab.Shampoo(), gradients, gradients[0])
    rotated_updates = compute_updates(lab.Shampoo(), rotation @ gradients, gradients[0])
    assert_allclose(rotation @ updates, rotated_updates, atol=1e-10)


def test_shampoo_equals_adagrad_on_a_long_vector():
    gradients = RNG.normal(size=(5, 3000))
    rules = lab.Shampoo(0.1, 1e-7), lab.Adagrad(0.1, 0, 1e-7)
    assert_allclose(*(compute_updates(rule, gradients, gradients[0]) for rule in rules), rtol=1e-12)


def test_soap_matches_algorithms_3_and_4():
    M = V = L = R = 0
    QL, QR, expected = np.eye(3), np.eye(4), []
    for t, G in enumerate(GRADIENTS, 1):
        M = 0.9 * M + 0.1 * G
        V = 0.95 * V + 0.05 * (QL.T @ G @ QR) ** 2
        N = (QL.T @ M @ QR / (1 - 0.9**t)) / (np.sqrt(V / (1 - 0.95**t)) + 1e-8)
        expected.append(-0.1 * (QL @ N @ QR.T + 0.01 * X))
        L, R = 0.95 * L + 0.05 * G @ G.T, 0.95 * R + 0.05 * G.T @ G
        if t % 5 == 0:
            QL, QR = np.linalg.qr(L @ QL).Q, np.linalg.qr(R @ QR).Q
    soap = lab.SOAP(0.1, b1=0.9, precondition_frequency=5)
    assert_allclose(compute_updates(soap, GRADIENTS, X), expected, atol=1e-12)


def test_soap_equals_adamw_before_its_first_basis_update():
    adamw = lab.AdamW(3e-3, 0.95, 0.95, weight_decay=0.01)
    assert lab.crosscheck(lab.SOAP(), adamw, steps=10).agrees
    assert "matrices" in lab.crosscheck(lab.SOAP(), adamw, steps=11).explanation


def test_soap_converges_to_the_singular_vectors_of_a_constant_gradient():
    u, _, vt = np.linalg.svd(GRADIENTS[0], full_matrices=False)
    soap = lab.SOAP(1, eps=1e-6, weight_decay=0, precondition_frequency=1)
    assert_allclose(
        compute_updates(soap, np.tile(GRADIENTS[0], (1000, 1, 1)), X)[-1], -u @ vt, atol=1e-4
    )
