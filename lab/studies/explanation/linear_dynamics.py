"""The dynamics of a linear update rule, such as gradient descent or momentum, on a quadratic.

Along a Hessian eigenvector with eigenvalue λ, each step multiplies the vector of x and the rule's
state by A + λ·B. The matrices are Jacobians of `update`, so custom and optax rules work too.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.optimizers import Optimizer
from lab.problem import HostArray


class LinearDynamics(NamedTuple):
    A: HostArray  # [configuration, state, state]
    B: HostArray

    def compute_spectral_radius(self, eigenvalue: HostArray) -> HostArray:
        """Return the asymptotic factor by which a step multiplies the error."""
        matrices = self.A + eigenvalue[..., None, None] * self.B
        return np.asarray(np.abs(np.linalg.eigvals(matrices)).max(axis=-1))

    def compute_stability_limit(self) -> HostArray:
        """Return the λ above which the spectral radius exceeds 1, by bisection on ln λ."""
        low, high = np.full(len(self.A), -70.0), np.full(len(self.A), 70.0)
        for _ in range(60):
            middle = (low + high) / 2
            is_stable = self.compute_spectral_radius(np.exp(middle)) <= 1 + 1e-12
            low, high = np.where(is_stable, middle, low), np.where(is_stable, high, middle)
        return np.asarray(np.exp(low))


def extract_linear_dynamics(
    optimizer: Optimizer, swept: Mapping[str, HostArray]
) -> LinearDynamics | None:
    """Return A and B for each row of `swept`, or None unless the rule is linear and time-invariant.

    The test is that the Jacobians are equal at two very different states and step counts.
    """
    if not hasattr(optimizer, "update"):
        return None

    def compute_jacobians(values: dict[str, Array], scale: Array) -> tuple[Array, Array]:
        rule: Any = Optimizer.with_swept_values(optimizer, **values)
        structure: Any
        leaves, structure = jax.tree.flatten(rule.init(jnp.ones(1)))
        indices = [i for i, leaf in enumerate(leaves) if jnp.issubdtype(leaf.dtype, jnp.floating)]

        def step(vector: Array, g: Array) -> Array:
            # Integer leaves are step counts, which must also vary with `scale`.
            state = [leaf + (100 * scale).astype(leaf.dtype) for leaf in leaves]
            for position, index in enumerate(indices, start=1):
                state[index] = jnp.full_like(leaves[index], vector[position])
            update, new_state = rule.update(g[None], structure.unflatten(state), vector[:1])
            new_leaves = jax.tree.leaves(new_state)
            return jnp.stack([vector[0] + update[0], *(new_leaves[i].sum() for i in indices)])

        vector = jnp.full(1 + len(indices), scale)
        A, gradient_jacobian = jax.jacfwd(step, (0, 1))(vector, jnp.array(scale / 3))
        return A, jnp.outer(gradient_jacobian, jnp.arange(len(A)) == 0)  # Since g = λ·x.

    row_count = max(map(len, swept.values()), default=1)
    compute_batch = jax.jit(jax.vmap(compute_jacobians, (0, None), axis_size=row_count))
    try:
        small, large = (np.array(compute_batch(dict(swept), scale)) for scale in (1e-3, 1e3))
    except (TypeError, ValueError):  # `update` needs more than gradients, as a line search does.
        return None
    dynamics = LinearDynamics(*small)
    return dynamics if np.allclose(small, large, rtol=1e-6, atol=0) and dynamics.B.any() else None
