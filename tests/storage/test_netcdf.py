"""The metadata and the format version of a result file."""

import json

import jax
import numpy as np
import optax
import pytest
import xarray as xr
from result_examples import get_result

import lab
import objectives


def test_file_records_the_setup(tmp_path):
    path = get_result("race").save(tmp_path / "race.nc")
    with xr.open_dataset(path, engine="h5netcdf") as root:
        assert root.attrs["format_version"] == 1
    race = lab.load(path)
    assert (race.setup["seed"], race.setup["dtype"]) == (7, "float64")
    assert race.setup["device"].startswith(jax.default_backend())
    assert race.setup["versions"]["optax"] == optax.__version__
    assert race["a/b"].hyperparameters["b2"] == 0.99


def test_metadata_is_valid_json_and_preserves_nonfinite_numbers(tmp_path):
    def clipped_sgd(learning_rate, upper=np.inf, lower=-np.inf, unused=np.nan):
        return optax.chain(optax.clip(upper), optax.sgd(learning_rate))

    optimizers = {"built": optax.clip(np.inf), "factory": lab.Optax(clipped_sgd, learning_rate=0.1)}
    path = lab.race(objectives.bowl(), optimizers, steps=2).save(tmp_path / "race.nc")
    with xr.open_dataset(path, engine="h5netcdf") as root:
        json.loads(root.attrs["metadata"], parse_constant=pytest.fail)
    expected = {"learning_rate": 0.1, "upper": np.inf, "lower": -np.inf, "unused": np.nan}
    np.testing.assert_equal(lab.load(path)["factory"].hyperparameters, expected)


def test_newer_format_version_is_rejected(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("lab.storage.netcdf.FORMAT_VERSION", 2)
        path = get_result("run").save(tmp_path / "run.nc")
    with pytest.raises(lab.InputError, match="Upgrade"):
        lab.load(path)


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(lab.InputError, match="No such file"):
        lab.load(tmp_path / "missing.nc")
