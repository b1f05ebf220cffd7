"""Result files that commit 70e45cd saved load whole, and plot."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from pytest import approx

import lab

DIRECTORY = Path(__file__).parent / "format_1"
TYPES = {
    "run": lab.Run,
    "race": lab.Race,
    "sweep": lab.Sweep,
    "crosscheck": lab.CrossCheck,
    "comparison": lab.Comparison,
    "explanation": lab.Explanation,
}
PLOT_KINDS = {
    "run": ["value", "gradient", "learning_rate", "held_out"],
    "race": ["path", "surface", "value", "gradient"],
    "sweep": ["steps", "value", "basins"],
    "crosscheck": ["probes", "steps", "paths"],
    "comparison": ["performance", "data", "curves", "sensitivity"],
    "explanation": ["path", "value", "sharpness", "step", "convergence"],
}


def load(kind):
    return lab.load(DIRECTORY / f"{kind}.nc")


def parse_tagged_float(mapping):
    return float(mapping["$float"]) if "$float" in mapping else mapping


def read_without_the_lab(path):
    with xr.open_datatree(path, engine="h5netcdf", decode_cf=False) as tree:
        metadata = json.loads(tree.attrs["metadata"], object_hook=parse_tagged_float)
        return metadata, {name: group.to_dataset().load() for name, group in tree.children.items()}


@pytest.mark.parametrize("kind", TYPES)
def test_loading_and_saving_again_loses_nothing(kind, tmp_path):
    result = load(kind)
    assert type(result) is TYPES[kind]
    expected_metadata, expected_groups = read_without_the_lab(DIRECTORY / f"{kind}.nc")
    metadata, groups = read_without_the_lab(result.save(tmp_path / "again.nc"))
    np.testing.assert_equal({key: metadata[key] for key in expected_metadata}, expected_metadata)
    for name, expected in expected_groups.items():
        xr.testing.assert_identical(groups[name][list(expected.variables)], expected)


@pytest.mark.parametrize("kind", TYPES)
def test_a_loaded_result_plots_and_prints(kind):
    result = load(kind)
    for plot_kind in PLOT_KINDS[kind]:
        assert any(axes.has_data() for axes in result.plot(plot_kind).axes), plot_kind
    result.plot().savefig(io.BytesIO(), dpi=30)
    assert len(result.table) and result.title in repr(result)


def test_the_results_are_those_that_the_release_printed():
    run, race, sweep, check, comparison, explanation = map(load, TYPES)
    assert (run.status, run.steps, run.evaluations) == ("budget", 8, 9)
    assert run.x["w"] == approx([0.575268, 0.993301], abs=1e-6)
    assert (run.value, run.held_out_value) == approx((0.308472, 0.0773211), abs=1e-6)
    assert (race.best().label, race["Newton"].status) == ("Newton", "minimum")
    assert race["clip"].hyperparameters["clip.max_delta"] == np.inf
    assert sweep.data["steps"].values.tolist() == [[40, 40], [1, 1], [39, 40]]
    assert sweep.data["status"].values[:, 0].tolist() == ["minimum", "minimum", "diverged"]
    assert (check.agrees, check.gap) == (False, approx(0.5))
    assert comparison.verdicts[["first", "won", "lost"]].values.tolist() == [["GD", 7, 0]]
    assert comparison.table["evaluations"].tolist() == [8, np.inf]
    assert explanation.rates["measured"] == approx(0.941822, abs=1e-6)
