"""`lab demo`: five races, two sweeps and a cross-check, in one report."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

import numpy as np

import objectives
from lab import studies
from lab.cli.commands import FIRST_ORDER_OPTIMIZERS
from lab.cli.output import print_json, print_written_paths, serialize_result
from lab.optimizers import GD, Momentum, Newton, Optimizer, as_optimizer
from lab.problem import Objective
from lab.report import write_page
from lab.studies.crosscheck import crosscheck_all


def run_demo(options: Namespace) -> int:
    """Race the optimizers on five objectives, check them against optax, and write a report."""
    results = []
    for result in _run_studies(options.device):
        results.append(result)
        if not options.json:
            print(result, end="\n\n\n", flush=True)
    sections = [result.build_sections()[0] for result in results]
    report_path = options.out / "report.html"
    write_page(report_path, "optimizer-lab demo", sections, with_index=True)
    if options.json:
        print_json([serialize_result(result) for result in results])
    print_written_paths(report_path, as_json=options.json)
    checks = [result for result in results if isinstance(result, studies.CrossCheck)]
    return 0 if all(check.agrees for check in checks) else 1


def _run_studies(device: str | None) -> Iterator[studies.Result]:
    def run_race(objective: Objective, rates: Sequence[float], steps: int = 1000) -> studies.Race:
        return studies.race(objective, [*_make_rules(rates), Newton()], steps=steps, device=device)

    quadratic = objectives.quadratic(condition=25, rotation=30)
    quadratic_rates = (0.06, 0.01, 0.01, 1.0, 1.0, 0.01, 0.1)
    yield run_race(quadratic, quadratic_rates)
    yield run_race(objectives.saddle(), (0.1, 0.02, 0.02, 0.3, 1.0, 0.02, 0.05))
    yield run_race(objectives.x_sin_x2(), (0.02, 0.003, 0.003, 0.3, 1.0, 0.01, 0.05))
    yield run_race(objectives.rosenbrock(), (1e-3, 5e-4, 5e-4, 1.0, 1.0, 2e-3, 0.05), steps=10_000)
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 100)
    regression = objectives.linear_regression(x, 2 * x - 3 + rng.normal(0, 0.5, 100))
    yield run_race(regression, (0.1, 0.02, 0.02, 1.0, 5.0, 0.02, 0.2))

    rate_axis = {"learning_rate": np.geomspace(1e-3, 0.2, 60)}
    momentum_axis = {"momentum": np.arange(50) / 50}
    for optimizer, axes in ((GD(), rate_axis), (Momentum(), rate_axis | momentum_axis)):
        yield studies.sweep(quadratic, optimizer, axes, steps=5000, grad_tol=1e-6, device=device)
    yield crosscheck_all(_make_rules(quadratic_rates), device=device)


def _make_rules(learning_rates: Sequence[float]) -> list[Optimizer]:
    pairs = zip(FIRST_ORDER_OPTIMIZERS, learning_rates, strict=True)
    return [as_optimizer(name, learning_rate=rate) for name, rate in pairs]
