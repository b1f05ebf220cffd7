"""Times the lab and its peers: `python benchmarks/run.py [A B …] [--rounds 9] [--device gpu]`.

After a warm-up call, the implementations run interleaved in one process. The ratio of a round is
the fastest peer's time divided by the lab's.
"""

import argparse
import ctypes
import re
import sys
import time
from pathlib import Path

import jax
import numpy as np
from workloads import GPU_WORKLOADS, WORKLOADS, Implementation, Workload

from lab.backends import CORE_COUNT
from lab.studies.environment import find_device

MIN_MATCH_FRACTION = 0.99  # Less than 1, because chaotic runs amplify rounding errors.
MAX_PEER_SLOWDOWN = 6  # A peer's time can vary by a factor of 5 between rounds.


def measure_seconds(implementation: Implementation) -> float:
    start_time = time.perf_counter()
    implementation()
    return time.perf_counter() - start_time


def measure_peak_megabytes(implementation: Implementation) -> float:
    """Return the peak increase in resident memory during one call, or NaN if not on Linux."""
    status_path = Path("/proc/self/status")
    if not status_path.exists():
        return np.nan

    def read_megabytes(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", status_path.read_text())[0]) / 1e3

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets VmHWM, the peak resident size.
    baseline = read_megabytes("VmRSS")
    implementation()
    return read_megabytes("VmHWM") - baseline


def benchmark_workload(name: str, workload: Workload, round_count: int) -> bool:
    """Print the measurements, and return whether the lab's results match every peer's."""
    lab_result = workload.run_lab()
    match_fraction = min(
        np.mean(workload.compute_differences(lab_result, run_peer()) <= workload.tolerance)
        for run_peer in workload.peers.values()
    )
    pilot_seconds = {label: measure_seconds(peer) for label, peer in workload.peers.items()}
    cutoff = MAX_PEER_SLOWDOWN * min(pilot_seconds.values())
    implementations = {"lab": workload.run_lab} | {
        label: peer for label, peer in workload.peers.items() if pilot_seconds[label] < cutoff
    }
    seconds = np.array(
        [list(map(measure_seconds, implementations.values())) for _ in range(round_count)]
    )
    lab_seconds, peer_seconds = seconds[:, 0], seconds[:, 1:]
    ratios = peer_seconds.min(axis=1) / lab_seconds

    print(f"{name}  {workload.description}")
    megabytes = {label: measure_peak_megabytes(call) for label, call in implementations.items()}
    for label, times_ms in zip(implementations, 1e3 * seconds.T, strict=True):
        time_range = f"({times_ms.min():,.1f} to {times_ms.max():,.1f})"
        median = np.median(times_ms)
        print(f"   {label:13}{median:8,.1f} ms  {time_range:24}{megabytes[label]:6,.0f} MB")
    print(
        f"   {'ratio':13}{np.median(ratios):8.2f} ×   ({ratios.min():.2f} to {ratios.max():.2f}); "
        f"results match in {match_fraction:.2%} of runs",
        flush=True,
    )
    return match_fraction >= MIN_MATCH_FRACTION


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--device", help="cpu or gpu, for the lab and its peers")
    options = parser.parse_args()
    jax.config.update("jax_default_device", find_device(options.device))
    factories = WORKLOADS | GPU_WORKLOADS
    if unknown_names := set(options.names) - set(factories):
        parser.error(f"unknown workload {unknown_names.pop()}; choose from {', '.join(factories)}")
    print(f"jax {jax.__version__} on {find_device(None).device_kind}, {CORE_COUNT} cores")
    matches = [
        benchmark_workload(name, factories[name](), options.rounds) for name in options.names
    ]
    return 0 if all(matches) else 1


if __name__ == "__main__":
    sys.exit(main())
