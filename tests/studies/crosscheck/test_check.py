"""`crosscheck` accepts equal rules, and detects and diagnoses each injected bug."""

import optax
import pytest
from custom_transformations import make_adamw, make_lion, make_sgd_by_difference

import lab

each_dtype = pytest.mark.parametrize("dtype", ["float64", "float32"])

# Each built optax optimizer compiles separately, so the cases share these.
COSINE = optax.cosine_decay_schedule(0.1, 500)
WARMUP = optax.warmup_cosine_decay_schedule(0, 0.01, 100, 800)
ADAMW = lab.Optax(optax.adamw, learning_rate=0.01)
SGD = lab.Optax(optax.sgd, learning_rate=0.1, momentum=0.9)
LION = optax.lion(0.01)
WARMUP_ADAM = optax.adam(WARMUP)

EQUAL_PAIRS = {
    "standard": (make_adamw(), ADAMW),
    "folded correction": (make_adamw("folded correction"), ADAMW),
    "parameter difference": (make_adamw("parameter difference"), ADAMW),
    "lion": (make_lion(), LION),
    "sgd by difference": (make_sgd_by_difference(0.01), lab.GD(0.01)),
    "averaged momentum": (lab.Momentum(0.1, average=True), SGD.replace(learning_rate=0.01)),
}
# Each case is (optimizer, reference, expected text in the explanation).
BUGS_IN_EACH_DTYPE = [
    (
        make_adamw("eps inside"),
        ADAMW,
        "inside the root, so its first update scales as g/√(g² + 1e-08)",
    ),
    (
        make_adamw("eps squared inside"),
        ADAMW,
        "inside the root, so its first update scales as g/√(g² + 1e-16)",
    ),
    (make_adamw("no eps"), ADAMW, "optimizer has no eps"),
    (make_adamw("coupled decay"), ADAMW, "optimizer has coupled decay"),
    (make_adamw(b2=0.9989), ADAMW, "b1 = 0.9 and b2 = 0.9989"),
    (make_adamw("count ahead"), ADAMW, "off by one: the optimizer's is one ahead"),
    (make_adamw("no correction"), ADAMW, "optimizer lacks it for the first and second moment"),
    (make_lion(0.99, 0.9), LION, "swapped betas"),
]
BUGS_IN_FLOAT64 = [
    (make_adamw("count behind"), ADAMW, "off by one: the optimizer's is one behind"),
    (make_adamw("no correction of v"), ADAMW, "optimizer lacks it for the second moment"),
    (ADAMW, make_adamw("no correction of m"), "reference lacks it for the first moment"),
    (make_adamw("flipped sign"), ADAMW, "flipped sign"),
    (make_adamw("lag"), ADAMW, "lag of one step: the optimizer"),
    (lab.Rprop(0.1), optax.rprop(0.1), "lag of one step: the reference"),
    (make_adamw(eps=1e-7), ADAMW, "g/(|g| + 1e-07)"),
    (make_adamw(decay=1e-2), ADAMW, "decoupled decay of 0.0001·x per step"),
    (lab.Adam(0.01), ADAMW, "weight decay: the optimizer has none"),
    (lab.RMSProp(decay=0.99), optax.rmsprop(1e-3), "b2 = 0.99,"),
    (lab.Momentum(0.1, 0.8), SGD, "momentum 0.8"),
    (lab.Momentum(0.1, average=True), lab.Momentum(0.1), "0.1 times"),
    (optax.chain(optax.clip(1), optax.adam(0.1)), lab.Adam(0.1), "clipping"),
    (lab.Muon(0.01), optax.nadam(0.01), "matrices"),
    (make_adamw("parameter difference", b2=0.99, decay=0.0), lab.Adam(0.01), "b2 = 0.99,"),
    (lab.Adam(WARMUP, b2=0.99), WARMUP_ADAM, "b2 = 0.99,"),
    (lab.Adam(WARMUP, eps=0, eps_root=1e-8), WARMUP_ADAM, "eps inside the root"),
    (lab.AdamW(WARMUP), WARMUP_ADAM, "optimizer has decoupled decay"),
    (
        lab.Momentum(WARMUP, average=True),
        optax.chain(optax.ema(0.9), optax.sgd(WARMUP)),
        "lacks it for the first",
    ),
    (lab.Adam(COSINE), WARMUP_ADAM, "a schedule"),
    (
        optax.chain(optax.add_decayed_weights(0.1), optax.sgd(0.1, 0.9)),
        lab.Momentum(0.1),
        "has coupled",
    ),
]


@each_dtype
@pytest.mark.parametrize("name", EQUAL_PAIRS)
def test_equal_implementations_agree(name, dtype):
    check = lab.crosscheck(*EQUAL_PAIRS[name], dtype=dtype)
    assert check.agrees, check.explanation


@pytest.mark.parametrize(
    ("optimizer", "reference", "expected", "dtype"),
    [(*case, "float64") for case in BUGS_IN_EACH_DTYPE + BUGS_IN_FLOAT64]
    + [(*case, "float32") for case in BUGS_IN_EACH_DTYPE],
)
def test_bug_is_detected_with_exactly_one_cause(optimizer, reference, expected, dtype):
    check = lab.crosscheck(optimizer, reference, dtype=dtype)
    assert not check
    assert "first at step" in check.explanation
    assert expected in check.explanation
    assert "; also" not in check.explanation


def test_rounding_allowance_does_not_hide_missing_weight_decay():
    optimizer = make_adamw("parameter difference", rate=1e-3, decay=0.0)
    check = lab.crosscheck(optimizer, ADAMW.replace(learning_rate=1e-3), dtype="float32")
    assert "weight decay: the optimizer has none" in check.explanation


def test_two_bugs_are_both_reported():
    explanation = lab.crosscheck(make_adamw("flipped sign", b1=0.8), ADAMW).explanation
    assert "flipped sign" in explanation
    assert "b1 = 0.8" in explanation


def test_unidentified_cause_is_reported():
    assert "could not be identified" in lab.crosscheck(lab.Adamax(), lab.Adam()).explanation


def test_drift_of_equal_rules_is_as_small_as_the_one_ulp_control():
    reference = optax.adam(0.01)
    (equal,), (unequal,) = (
        lab.crosscheck(lab.Adam(0.01, b1), reference).pairs for b1 in (0.9, 0.8)
    )
    assert 0 < equal.drifts[:, 1, :20].max() < 1e-13
    assert equal.drifts[:, 0, :20].max() < 1e-13 < 1e-4 < unequal.drifts[:, 0, :20].max()


@each_dtype
@pytest.mark.parametrize("rate", [1e-9, 1e3])
def test_verdict_is_independent_of_the_learning_rate(rate, dtype):
    assert lab.crosscheck(lab.Momentum(rate), dtype=dtype).agrees
    assert not lab.crosscheck(lab.Momentum(rate, 0.5), lab.Momentum(rate), dtype=dtype).agrees


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lab.Shampoo(),), "no optax equivalent"),
        ((lab.Adagrad(eps_in_sqrt=False),), "no optax equivalent with these hyperparameters"),
        ((lab.Newton(),), "needs the objective"),
        ((lab.GD(), optax.lbfgs()), "cannot be replayed"),
    ],
)
def test_unsupported_optimizer_raises_input_error(arguments, message):
    with pytest.raises(lab.InputError, match=message):
        lab.crosscheck(*arguments)
