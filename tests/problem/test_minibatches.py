"""Minibatches, the log on all the data, and schedules."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from scipy import stats

import lab
import objectives
from lab.problem.minibatches import permute_indices

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(103, 3))
Y = X @ [1.0, -2.0, 0.5] + RANDOM.normal(size=103)


def loss(w, batch):
    return jnp.mean((batch[0] @ w - batch[1]) ** 2) / 2


REGRESSION = lab.Objective.from_data(loss, (X, Y), np.zeros(3), held_out=(X[:20] + 1, Y[:20]))


def recover_batches(rows, optimizer=None, **options):
    """The gradient of this loss is the batch's one-hot rows, so each update shows its batch."""
    f = lab.Objective.from_data(lambda w, b: jnp.mean(b @ w), np.eye(rows), np.zeros(rows))
    path = lab.minimize(f, optimizer or lab.GD(1), **options).trajectory.x
    return -np.diff(path, axis=0)


def make_permutations(rows, epochs):
    permute = lambda epoch: permute_indices(jnp.arange(rows), rows, epoch, jnp.uint32(3))  # noqa: E731
    return np.asarray(jax.jit(jax.vmap(permute))(jnp.arange(epochs))).astype(int)


@pytest.mark.parametrize(("rows", "size"), [(10, 4), (12, 4), (7, 1)])
def test_epoch_uses_each_row_once_and_last_batch_is_unpadded(rows, size):
    updates = recover_batches(rows, batch_size=size, epochs=3).reshape(3, -1, rows)
    sizes = [len(part) for part in np.split(np.arange(rows), range(size, rows, size))]
    for epoch in updates:
        np.testing.assert_allclose(sizes @ epoch, 1)
        assert list((epoch > 1e-9).sum(axis=1)) == sizes
    assert not np.allclose(updates[0], updates[1])


def test_one_seed_gives_every_optimizer_the_same_batches():
    options = {"batch_size": 4, "steps": 9}
    actual = recover_batches(10, **options, seed=5)
    np.testing.assert_allclose(recover_batches(10, optax.sgd(1), **options, seed=5), actual)
    assert not np.allclose(recover_batches(10, **options, seed=6), actual)


def test_permutations_are_uniform():
    for rows in (1, 2, 31, 64, 1000):
        assert (np.sort(make_permutations(rows, 20)) == np.arange(rows)).all()
    _, counts = np.unique(make_permutations(4, 12_000), axis=0, return_counts=True)
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("rows", [127, 1000])
def test_batch_means_have_the_variance_of_random_samples(rows):
    expected = np.arange(rows).var() / 8 * (rows - 8) / (rows - 1)
    assert make_permutations(rows, 20_000)[:, :8].mean(axis=1).var() == pytest.approx(
        expected, rel=0.04
    )


def test_run_matches_a_plain_training_loop():
    schedule = optax.cosine_decay_schedule(0.1, 30)
    run = lab.minimize(REGRESSION, lab.Adam(schedule), batch_size=25, epochs=4, seed=3)
    adam, w, batch_values, full = optax.adam(schedule), jnp.zeros(3), [], []
    state = adam.init(w)
    for order in make_permutations(103, 4):
        full.append(loss(w, (X, Y)))
        for rows in np.split(order, range(25, 103, 25)):
            value, gradient = jax.value_and_grad(loss)(w, (X[rows], Y[rows]))
            change, state = adam.update(gradient, state)
            w, batch_values = w + change, [*batch_values, value]
    log = run.trajectory
    np.testing.assert_allclose(run.x, w, rtol=1e-6)  # optax's schedule is in float32.
    np.testing.assert_allclose(log.value[1:-1], batch_values[1:], rtol=1e-6)
    np.testing.assert_allclose(log.full_value, [*full, run.value], rtol=1e-6)
    np.testing.assert_allclose(log.learning_rate, schedule(log.step), rtol=1e-6)
    assert list(log.full_step) == [0, 5, 10, 15, 20]
    assert run.value == pytest.approx(loss(run.x, (X, Y)).item(), rel=1e-12)


@pytest.mark.parametrize("options", [{"batch_size": 8, "full_every": 7}, {}])
def test_the_full_and_held_out_losses_are_those_at_the_logged_points(options):
    run = lab.minimize(REGRESSION, lab.GD(1e-4), steps=70_003, grad_tol=0, **options)
    log = run.trajectory
    path = log.x[log.full_step]
    assert log.full_step[1] == options.get("full_every", 1)
    for logged, (A, b) in [(log.full_value, (X, Y)), (log.held_out_value, (X[:20] + 1, Y[:20]))]:
        np.testing.assert_allclose(logged, np.mean((path @ A.T - b) ** 2, axis=1) / 2)
    assert run.held_out_value == log.held_out_value[-1]


