"""Chunks, checkpoints, Ctrl-C, progress and the command's cache."""

import io
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import lab
import objectives
from lab.execution import BatchExecutor, chunks, progress

OVER = {"learning_rate": np.geomspace(1e-4, 0.2, 3000)}
LONG_SCRIPT = """
import signal, sys, numpy as np, lab, objectives
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
lab.minimize(objectives.rosenbrock(), lab.Adam(), steps=1, grad_tol=0, record=False)
if sys.argv[1] == "run":
    print("ready", flush=True)
    lab.minimize(objectives.rosenbrock(), lab.Adam(), steps=2e9, grad_tol=0, record=False)
over = {"learning_rate": np.geomspace(1e-4, 0.1, 40_000)}
lab.sweep(objectives.booth(), lab.Adam(), over, steps=10_000, grad_tol=0, checkpoint=sys.argv[1])
"""


def run_small_sweep(**options):
    return lab.sweep(objectives.booth(), lab.GD(), OVER, **{"steps": 200, "record": 9} | options)


@pytest.fixture
def batch_sizes(monkeypatch):
    """The number of runs in each run_batch."""
    counts, run_batch = [], BatchExecutor.run_batch

    def record_batch_size(self, runs, on_progress):
        counts.append(len(runs.starts))
        return run_batch(self, runs, on_progress)

    monkeypatch.setattr(BatchExecutor, "run_batch", record_batch_size)
    return counts


def test_chunking_does_not_change_results(monkeypatch, batch_sizes):
    expected = run_small_sweep().data
    monkeypatch.setattr(chunks, "_MAX_CHUNK_ELEMENTS", 1)
    assert run_small_sweep().data.identical(expected) and len(batch_sizes) > 2


def test_checkpoint_resumes_past_a_corrupt_chunk(tmp_path, batch_sizes):
    expected = run_small_sweep(checkpoint=tmp_path).data
    last = max(tmp_path.glob("*.npz"), key=lambda file: int(file.stem.split("-")[-1]))
    last.write_bytes(last.read_bytes()[:-100])
    corrupt_count, batch_sizes[:] = batch_sizes[-1], []
    assert (
        run_small_sweep(checkpoint=tmp_path).data.identical(expected)
        and sum(batch_sizes) == corrupt_count
    )
    assert expected.identical(run_small_sweep().data)


def test_a_checkpoint_refuses_other_settings(tmp_path):
    X, y = np.arange(4.0), np.array([1, 3, 2, 5.0])
    arguments = {
        "objective": objectives.linear_regression(X, y),
        "optimizer": lab.Momentum(),
        "over": {"learning_rate": [0.01, 0.1]},
        "checkpoint": tmp_path / "checkpoint",
    }
    lab.sweep(**arguments)
    for change, message in [
        ({"steps": 999}, "differs in: steps\\."),
        ({"over": {"learning_rate": [0.01, 0.2]}}, "axes or starts"),
        ({"start": [1, 1]}, "axes or starts"),
        ({"objective": objectives.linear_regression(X, y + 1e-9)}, "objective code or data"),
        ({"optimizer": lab.Momentum(momentum=0.8)}, "optimizer code or settings"),
        ({"optimizer": lab.Nesterov()}, "optimizer code or settings"),
        ({"checkpoint": tmp_path}, "is not a checkpoint"),
    ]:
        with pytest.raises(lab.InputError, match=message):
            lab.sweep(**arguments | change)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_resumes_to_the_same_results(signal_number, tmp_path, batch_sizes):
    child = subprocess.Popen(
        [sys.executable, "-c", LONG_SCRIPT, tmp_path], stderr=subprocess.DEVNULL
    )
    while len(list(tmp_path.glob("*.npz"))) < 2:
        assert child.poll() is None
        time.sleep(0.005)
    child.send_signal(signal_number)
    assert child.wait(60) != 0
    arguments = objectives.booth(), lab.Adam(), {"learning_rate": np.geomspace(1e-4, 0.1, 40_000)}
    resumed = lab.sweep(*arguments, steps=10_000, grad_tol=0, checkpoint=tmp_path)
    assert 0 < sum(batch_sizes) < 40_000
    assert resumed.data.identical(lab.sweep(*arguments, steps=10_000, grad_tol=0).data)


def test_ctrl_c_ends_a_run_that_would_take_minutes():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", LONG_SCRIPT, "run"], **pipes) as child:
        assert child.stdout.readline() == "ready\n"
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=30)[1]


def test_a_sweep_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(lab.InputError, match=r"3,000 runs would need 96,000 GB.*record="):
        run_small_sweep(steps=1e9, record=True)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    run_small_sweep()
    assert ("Sweeping" in stderr.getvalue()) == terminal == bool(stderr.getvalue())


def test_command_uses_the_persistent_cache(tmp_path):
    settings = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "JAX_LOG_COMPILES": "1"}
    settings.pop("JAX_COMPILATION_CACHE_DIR", None)
    command = [sys.executable, "-m", "lab", "race", "beale", "BFGS"]
    first, second = (
        subprocess.run(command, env=settings, capture_output=True, text=True) for _ in "12"
    )
    assert first.stdout == second.stdout != ""
    assert "cache hit" in second.stderr and "cache hit" not in first.stderr
