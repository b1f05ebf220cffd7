"""Independent implementations of optax optimizers, with bugs that a test can inject.

The bug and the hyperparameters are traced floats, so all variants share one executable.
"""

import jax
import jax.numpy as jnp
import optax

import lab

ADAMW_VARIANTS = (
    # These three are algebraically equal.
    "standard",
    "folded correction",
    "parameter difference",
    # Each of these has one bug.
    "count ahead",
    "count behind",
    "coupled decay",
    "no correction",
    "no correction of m",
    "no correction of v",
    "eps inside",
    "eps squared inside",
    "no eps",
    "flipped sign",
    "lag",
)


def make_adamw(variant="standard", rate=0.01, b1=0.9, b2=0.999, eps=1e-8, decay=1e-4):
    index = float(ADAMW_VARIANTS.index(variant))
    return lab.Optax(_build_adamw, index=index, rate=rate, b1=b1, b2=b2, eps=eps, decay=decay)


def _build_adamw(index, rate, b1, b2, eps, decay):
    def select(default, by_variant):
        for variant, value in by_variant.items():
            default = jnp.where(index == ADAMW_VARIANTS.index(variant), value, default)
        return default

    def init(params):
        zeros = jax.tree.map(jnp.zeros_like, params)
        return {"count": 0, "m": zeros, "v": zeros, "previous": zeros}

    def update(grads, state, params):
        t = state["count"] + select(1, {"count ahead": 2, "count behind": 0})
        grads = jax.tree.map(
            lambda g, x: select(g, {"coupled decay": g + decay * x}), grads, params
        )
        m = jax.tree.map(lambda m, g: b1 * m + (1 - b1) * g, state["m"], grads)
        v = jax.tree.map(lambda v, g: b2 * v + (1 - b2) * g * g, state["v"], grads)
        m_correction = select(1 - b1**t, {"no correction": 1, "no correction of m": 1})
        v_correction = select(1 - b2**t, {"no correction": 1, "no correction of v": 1})

        def compute_update(m, v, x):
            v_hat, root = v / v_correction, v_correction**0.5
            denominators = {
                "eps inside": jnp.sqrt(v_hat + eps),
                "eps squared inside": jnp.sqrt(v_hat + eps**2),
                "no eps": jnp.sqrt(v_hat),
            }
            direction = m / m_correction / select(jnp.sqrt(v_hat) + eps, denominators)
            # Kingma and Ba's cheaper order of operations, with eps rescaled to match.
            folded = root / m_correction * m / (jnp.sqrt(v) + eps * root)
            direction = select(direction, {"folded correction": folded})
            standard = -rate * (direction + decay * x)
            variants = {
                "parameter difference": (x * (1 - rate * decay) - rate * direction) - x,
                "coupled decay": -rate * direction,
                "flipped sign": -standard,
            }
            return select(standard, variants).astype(x.dtype)

        updates = jax.tree.map(compute_update, m, v, params)
        outputs = jax.tree.map(lambda u, old: select(u, {"lag": old}), updates, state["previous"])
        return outputs, {"count": state["count"] + 1, "m": m, "v": v, "previous": updates}

    return optax.GradientTransformation(init, update)


def make_lion(b1=0.9, b2=0.99):
    return lab.Optax(_build_lion, b1=b1, b2=b2)


def _build_lion(b1, b2, rate=0.01, decay=1e-3):
    def update(grads, m, params):
        signs = jax.tree.map(lambda m, g: jnp.sign(b1 * m + (1 - b1) * g), m, grads)
        updates = jax.tree.map(lambda sign, x: -rate * (sign + decay * x), signs, params)
        return updates, jax.tree.map(lambda m, g: b2 * m + (1 - b2) * g, m, grads)

    return optax.GradientTransformation(lambda params: jax.tree.map(jnp.zeros_like, params), update)


def make_sgd_by_difference(rate):
    """Return SGD that computes its update as the new parameters minus the old."""

    def update(grads, state, params):
        return jax.tree.map(lambda g, x: (x - rate * g) - x, grads, params), state

    return optax.GradientTransformation(lambda params: (), update)
