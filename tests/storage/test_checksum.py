"""`lab.load` rejects a file that fails its checksum."""

import pytest
import xarray as xr
from result_examples import get_result

import lab


@pytest.mark.parametrize("end", [0, 5, 1000, -1000])
def test_truncated_file_is_rejected(end, tmp_path):
    path = get_result("run").save(tmp_path / "run.nc")
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(lab.InputError, match="damaged"):
        lab.load(path)


def test_flipped_bit_is_rejected(tmp_path):
    path = get_result("run").save(tmp_path / "run.nc")
    original = path.read_bytes()
    for index in [*range(0, len(original), 97), len(original) - 1]:
        corrupted = bytearray(original)
        corrupted[index] ^= 1
        path.write_bytes(corrupted)
        with pytest.raises(lab.InputError, match="damaged"):
            lab.load(path)


def test_netcdf_file_without_a_checksum_is_rejected(tmp_path):
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with pytest.raises(lab.InputError, match="not a result"):
        lab.load(tmp_path / "other.nc")
