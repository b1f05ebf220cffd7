"""How does momentum's exponential moving average filter noise?"""

import jax
import numpy as np

import lab

from course import Experiment

experiment = Experiment(__doc__)
t = np.linspace(0, 4 * np.pi, 600)
signal = np.cos(t)
noise = np.random.default_rng(0).normal(0, 0.4, len(t))


def compute_moving_average(beta, samples):
    """Pass `samples` to Momentum as gradients g. Its update is −v, with v ← βv + (1 − β)g."""
    optimizer = lab.Momentum(1.0, momentum=beta, average=True)

    def take_step(state, gradient):
        update, state = optimizer.update(gradient, state)
        return state, -update

    _, averages = jax.lax.scan(take_step, optimizer.init(0.0), samples)
    return averages


BETAS = (0.5, 0.9, 0.98)
WARMUP_STEPS = 200
table = experiment.print_table(
    {
        "β": beta,
        "noise gain": float(compute_moving_average(beta, noise).std() / noise.std()),
        "theoretical gain": np.sqrt((1 - beta) / (1 + beta)),
        "lag error": float(abs(compute_moving_average(beta, signal) - signal)[WARMUP_STEPS:].max()),
    }
    for beta in BETAS
)
curves = {f"β = {beta}": compute_moving_average(beta, signal + noise) for beta in BETAS}
panel = lab.Lines(t, curves, "t", dots={"cos t + noise": signal + noise})
experiment.save_figure(
    lab.draw("A larger β gives less noise and more lag", {"": panel}), "averages"
)
