"""Measures how time and peak memory scale with problem size: `python benchmarks/scale.py`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

SWEEP_SCRIPT = """
import numpy as np, lab, objectives
learning_rates = np.geomspace(1e-3, 0.3, {run_count} // 1000)
axes = dict(learning_rate=learning_rates, momentum=np.arange(1000) / 1000)
print(lab.sweep(objectives.quadratic(), lab.Momentum(), axes, steps=200))
"""
# A child's `ru_maxrss` starts at its parent's resident size, so tables are written in chunks.
CHUNK_ROW_COUNT = 10_000


def measure_process(label: str, *arguments: str) -> None:
    """Print the time and peak memory of `python *arguments`, with an empty compilation cache."""
    start_time = time.perf_counter()
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"XDG_CACHE_HOME": cache_directory}
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=subprocess.DEVNULL, env=environment
        )
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        sys.exit(f"{label} failed with exit status {os.waitstatus_to_exitcode(wait_status)}")
    elapsed_seconds = time.perf_counter() - start_time
    print(f"{label:45}{elapsed_seconds:6.1f} s{usage.ru_maxrss / 1e3:8,.0f} MB", flush=True)


def write_table(path: Path, row_count: int, has_class_labels: bool) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for offset in range(0, row_count, CHUNK_ROW_COUNT):
            X = rng.normal(5, np.arange(1, 11), (CHUNK_ROW_COUNT, 10))
            y = (X - 5) @ np.linspace(-0.1, 0.1, 10) + rng.standard_normal(len(X))
            frame = pd.DataFrame(X, columns=list("abcdefghij"))
            frame["y"] = np.where(y > 0, "yes", "no") if has_class_labels else y
            frame.round(6).to_csv(file, index=False, header=offset == 0)


def main() -> None:
    for run_count in (10**6, 10**7):
        script = SWEEP_SCRIPT.format(run_count=run_count)
        measure_process(f"A printed sweep of {run_count:,} runs", "-c", script)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for model in ("linear", "logistic"):
            for row_count in (10**5, 10**6):
                write_table(path, row_count, has_class_labels=model == "logistic")
                label = f"lab fit, {model}, {row_count:,} rows of 10"
                measure_process(label, "-m", "lab", "fit", str(path))


if __name__ == "__main__":
    main()
