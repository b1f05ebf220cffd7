"""The programs in the user docs of commit 70e45cd keep running."""

import os
import subprocess
import sys

import pytest
from examples import ROOT, SLURM_SCRIPT, read_code, read_commands, read_released_pages, run_commands

import lab

PAGES = read_released_pages()
TESTED_ELSEWHERE = ("lab demo", "lab check")  # In test_cli.py and test_crosscheck.py.


@pytest.mark.parametrize("name", [name for name in PAGES if read_code(PAGES[name], "python")])
def test_python_programs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(read_code(PAGES[name], "python"), namespace)
    assert "lab" in namespace


@pytest.mark.parametrize("name", [name for name in PAGES if read_commands(PAGES[name])])
def test_commands(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = [each for each in read_commands(PAGES[name]) if each not in TESTED_ELSEWHERE]
    assert set(run_commands(commands)) == {0}


def test_the_example_of_an_experiment(tmp_path):
    _, script, *arguments = read_code(PAGES["experiments/README.md"], "sh").split()
    subprocess.run([sys.executable, ROOT / script, *arguments], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("figures/*.png"))


def test_the_slurm_script_in_two_processes_on_a_smaller_grid(tmp_path):
    script = read_code(PAGES["docs/gpus-and-clusters.md"], SLURM_SCRIPT)
    script = script.replace('"gpu"', '"cpu"').replace("10_000", "3")
    job = {"JOB_ID": os.getpid(), "STEP_NODELIST": "127.0.0.1", "NTASKS": 2}
    tasks = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ
            | {"JAX_PLATFORMS": "cpu", "no_proxy": "127.0.0.1"}
            | {f"SLURM_{k}": str(v) for k, v in (job | {"PROCID": i, "LOCALID": i}).items()},
        )
        for i in range(2)
    ]
    try:
        assert [task.wait(240) for task in tasks] == [0, 0]
    finally:
        for task in tasks:
            task.kill()
    assert lab.load(tmp_path / "scan.nc").data["status"].shape == (3, 1000)
    assert list(tmp_path.glob("scan/process-1-*"))
