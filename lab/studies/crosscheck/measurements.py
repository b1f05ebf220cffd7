"""Estimates an optimizer's eps, weight decay and decay rates from its updates alone."""

import enum
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lab.problem import HostArray
from lab.studies.crosscheck.replay import PARAMETER_COUNT, GradientReplayer

GRADIENT_SHAPE = (1000, PARAMETER_COUNT)  # [step, parameter]
LARGE_GRADIENT = 1e12  # Any eps is negligible in comparison.


class TermKind(enum.Enum):
    """How a term enters the update. Each value is a template for its description."""

    NO_EPS = "has no eps"
    EPS_OUTSIDE_ROOT = "has eps outside the root, so its first update scales as g/(|g| + {:g})"
    EPS_INSIDE_ROOT = "has eps inside the root, so its first update scales as g/√(g² + {:g})"
    NO_DECAY = "has none"
    DECOUPLED_DECAY = "has decoupled decay of {:g}·x per step"
    COUPLED_DECAY = "has coupled decay, which is added to the gradient"


class UpdateTerm(NamedTuple):
    kind: TermKind
    coefficient: float = 0.0  # Rounded to 3 significant digits, so that equal terms compare equal.

    def __str__(self) -> str:
        return self.kind.value.format(self.coefficient)


class DecayRates(NamedTuple):
    kind: Literal["linear", "adaptive", "sign"]  # The form of Momentum, Adam and Lion.
    b1: float
    b2: float = 0.0

    def __str__(self) -> str:
        is_linear = self.kind == "linear"
        return f"momentum {self.b1:g}" if is_linear else f"b1 = {self.b1:g} and b2 = {self.b2:g}"


def compute_updates(replayer: GradientReplayer, gradients: ArrayLike, x: float = 0) -> HostArray:
    """Return updates of `GRADIENT_SHAPE`, with every parameter fixed at `x`."""
    gradients = np.broadcast_to(gradients, (1, *GRADIENT_SHAPE))
    return np.asarray(replayer.replay(gradients, np.full(GRADIENT_SHAPE, x)).updates[0])


def is_close(actual: HostArray, expected: HostArray, tolerance: float = 1e-9) -> bool:
    """Whether the relative error in the maximum norm is at most `tolerance`."""
    return bool(np.abs(actual - expected).max() <= tolerance * np.abs(expected).max())


def _compute_step_response(replayer: GradientReplayer) -> HostArray:
    """Return |update| at each step under a constant gradient, which shows the schedule."""
    return np.nan_to_num(np.abs(compute_updates(replayer, LARGE_GRADIENT)[:, 0]), posinf=0)


def _compute_update_at(replayer: GradientReplayer, step: int, *history: ArrayLike) -> HostArray:
    """Return the update at `step`, for gradients that are zero and then `history`."""
    gradients = np.zeros(GRADIENT_SHAPE)
    for index, gradient in enumerate(history, start=step + 1 - len(history)):
        gradients[index] = gradient
    return np.asarray(compute_updates(replayer, gradients)[step])


def measure_eps(replayer: GradientReplayer) -> UpdateTerm | None:
    """Fit the first nonzero update as a function of the gradient g. Return None if no form fits."""
    g = np.geomspace(1e-20, 1e4, PARAMETER_COUNT)
    step = int(np.argmax(_compute_step_response(replayer) > 0))
    saturated_update = _compute_update_at(replayer, step, LARGE_GRADIENT)
    gain = _compute_update_at(replayer, step, g) / saturated_update
    if is_close(gain, np.ones_like(g), 1e-4):
        return UpdateTerm(TermKind.NO_EPS)
    i = np.argmin(np.abs(gain - 0.5))
    for kind, power in ((TermKind.EPS_OUTSIDE_ROOT, 1), (TermKind.EPS_INSIDE_ROOT, 2)):
        eps = g[i] ** power * (1 / gain[i] ** power - 1)
        if is_close(g / (g**power + eps) ** (1 / power), gain, 1e-4):
            return UpdateTerm(kind, float(f"{eps:.3g}"))
    return None


def measure_weight_decay(replayer: GradientReplayer, gradients: HostArray) -> UpdateTerm:
    """Classify the change in the updates from x = 0 to x = 1.

    Decoupled decay adds the same multiple of x to every update, for any gradient. The first step
    is skipped, because an optimizer with a lag has no update there.
    """
    change = (compute_updates(replayer, gradients, x=1) - compute_updates(replayer, gradients))[1:]
    magnitude, rounding_error = np.abs(change[:, 0]), 1e-14
    if np.abs(change).max() <= rounding_error:
        return UpdateTerm(TermKind.NO_DECAY)
    # Momentum is linear, so coupled decay is also uniform there, but follows the step response.
    rates, response = measure_decay_rates(replayer), _compute_step_response(replayer)[1:]
    has_momentum = rates is not None and rates.kind == "linear" and rates.b1 > 0
    follows_response = is_close(magnitude / magnitude.max(), response / response.max(), 1e-4)
    is_uniform = np.ptp(change, axis=1).max() <= rounding_error + 1e-6 * magnitude.max()
    if is_uniform and not (has_momentum and follows_response):
        return UpdateTerm(TermKind.DECOUPLED_DECAY, float(f"{-change[magnitude.argmax(), 0]:.3g}"))
    return UpdateTerm(TermKind.COUPLED_DECAY)


def measure_decay_rates(replayer: GradientReplayer) -> DecayRates | None:
    """Solve for b1 and b2 from short gradient histories. Return None if no known form fits.

    All histories end at the same step, so the learning rate and bias correction cancel in ratios.
    """
    step = max(2, int(_compute_step_response(replayer).argmax()))

    def compute_update(*history: float | HostArray) -> HostArray:
        return _compute_update_at(replayer, step, *(LARGE_GRADIENT * g for g in history))

    def find_sign_threshold(*history: float) -> float:
        """Return the smallest g at which a gradient of −g after `history` reverses the update."""
        low, high = 1e-9, 1e6
        for _ in range(6):
            g = np.geomspace(low, high, PARAMETER_COUNT)
            i = np.clip(np.sum(compute_update(*history, -g) * unit_update > 0), 1, len(g) - 1)
            low, high = g[i - 1], g[i]
        return high

    unit_update = compute_update(1)[0]
    doubled, twice, alternating, thrice = (
        compute_update(*history)[0] / unit_update for history in [[2], [1, 1], [1, -1], [1, 1, 1]]
    )
    if abs(doubled - 1) + abs(twice - 1) + abs(thrice - 1) < 1e-12:
        threshold = find_sign_threshold(1)
        b2 = find_sign_threshold(1, 0) / threshold
        b1 = threshold / (1 - b2 + threshold)
        return DecayRates("sign", round(b1, 4), round(b2, 4)) if b2 < 1 else None
    is_linear = abs(doubled - 2) < 1e-9
    b1 = (twice + alternating) / (twice - alternating)
    b2 = 0 if is_linear else ((1 + b1) / twice) ** 2 - 1
    expected = (1 + b1 + 2 * b1**2) / np.sqrt(1 + b2 + 4 * b2**2)
    if not abs(compute_update(2, 1, 1)[0] / unit_update - expected) < 1e-9:
        return None
    # Adding 0.0 turns −0.0 into 0.0.
    return DecayRates("linear" if is_linear else "adaptive", round(b1, 7) + 0.0, round(b2, 7))
