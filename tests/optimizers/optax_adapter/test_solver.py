"""optax's transformations as solvers, against plain optax loops."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from optax import contrib
from optimizer_cases import (
    OPTAX_FACTORIES,
    START,
    assert_trees_close,
    compute_loss,
    run_jitted_solver,
    run_optax_loop,
)
from pytest import approx

import lab
import objectives

MASK = {"w": True, "b": (False, False)}
LABELS = {"w": "matrix", "b": ("other", "other")}
STEP_COUNT = 7  # Not a multiple of any period below.
LINE_SEARCH_ARGS = ("value", "grad", "value_fn")
EXTRA_NAMES = {
    **dict.fromkeys(["polyak_sgd", "momo", "momo_adam"], ("value",)),
    "lbfgs": LINE_SEARCH_ARGS,
    "sophia": ("obj_fn",),
}


def assert_final_iterate_equals(optimizer, expected, start=START):
    point, _ = run_jitted_solver(optimizer, STEP_COUNT, start)
    assert_trees_close(point.x, expected)
    assert point.value == approx(float(compute_loss(point.x)), rel=1e-12)


def make_sam(optimizer=None, **settings):
    adversary = optax.chain(contrib.normalize(), optax.sgd(0.3))
    return contrib.sam(optimizer or optax.sgd(0.05), adversary, **settings)


def make_lookahead(learning_rate=0.1):
    return optax.lookahead(optax.sgd(learning_rate), sync_period=5, slow_step_size=0.5)


@pytest.mark.parametrize("name", OPTAX_FACTORIES)
@pytest.mark.filterwarnings("ignore:Specifying a key", "ignore::DeprecationWarning")
def test_every_factory_matches_a_plain_loop(name):
    factory = OPTAX_FACTORIES[name]
    key = "max_learning_rate" if name == "polyak_sgd" else "learning_rate"
    start = START["w"] if name == "sm3" else START  # optax's sm3 fails on a scalar.
    built = factory(**{key: np.float64(0.05)})  # With a Python float, madgrad computes in float32.
    expected, state = run_optax_loop(built, STEP_COUNT, start, EXTRA_NAMES.get(name, ()))
    if name.startswith("schedule_free"):
        expected = contrib.schedule_free_eval_params(state, expected)
    assert_final_iterate_equals(lab.Optax(factory, **{key: 0.05}), expected, start)


def update_with_value(updates, state, params, *, value):
    return jax.tree.map(lambda g: -g / (1 + value), updates), state


def accumulate_norms(updates, total, params):
    total = total + optax.tree.norm(updates)
    return jax.tree.map(lambda g: -g / total, updates), total


ADAM = optax.adam(0.05)
WRAPPERS = {
    "schedule": (optax.sgd(optax.cosine_decay_schedule(0.1, 9)), ()),
    "chain": (optax.chain(optax.clip_by_global_norm(1.0), ADAM, optax.ema(0.5)), ()),
    "named_chain": (optax.named_chain(("clip", optax.clip(1.0)), ("adam", ADAM)), ()),
    "apply_every": (optax.chain(ADAM, optax.apply_every(3)), ()),
    "apply_if_finite": (optax.apply_if_finite(ADAM, 2), ()),
    "conditionally_mask": (optax.conditionally_mask(ADAM, lambda step: step % 2 == 0), ()),
    "conditionally_transform": (optax.conditionally_transform(ADAM, lambda step: step > 0), ()),
    "flatten": (optax.flatten(ADAM), ()),
    "freeze": (optax.chain(ADAM, optax.freeze(MASK)), ()),
    "selective_transform": (optax.selective_transform(ADAM, freeze_mask=MASK), ()),
    "masked": (optax.chain(optax.masked(optax.scale(2), MASK), ADAM), ()),
    "partition": (optax.partition({"matrix": ADAM, "other": optax.sgd(0.1)}, LABELS), ()),
    "inject_hyperparams": (optax.inject_hyperparams(optax.adam)(lambda t: 0.1 / (1 + t)), ()),
    "MultiSteps": (optax.MultiSteps(ADAM, 3), ()),
    "MultiSteps around polyak_sgd": (optax.MultiSteps(optax.polyak_sgd(), 3), ("value",)),
    "monitor": (optax.chain(optax.monitor({"norm": optax.tree.norm}), ADAM), ()),
    "snapshot": (optax.chain(optax.snapshot("norm", optax.tree.norm), ADAM), ()),
    "mechanize": (contrib.mechanize(ADAM), ()),
    "reduce_on_plateau": (optax.chain(ADAM, contrib.reduce_on_plateau(rtol=0.5)), ("value",)),
    "split_real_and_imaginary": (contrib.split_real_and_imaginary(ADAM), ()),
    "backtracking": (
        optax.chain(optax.sgd(0.9), optax.scale_by_backtracking_linesearch(20)),
        LINE_SEARCH_ARGS,
    ),
    "opaque sam": (make_sam(sync_period=3, opaque_mode=True), ("grad_fn",)),
    "clip, then opaque sam": (
        optax.chain(optax.clip(1.0), make_sam(opaque_mode=True)),
        ("grad_fn",),
    ),
    "a member that takes only value": (
        optax.chain(optax.GradientTransformationExtraArgs(lambda _: (), update_with_value)),
        ("value",),
    ),
    "a state that starts as an integer": (
        optax.GradientTransformation(lambda _: 0, accumulate_norms),
        (),
    ),
    "clip, then Polyak": (optax.chain(optax.clip(1.0), lab.Polyak()), ("value",)),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_every_wrapper_matches_a_plain_loop(name):
    transformation, extra_names = WRAPPERS[name]
    expected, _ = run_optax_loop(transformation, STEP_COUNT, extra_names=extra_names)
    assert_final_iterate_equals(transformation, expected)


@pytest.mark.parametrize(
    ("transformation", "synced_step_count"),
    [
        (make_sam(), 6),
        (make_sam(sync_period=5), 5),
        (make_sam(sync_period=7), 7),
        (optax.chain(optax.clip(1.0), make_sam()), 6),
        (optax.partition({"matrix": make_sam(), "other": optax.set_to_zero()}, LABELS), 6),
        (optax.flatten(make_sam()), 6),
    ],
)
def test_sam_iterate_is_the_last_synchronized_point(transformation, synced_step_count):
    expected, _ = run_optax_loop(transformation, synced_step_count)
    assert_final_iterate_equals(transformation, expected)


@pytest.mark.parametrize(
    "transformation",
    [
        make_lookahead(),
        optax.chain(optax.clip(1.0), make_lookahead()),
        optax.inject_hyperparams(make_lookahead)(0.1),
        optax.inject_hyperparams(optax.lookahead, static_args="sync_period")(ADAM, 5, 0.5),
    ],
)
def test_lookahead_iterate_is_the_slow_parameters(transformation):
    params, _ = run_optax_loop(transformation, STEP_COUNT, optax.LookaheadParams.init_synced(START))
    assert_final_iterate_equals(transformation, params.slow)


def test_schedule_free_iterate_is_the_average_inside_a_partition():
    members = {"matrix": contrib.schedule_free_sgd(0.1), "other": lab.ScheduleFreeAdamW(0.1)}
    averages = {}
    for key, label in (("w", "matrix"), ("b", "other")):  # The loss is a sum over the leaves.
        params, state = run_optax_loop(members[label], STEP_COUNT, START[key])
        averages[key] = contrib.schedule_free_eval_params(state, params)
    assert_final_iterate_equals(optax.partition(members, LABELS), averages)


def test_schedule_free_iterate_is_the_average_inside_sam():
    transformation = make_sam(contrib.schedule_free(optax.sgd(0.1), 0.1))
    params, state = run_optax_loop(transformation, 6)
    assert_final_iterate_equals(
        transformation, contrib.schedule_free_eval_params(state.opt_state, params)
    )


def test_transformation_of_per_example_gradients_is_rejected():
    private_sgd = contrib.dpsgd(0.1, l2_norm_clip=1.0, noise_multiplier=0.1, key=0)
    with pytest.raises(lab.InputError, match="per-example gradients"):
        lab.minimize(objectives.bowl(), private_sgd)


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.MultiSteps(optax.sgd(0.1), 4),
        make_lookahead(),
        contrib.sam(optax.sgd(0.1), optax.sgd(0.01), sync_period=3),
        lab.Rprop(0.1),
    ],
)
def test_value_tol_skips_zero_updates(optimizer):
    run = lab.minimize(lambda x: (x - 2.53) ** 2, optimizer, 0.0, value_tol=1e-9)
    assert run.x == approx(2.53, abs=1e-3) and run.steps < 1000


@pytest.mark.parametrize("local", [optax.MultiSteps(optax.sgd(0.3), 4), make_lookahead(0.3)])
def test_basin_hopping_continues_after_zero_updates(local):
    run = lab.minimize(lambda x: (x - 2.5) ** 2, lab.BasinHopping(local), 0.0, steps=1)
    assert run.x == approx(2.5, abs=1e-8)


def test_value_tol_skips_full_evaluations_with_unchanged_x():
    f = lab.Objective.from_data(lambda x, rows: jnp.mean((x - rows) ** 2), np.full(4, 2.5), 0.0)
    run = lab.minimize(f, optax.MultiSteps(optax.sgd(0.1), 5), batch_size=2, value_tol=1e-9)
    assert run.x == approx(2.5, abs=1e-3) and run.steps < 1000


def test_value_tol_terminates_when_updates_stay_zero():
    exact = lab.minimize(objectives.quadratic(rotation=20), lab.Newton(), value_tol=1e-9)
    decayed = lab.minimize(objectives.bowl(), lab.GD(lab.CosineDecay(0.01, 10)), value_tol=1e-9)
    assert (exact.status, exact.steps, decayed.status, decayed.steps) == (
        "minimum",
        2,
        "stalled",
        31,
    )


def test_line_search_runs_in_float32():
    run = lab.minimize(objectives.rosenbrock(), optax.lbfgs(), dtype="float32")
    assert (run.status, run.x.dtype) == ("minimum", np.float32)


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.lbfgs(),
        optax.chain(optax.sgd(1.0), optax.scale_by_backtracking_linesearch(20)),
        optax.polyak_sgd(),
        optax.lookahead(optax.sgd(0.1), 5, 0.5),
        optax.contrib.schedule_free_sgd(0.3),
        optax.contrib.sophia(0.05),
    ],
)
def test_minimize_converges_with_extra_arguments_or_wrapped_parameters(optimizer):
    run = lab.minimize(compute_loss, optimizer, START)
    assert run.value < 1e-4
    assert run.value == approx(float(compute_loss(run.x)), abs=1e-15)


def test_init_is_traced_again_after_a_captured_variable_changes():
    inner = optax.sgd(0.1)
    transformation = optax.GradientTransformation(
        lambda params: inner.init(params),
        lambda grads, state, params: inner.update(grads, state, params),
    )
    optimizer = lab.Optax(transformation)
    assert_final_iterate_equals(optimizer, run_optax_loop(inner, STEP_COUNT)[0])
    inner = make_lookahead()
    params, _ = run_optax_loop(inner, STEP_COUNT, optax.LookaheadParams.init_synced(START))
    assert_final_iterate_equals(optimizer, params.slow)
