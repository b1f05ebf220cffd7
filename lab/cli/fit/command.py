"""Reads the table, selects the model, and computes the reference solution."""

import re
from argparse import Namespace

import jax
import numpy as np

import objectives
from lab.cli.fit.methods import run_methods
from lab.cli.fit.report import TableFitReport
from lab.cli.output import print_json, print_written_paths
from lab.core import Status
from lab.errors import InputError, make_unknown_name_error
from lab.optimizers import TrustRegion
from lab.problem import HostArray
from lab.report import write_page
from lab.results.lazy_imports import pd
from lab.studies import minimize
from lab.studies.environment import find_device
from objectives.learning.inputs import find_classes
from objectives.learning.linear import LinearRegression
from objectives.learning.logistic import LogisticRegression, SoftmaxRegression
from objectives.learning.model import RegressionModel

MAX_COEFFICIENT_COUNT = 1000


def run_fit(options: Namespace) -> int:
    """Fit a regression to a table, and compare five methods with the exact solution."""
    device, model_name = find_device(options.device), options.model and options.model.lower()
    if model_name not in (None, "linear", "logistic"):
        raise make_unknown_name_error("model", options.model, ["linear", "logistic"])
    X, y = objectives.read_table(
        options.file,
        options.target,
        ignore=options.ignore,
        encoding=options.encoding,
        decimal=options.decimal,
        header=options.header,
        skip_rows=options.skip_row,
        keep_rows=options.keep_row,
        class_labels=options.class_label,
    )
    model = _select_model_class(model_name, y)(
        X, y, not options.no_intercept, degree=options.degree, ridge=options.ridge, standardize=True
    )
    if model.start.size > MAX_COEFFICIENT_COUNT:
        raise InputError(
            f"The model has {model.start.size:,} coefficients, and `lab fit` supports at most "
            f"{MAX_COEFFICIENT_COUNT:,}. Fit it from Python, with objectives.read_table."
        )
    solution = _solve_exactly(model, device)
    runs = run_methods(model, options.ridge, options.seed, device)
    report = TableFitReport(options.file, X.index.to_numpy(), model, options.ridge, solution, runs)
    paths = []
    if options.out:
        paths.append(write_page(options.out / "report.html", report.title, report.build_sections()))
    if options.json:
        print_json(report.to_dict())
    else:
        print(report)
    print_written_paths(*paths, as_json=options.json)
    return 0


def _select_model_class(
    model_name: str | None, y: "pd.Series"
) -> type[LinearRegression | SoftmaxRegression]:
    is_text, example = y.dtype.kind != "f", f"{y.iloc[0]!r:.40} in row {y.index[0]}"
    if is_text and model_name == "linear":
        raise InputError(
            f"Column {y.name!r} has text, such as {example}, and a linear model needs numbers. "
            "Use --model logistic, or another --target."
        )
    if model_name == "linear" or not (model_name or is_text or y.isin([0, 1]).all()):
        return LinearRegression
    class_count = len(find_classes(f"column {y.name!r}", y))
    if is_text and class_count > max(2, len(y) / 2):
        raise InputError(
            f"Column {y.name!r} has {class_count:,} distinct strings, such as {example}, which is "
            "too many for classes. Convert them to numbers, or choose another --target."
        )
    return LogisticRegression if class_count == 2 else SoftmaxRegression


def _solve_exactly(model: RegressionModel, device: jax.Device) -> HostArray:
    """Return the optimal coefficients in the original units. Raise if they are not unique."""
    if message := model.diagnose(model.start):
        raise InputError(_add_option_hints(message))
    if isinstance(model, LinearRegression):
        return np.asarray(model.exact_coefficients)
    run = minimize(model, TrustRegion(), steps=100, record=False, device=device)
    if run.status is not Status.MINIMUM:
        message = "The columns are too nearly collinear to verify a minimum. Use a ridge penalty."
        raise InputError(_add_option_hints(run.caveat or message))
    return model.design.unstandardize_coefficients(run.x)


def _add_option_hints(message: str) -> str:
    message = re.sub(r"Remove (the|one) column", r"\g<0> with --ignore", message)
    return message.replace("a ridge penalty", "a ridge penalty, such as --ridge 0.01")