def test_sweep_does_not_depend_on_chunking():
    rates, rule = np.geomspace(1e-3, 0.3, 150), lab.Momentum(lab.InverseTimeDecay(1, 20))
    options = {"batch_size": 10, "steps": 60, "target_value": 0.6}
    full_grid = lab.sweep(REGRESSION, rule, {"learning_rate": rates}, seeds=3, **options).data
    part = lab.sweep(
        REGRESSION, rule, {"learning_rate": rates[70:75]}, seed=2, record=True, **options
    )
    np.testing.assert_allclose(part.data["x"], full_grid["x"][70:75, 2], rtol=1e-10)
    for i, seed in [(0, 0), (80, 1), (149, 2)]:
        single_rule = lab.Momentum(lab.InverseTimeDecay(rates[i], 20))
        run = lab.minimize(REGRESSION, single_rule, seed=seed, record=False, **options)
        np.testing.assert_allclose(run.x, full_grid["x"][i, seed], rtol=1e-10)
        assert run.steps == full_grid["steps"][i, seed]
        assert run.held_out_value == pytest.approx(full_grid["held_out_value"][i, seed].item())
    best = part.best()
    peak = best.hyperparameters["learning_rate"]
    np.testing.assert_allclose(
        best.trajectory.learning_rate, peak / (1 + best.trajectory.step / 20)
    )


def test_tolerances_are_tested_on_the_full_dataset():
    lowest = lab.minimize(REGRESSION).value
    run = lab.minimize(REGRESSION, lab.GD(0.02), batch_size=1, target_value=0.9 * lowest)
    assert run.trajectory.value.min() < 0.1 * lowest
    assert (run.status, run.steps) == ("budget", 1000)
    assert "decay" in run.message
    run = lab.minimize(REGRESSION, lab.GD(0.02), batch_size=10, grad_tol=0.2)
    assert run.grad_norm <= 0.2 and run.steps % 11 == 0
    run = lab.minimize(REGRESSION, lab.GD(0.02), batch_size=10, value_tol=0.01)
    changes = np.abs(np.diff(run.trajectory.full_value))
    assert changes[-1] < 0.01 <= changes[:-1].min()


def test_statuses_describe_the_full_dataset():
    rules = {
        "budget": lab.GD(0.1),
        "diverged": lab.GD(50),
        "stalled": lab.GD(lab.StepDecay(0.01, 10, factor=0)),
    }
    race = lab.race(REGRESSION, rules, batch_size=1, steps=20_000)
    assert [run.status for run in race.values()] == list(rules)
    decaying = lab.GD(lab.CosineDecay(0.02, 40_000))
    run = lab.minimize(REGRESSION, decaying, batch_size=1, steps=40_000, grad_tol=4e-4)
    assert run.status == "minimum"


@pytest.mark.parametrize("record", [True, False])
def test_a_row_that_is_not_finite_ends_the_run_at_once(record):
    f = lab.Objective.from_data(lambda w, b: jnp.sum((b - w) ** 2), [*range(99), np.nan], 0.0)
    run = lab.minimize(f, lab.GD(0.1), batch_size=2, record=record)
    assert (run.status, run.steps) == ("diverged", 0)


def test_line_search_uses_one_batch():
    run = lab.minimize(REGRESSION, lab.LBFGS(), batch_size=60, steps=1, seed=3)
    rows = make_permutations(103, 1)[0, :60]
    gradient = X[rows].T @ -Y[rows]
    np.testing.assert_allclose(run.x / np.linalg.norm(run.x), -gradient / np.linalg.norm(gradient))


def test_oversized_batch_is_full_batch_and_float32_is_preserved():
    assert lab.minimize(REGRESSION, batch_size=500).status == "minimum"
    run = lab.minimize(REGRESSION, batch_size=10, dtype="float32")
    assert run.x.dtype == run.trajectory.full_value.dtype == np.float32


def test_the_data_are_copied_and_a_penalty_is_not_held_out():
    rows = {"y": np.array([1.0, 3.0])}
    f = lab.Objective.from_data(
        lambda w, b: jnp.mean((b["y"] - w) ** 2), rows, 0, penalty=jnp.square, held_out={"y": [4.0]}
    )
    rows["y"][:] = 0
    run = lab.minimize(f)
    assert (run.x, run.value, run.held_out_value) == pytest.approx((1, 3, 9))


