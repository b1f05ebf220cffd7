"""Formats the result of `lab fit` as text, JSON and HTML sections."""

import textwrap
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lab.cli.fit.methods import MethodRun
from lab.problem import HostArray
from lab.report import Section, Table
from lab.results.lazy_imports import plots
from objectives.learning.design_matrix import STANDARDIZED_SUFFIX, DesignMatrix
from objectives.learning.inputs import format_class_names
from objectives.learning.linear_algebra import compute_column_norms
from objectives.learning.model import RegressionModel

_MAX_CORRECT_DIGITS = 15
_SHARED_SETTINGS = ("seed", "dtype", "device", "versions")


@dataclass
class TableFitReport:
    """Compares `method_runs` with `solution`, the exact coefficients in the original units.

    `line_numbers` has the line of each data row in the file at `path`.
    """

    path: str
    line_numbers: HostArray
    model: RegressionModel
    ridge: float
    solution: HostArray
    method_runs: list[MethodRun]

    def __post_init__(self) -> None:
        model = self.model
        model_name = model.name.removeprefix("a ").capitalize()
        self.title = f"{model_name} of {model.target_name} in {Path(self.path).name}"
        self._minimizer = model.design.standardize_coefficients(self.solution)
        self._min_cost = float(model(self._minimizer))
        self._score = model.scores(self._minimizer)["training"]
        self._condition_numbers = _compute_condition_numbers(model.design)
        self._class_names = [] if model.classes is None else format_class_names(model.classes)

    def _label_coefficients(self, theta: HostArray) -> dict[str, float]:
        names = (name.replace(STANDARDIZED_SUFFIX, "") for name in self.model.parameter_names)
        return dict(zip(names, theta.ravel().tolist(), strict=True))

    def _get_coefficients(self, entry: MethodRun) -> dict[str, float]:
        return self._label_coefficients(self.model.design.unstandardize_coefficients(entry.run.x))

    @np.errstate(all="ignore")
    def _count_correct_digits(self, x: HostArray) -> int:
        """Use the largest relative error. A zero coefficient's is relative to the largest one."""
        magnitudes = np.abs(self._minimizer)
        errors = np.abs(self.model.design.unstandardize_coefficients(x) / self.solution - 1)
        normwise_errors = np.abs(x - self._minimizer) / (magnitudes.max() or 1)
        errors = np.where(magnitudes <= 1e-10 * magnitudes.max(), normwise_errors, errors)
        return int(np.clip(-np.log10(errors.max()), 0, _MAX_CORRECT_DIGITS))

    def _summarize_run(self, entry: MethodRun) -> dict[str, object]:
        return {
            "method": entry.method,
            "status": str(entry.run.status),
            "steps": entry.run.steps,
            "passes": round(entry.passes[-1]),
            "cost": entry.run.value,
            "correct digits": self._count_correct_digits(entry.run.x),
        }

    def _build_solution_section(self) -> Section:
        lines, classes = self.line_numbers, self._class_names
        solver = "trust-region iteration to convergence" if classes else "QR factorization"
        ridge_clause = f", with a ridge penalty of {self.ridge:g}" if self.ridge else ""
        summary = (
            f"Read {len(lines):,} rows of data, from line {lines[0]:,} to line {lines[-1]:,}. The "
            f"exact coefficients come from {solver}{ridge_clause}. Their cost is "
            f"{self._min_cost:.10g}"
        )
        if classes:
            subject = repr(classes[1]) if len(classes) == 2 else "each class"
            summary += f", and their accuracy is {self._score:.1%}. They give the log odds of "
            summary += f"{subject} against {classes[0]!r}"
        elif np.isfinite(self._score):
            summary += f", and R² is {self._score:.6g}"
        estimates = {entry.method: self._get_coefficients(entry) for entry in self.method_runs}
        rows = [
            {"coefficient": name, "exact": _TenDigitFloat(value)}
            | {method: coefficients[name] for method, coefficients in estimates.items()}
            for name, value in self._label_coefficients(self.solution).items()
        ]
        return Section("Solution", f"{summary}.", Table(rows))

    def _build_methods_section(self) -> Section:
        summary = (
            "The condition number of XᵀX is {as_given:.3g} for the original columns, and "
            "{standardised:.3g} after standardisation. Gradient descent needs more steps as it "
            "grows. The methods ran on standardised columns, and all coefficients are in the "
            "file's units. Correct digits are those of the coefficient with the largest relative "
            "error, so a small coefficient can lower them even at a minimum."
        ).format_map(self._condition_numbers)
        return Section("Methods", summary, Table(list(map(self._summarize_run, self.method_runs))))

    def __str__(self) -> str:
        parts = [self.title]
        for section in (self._build_solution_section(), self._build_methods_section()):
            parts += [str(section.table), textwrap.fill(section.summary, 100)]
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, object]:
        """Return the output of `--json`."""
        methods = [
            {key.replace(" ", "_"): value for key, value in self._summarize_run(entry).items()}
            | {"coefficients": self._get_coefficients(entry)}
            | {"optimizer": entry.run.hyperparameters}
            for entry in self.method_runs
        ]
        return {
            "kind": "fit",
            "model": self.model.name.split()[1],
            "target": self.model.target_name,
            "classes": self._class_names,
            "rows": len(self.line_numbers),
            "coefficients": self._label_coefficients(self.solution),
            "cost": self._min_cost,
            "accuracy" if self._class_names else "r_squared": self._score,
            "condition_number": self._condition_numbers,
            "methods": methods,
        }

    def build_sections(self) -> list[Section]:
        """Return the sections of the HTML report, with their plots."""
        runs = {entry.method: entry.run for entry in self.method_runs}
        initial_gap = (runs["batch"].trajectory.value[0] - self._min_cost) or 1
        curves = {
            method: np.c_[passes, (run.trajectory.full_value - self._min_cost) / initial_gap]
            for method, run, passes in self.method_runs
        }
        color_keys = ["GD", "Adam", "Nesterov", "Newton", "LBFGS"]  # Five distinct colors.
        panel = partial(plots.fits.draw_suboptimality, curves, color_keys)
        notes = {method: run.message for method, run in runs.items()}
        described = {method: dict(run.describe_settings()) for method, run in runs.items()}
        settings = [(method, described[method][run.label]) for method, run in runs.items()]
        shared = described["batch"]
        settings += [(key, text) for key, text in shared.items() if key in _SHARED_SETTINGS]
        fit_chart = self.model.build_chart(self._minimizer)
        chart = plots.Chart("Convergence of the five methods", [[panel]])
        return [
            self._build_solution_section()._replace(charts=[fit_chart]),
            self._build_methods_section()._replace(notes=notes, charts=[chart], method=settings),
        ]


@np.errstate(all="ignore")
def _compute_condition_numbers(design: DesignMatrix) -> dict[str, float]:
    """Return the condition number of XᵀX, before and after standardization."""
    r_factor = design.compute_r_factor()
    standardized = design.standardize_r_factor(r_factor)
    return {
        "as_given": np.linalg.cond(r_factor) ** 2,
        "standardised": np.linalg.cond(standardized / compute_column_norms(standardized)) ** 2,
    }


class _TenDigitFloat(float):
    """A float that a `Table` formats with ten significant digits instead of six."""

    def __format__(self, _: str) -> str:
        return super().__format__(".10g")
