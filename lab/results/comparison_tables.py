"""Formats the score rows and the ranks of a comparison as tables."""

from typing import Any

import numpy as np

from lab.report import Table

type Row = dict[str, Any]


def build_score_table(score_rows: list[Row], value_label: str, include_tuned: bool) -> Table:
    def format_row(row: Row) -> Row:
        cells = {
            "problem": row["problem"],
            "optimizer": row["optimizer"] + (" †" if row["on_edge"] else ""),
            "final value" if value_label == "f" else value_label: _format_interval(row, "value"),
            "if untuned": _format_score(row["default_value"], "value"),
            "evaluations to target": _format_interval(row, "evaluations"),
            "untuned": _format_score(row["default_evaluations"], "evaluations"),
        }
        return cells | _format_tuned(row) if include_tuned else cells

    return Table(list(map(format_row, score_rows)))


def build_ranking_table(ranks: list[Row]) -> Table:
    headings = {"win_rate": "win rate", "reached": "reached target", "default_reached": "untuned"}
    rows = []
    for row in ranks:
        percentages = {heading: f"{row[key]:.0%}" for key, heading in headings.items()}
        rows.append({"rank": row["rank"], "optimizer": row["optimizer"]} | percentages)
    return Table(rows)


def build_tuning_and_time_tables(score_rows: list[Row]) -> tuple[Table, Table]:
    tuning_rows, time_rows = [], []
    for row in score_rows:
        keys = {"problem": row["problem"], "optimizer": row["optimizer"]}
        tuning_rows.append(keys | _format_tuned(row))
        times = {"seconds to target": _format_interval(row, "seconds")}
        time_rows.append(keys | times | {"seconds to compile": f"{row['compile_seconds']:.2g}"})
    return Table(tuning_rows), Table(time_rows)


def _format_tuned(row: Row) -> Row:
    return {"tuned": row["tuned"], "† at edge of range": row["on_edge"]}


def _format_interval(row: Row, name: str) -> str:
    median, low, high = (_format_score(row[name + end], name) for end in ("", "_low", "_high"))
    return median if low == high else f"{median} [{low}, {high}]"


def _format_score(score: float, name: str) -> str:
    if np.isinf(score):
        return "diverged" if name == "value" else "not reached"
    return format(score, {"value": ".4g", "evaluations": ",.0f", "seconds": ".2g"}[name])
