"""The same results on the GPU's plan, on a GPU, on several devices and in several processes."""

import os
import socket
import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

import lab
import objectives
from lab.backends import compile_cached, plan, xla

RATES = {"learning_rate": np.geomspace(1e-3, 3, 40)}
STARTS = np.random.default_rng(0).uniform(-2, 2, (30, 2))
X = np.random.default_rng(1).normal(size=(50, 2))
STUDIES = {
    "rules": lambda **options: lab.sweep(
        objectives.booth(), lab.Momentum(), RATES, starts=STARTS, steps=333, **options
    ),
    "logs": lambda **options: lab.sweep(
        objectives.booth(), optax.sgd, RATES, steps=99, record=4, value_tol=1e-6, **options
    ),
    "searches": lambda **options: lab.sweep(
        objectives.himmelblau(), lab.BFGS(), starts=STARTS, grad_tol=1e-6, **options
    ),
    "minibatches": lambda **options: lab.sweep(
        objectives.logistic_regression(X, X[:, 0] ** 3 > X[:, 1] ** 2),
        lab.GD(),
        RATES,
        seeds=2,
        batch_size=16,
        steps=30,
        record=True,
        **options,
    ),
}


def assert_same(expected, actual):
    for name, values in expected.data_vars.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], values, rtol=1e-6, atol=1e-9, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], values, err_msg=name)


@pytest.mark.parametrize("name", STUDIES)
def test_gpu_plan_gives_the_same_results_and_lowers_for_cuda(name, monkeypatch):
    expected, plans, modules = STUDIES[name]().data, [], []

    def plan_for_gpu(spec, trace, batch, platform):
        plans.append(plan.plan_chunks(spec, trace, batch, "gpu"))
        return plans[-1]

    def export_and_compile(key, build, device, **options):
        function, inputs = build()
        modules.append(jax.export.export(jax.jit(function), platforms=["cuda"])(*inputs))
        return compile_cached(key, lambda: (function, inputs), device, **options)

    monkeypatch.setattr(xla, "plan_chunks", plan_for_gpu)
    monkeypatch.setattr(xla, "compile_cached", export_and_compile)
    assert_same(expected, STUDIES[name]().data)
    assert plans[0].chunk_size >= expected["value"].size and plans[0].vectorizes_classification
    assert len(modules) == 2 and not any("callback" in each.mlir_module() for each in modules)


HAS_GPU = jax.default_backend() == "gpu"


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
@pytest.mark.parametrize("name", STUDIES)
def test_a_gpu_gives_the_same_results(name):
    result = STUDIES[name](device="gpu")
    assert result.setup["device"].startswith("gpu")
    assert_same(STUDIES[name](device="cpu").data, result.data)


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_a_missing_gpu_is_an_error():
    with pytest.raises(lab.InputError, match=r"no device 'gpu' here.*\[cuda\]"):
        STUDIES["rules"](device="gpu")


SCRIPT = """
import sys, jax, numpy as np
if len(sys.argv) > 2:
    jax.distributed.initialize(sys.argv[2], 2, int(sys.argv[3]))
import lab, objectives
from lab.backends import XlaBackend

classify, devices, run_counts = XlaBackend.classify, set(), []
def record_chunk(self, inputs, state):
    devices.update(state.initial.value.devices())
    run_counts.append(len(inputs.starts))
    return classify(self, inputs, state)
XlaBackend.classify = record_chunk

over = {"learning_rate": np.geomspace(1e-3, 0.2, 1001)}
lab.sweep(objectives.booth(), lab.GD(), over, steps=300, record=7).save(sys.argv[1])
print(len(devices), sum(run_counts))
"""


def launch_script(*arguments, **settings):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "no_proxy": "127.0.0.1"} | settings
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def read_last_line(process):
    try:
        return process.communicate(timeout=240)[0].splitlines()[-1]
    finally:
        process.kill()


def sweep_on_one_device():
    over = {"learning_rate": np.geomspace(1e-3, 0.2, 1001)}
    return lab.sweep(objectives.booth(), lab.GD(), over, steps=300, record=7, device="cpu").data


def test_a_sweep_spreads_over_local_devices(tmp_path):
    assert read_last_line(launch_script(tmp_path / "a.nc", JAX_NUM_CPU_DEVICES="3")) == "3 1001"
    assert lab.load(tmp_path / "a.nc").data.identical(sweep_on_one_device())


def test_a_sweep_spreads_over_processes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    processes = [launch_script(tmp_path / f"{i}.nc", address, i) for i in range(2)]
    assert list(map(read_last_line, processes)) == ["1 501", "1 500"]
    for i in range(2):
        assert lab.load(tmp_path / f"{i}.nc").data.identical(sweep_on_one_device())