def test_stochastic_results_save_load_and_plot(tmp_path):
    rule = lab.Adam(lab.CosineDecay(0.1, 50, warmup=5))
    race = lab.race(REGRESSION, [rule, lab.GD(0.1)], batch_size=25, steps=50)
    grid = lab.sweep(REGRESSION, rule, seeds=2, batch_size=25, steps=50, record=True)
    loaded = lab.load(race.save(tmp_path / "race.nc"))
    assert str(loaded) == str(race)
    loaded_grid = lab.load(grid.save(tmp_path / "grid.nc"))
    assert loaded_grid.data.identical(grid.data)
    for name in ("full_step", "full_value", "held_out_value", "learning_rate"):
        logs = (getattr(each["Adam"].trajectory, name) for each in (race, loaded))
        np.testing.assert_array_equal(*logs)
    for kind, title in [("held_out", "Held-out loss"), ("learning_rate", "Learning rate")]:
        assert loaded.plot(kind).axes[0].get_title("left") == title


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (lab.StepDecay(0.1, 30, 0.3), optax.exponential_decay(0.1, 30, 0.3, staircase=True)),
        (lab.ExponentialDecay(0.1, 30), optax.exponential_decay(0.1, 30, 0.5)),
        (lab.InverseTimeDecay(0.1, 30), lambda t: 3 / (30 + t)),
        (
            lab.CosineDecay(0.1, 80, 10, 0.2),
            optax.warmup_cosine_decay_schedule(0, 0.1, 10, 80, 0.02),
        ),
        (lab.CosineDecay(0.1, 80), optax.cosine_decay_schedule(0.1, 80)),
    ],
)
def test_schedules(actual, expected):
    steps = np.arange(100)
    np.testing.assert_allclose(actual(steps), expected(steps), rtol=1e-5, atol=1e-9)


def test_a_schedule_works_in_optax_and_in_a_cross_check():
    schedule, f = lab.StepDecay(0.01, 20), objectives.booth()
    optimizers = [
        lab.Adam(schedule),
        optax.adam(schedule),
        lab.Optax(optax.adam, learning_rate=schedule),
    ]
    for one, other in itertools.pairwise(lab.race(f, optimizers, steps=70).values()):
        np.testing.assert_allclose(one.x, other.x)
        np.testing.assert_allclose(one.trajectory.learning_rate, other.trajectory.learning_rate)
    assert lab.crosscheck(optimizers[0], steps=100).agrees


def test_new_numbers_compile_nothing(compilations):
    lab.minimize(REGRESSION, lab.GD(lab.StepDecay(0.1, 10)), batch_size=10, steps=50)
    with compilations() as compiled:
        rule = lab.GD(lab.StepDecay(0.2, 30, 0.1))
        lab.minimize(REGRESSION, rule, batch_size=10, steps=90, seed=4, full_every=3)
    assert not compiled


@pytest.mark.parametrize("options", [{}, {"value_tol": 1e-14}])
def test_a_rate_that_begins_at_zero_does_not_end_the_run(options):
    rules = [
        lab.GD(lab.CosineDecay(0.3, 1000, warmup=10)),
        lab.GD(optax.linear_schedule(0, 0.3, 100, transition_begin=10)),
    ]
    assert {run.status for run in lab.race(REGRESSION, rules, **options).values()} == {"minimum"}


def test_held_out_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    f = lab.Objective.from_data(loss, (frame, Y), [0, 0, 0], held_out=(frame[["c", "a", "b"]], Y))
    run = lab.minimize(f)
    assert run.held_out_value == pytest.approx(run.value)


INVALID_CALLS = {
    r"broadcasts shapes \(103,\) and \(103, 1\)": lambda: lab.minimize(
        lab.Objective.from_data(loss, (X, Y[:, None]), [0, 0, 0])
    ),
    "have shape": lambda: lab.Objective.from_data(loss, (X, Y), held_out=(X, Y[:, None])),
    "masked values": lambda: lab.Objective.from_data(loss, (X, np.ma.masked_less(Y, 0))),
    "as a tuple": lambda: lab.Objective.from_data(loss, list(zip(X, Y, strict=True))),
    "need an objective over data": lambda: lab.minimize(objectives.bowl(), batch_size=2),
    "from_data": lambda: lab.minimize(loss, start=[0, 0, 0]),
    "equal row counts": lambda: lab.Objective.from_data(loss, (X, Y[1:])),
    "rows of numbers": lambda: lab.Objective.from_data(loss, (X, ["a"] * 103)),
    "steps or epochs": lambda: lab.minimize(REGRESSION, steps=5, epochs=5),
    "batch_size must be at least 1": lambda: lab.minimize(REGRESSION, batch_size=0),
    "takes no batch_size": lambda: lab.minimize(REGRESSION, lab.Genetic(), batch_size=5),
    "and no batch_size": lambda: lab.minimize(REGRESSION, lab.GaussNewton(), batch_size=5),
    "steps must be above 0": lambda: lab.StepDecay(0.1, 0),
    "warmup is part of steps": lambda: lab.CosineDecay(0.1, 10, warmup=10),
    "would replace the schedule": lambda: lab.sweep(
        REGRESSION, lab.GD(lambda t: 1 / (1 + t)), {"learning_rate": [1, 2]}
    ),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input(message):
    with pytest.raises(lab.InputError, match=message):
        INVALID_CALLS[message]()
