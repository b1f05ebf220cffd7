"""Diagnoses a mismatch between an optimizer and its reference from their updates alone.

Setting x = 0 removes weight decay, and large gradients remove eps. A mismatch that remains is
tested for a sign, a shift in time and a scale factor.
"""

import math

import numpy as np

from lab.problem import HostArray
from lab.studies.crosscheck import measurements
from lab.studies.crosscheck.measurements import DecayRates, compute_updates, is_close
from lab.studies.crosscheck.replay import GradientReplayer, make_layout


@np.errstate(all="ignore")
def diagnose_mismatch(tested: GradientReplayer, reference: GradientReplayer, dtype: str) -> str:
    """Describe the likely causes of a mismatch seen in `dtype`. The replayers are in float64."""
    if tested.dtype != np.float64:
        return "Diagnosing the cause needs JAX's 64-bit mode."
    shape, large = measurements.GRADIENT_SHAPE, measurements.LARGE_GRADIENT
    amplitude = 10 ** np.sin(np.arange(shape[0])[:, None] / 25)
    noise = amplitude * np.random.default_rng(0).standard_normal(shape)

    def is_match(scale: float, x: float = 0) -> bool:
        actual = compute_updates(tested, scale * noise, x)
        return is_close(actual, compute_updates(reference, scale * noise, x))

    causes: list[str] = []
    if not (matches_at_large_scale := is_match(large)):
        clipping = ["clipping: they agree on small gradients, and not on large ones"]
        causes = clipping if is_match(1e-4) else _find_rule_causes(tested, reference, large * noise)
    for topic, measure in (
        ("the placement or value of eps", measurements.measure_eps),
        ("weight decay", lambda replayer: measurements.measure_weight_decay(replayer, noise)),
    ):
        actual, expected = measure(tested), measure(reference)
        # Another mismatch can change the measured coefficient, but not the kind.
        is_only_mismatch = matches_at_large_scale and not causes and actual != expected
        if actual and expected and (is_only_mismatch or actual.kind is not expected.kind):
            causes.append(f"{topic}: the optimizer {actual}, and the reference {expected}")

    if causes:
        return f"Likely cause: {'; also '.join(causes)}. Fix that, and run the check again."
    if dtype == "float32" and all(is_match(scale, x=1) for scale in (1e-8, 1, large, 0)):
        return "Likely cause: rounding in float32, since they agree in float64."
    return "The cause could not be identified."


def _find_rule_causes(
    tested: GradientReplayer, reference: GradientReplayer, gradients: HostArray
) -> list[str]:
    """Diagnose a mismatch at x = 0, on `gradients` so large that eps is negligible."""
    delayed_gradients = np.vstack([0 * gradients[:1], gradients[:-1]])
    actual, expected = compute_updates(tested, gradients), compute_updates(reference, gradients)
    if is_close(-actual, expected):
        return ["a flipped sign: each update is the negative of the reference's"]
    for name, offset, replayer, updates, other in (
        ("optimizer", "behind", tested, actual, expected),
        ("reference", "ahead", reference, expected, actual),
    ):
        starts_with_zero = updates.any() and not updates[0].any()
        if starts_with_zero and is_close(updates[1:], np.where(updates[1:], other[:-1], 0)):
            return [f"a lag of one step: the {name} returns each update one step late"]
        # A first gradient of zero advances the step count, and leaves the moving averages at zero.
        if is_close(compute_updates(replayer, delayed_gradients)[1:], other[:-1]):
            return [f"a step count off by one: the optimizer's is one {offset}"]

    factor = np.sum(actual * expected, axis=1) / np.sum(expected * expected, axis=1)
    nonzero = np.flatnonzero(actual.any(axis=1) & expected.any(axis=1))
    if len(nonzero) and is_close(actual[nonzero], (factor[:, None] * expected)[nonzero]):
        return [describe_scale_factor(factor[nonzero], nonzero + 1)]
    shapes = make_layout(np.dtype(float)).shapes
    is_in_matrix = np.concatenate([[len(shape) == 2] * math.prod(shape) for shape in shapes])
    if is_close(actual[:, ~is_in_matrix], expected[:, ~is_in_matrix]):
        return ["the handling of matrices: they agree on vectors and scalars"]
    is_flipped = np.sum(actual * gradients) * np.sum(expected * gradients) < 0
    rates = map(measurements.measure_decay_rates, (tested, reference))
    return (["a flipped sign"] if is_flipped else []) + compare_decay_rates(*rates)


def describe_scale_factor(factor: HostArray, steps: HostArray) -> str:
    """Name the cause of updates that are `factor` times the reference's at the 1-based `steps`."""
    if is_close(factor, factor[:1], 1e-6):
        sign = "a flipped sign, and " if factor[0] < 0 else ""
        scale = f"every update is {abs(factor[0]):.6g} times the reference's"
        return f"{sign}a different learning rate or scale: {scale}"
    t = steps[:200, None]
    for name, ratio in (("optimizer", factor[:200, None]), ("reference", 1 / factor[:200, None])):
        # Without bias correction the ratio is (1 − b1ᵗ)/√(1 − b2ᵗ). Its first value determines b2
        # for each b1 on a grid. The last candidate for b1 is the one at which b2 = 0.
        b1 = np.append(np.arange(0, 1, 1e-3), (1 - ratio[0]) ** (1 / t[0]))
        b2 = (1 - ((1 - b1 ** t[0]) / ratio[0]) ** 2).round(14) ** (1 / t[0])
        errors = np.abs((1 - b1**t) / np.sqrt(1 - b2**t) / ratio - 1).max(axis=0)
        if errors[best := np.argmin(np.nan_to_num(errors, nan=np.inf))] < 1e-2:
            orders = [order for order, b in (("first", b1), ("second", b2)) if b[best] > 1e-6]
            return f"bias correction: the {name} lacks it for the {' and '.join(orders)} moment"
    return "a schedule or its count: the updates differ by a factor that depends only on the step"


def compare_decay_rates(actual: DecayRates | None, expected: DecayRates | None) -> list[str]:
    """Return one cause if the two optimizers have the same form and different rates."""
    if not (actual and expected and actual.kind == expected.kind) or actual == expected:
        return []
    rates, swapped_rates = np.array([[actual.b1, actual.b2], [expected.b2, expected.b1]])
    is_swapped = actual.b2 and expected.b2 and is_close(rates, swapped_rates, 2e-3)
    cause = "swapped betas" if is_swapped else "a different decay rate, perhaps a default"
    return [f"{cause}: the optimizer behaves as if it had {actual}, and the reference {expected}"]
