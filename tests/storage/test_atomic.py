"""A write replaces its target completely or not at all, and preserves its permissions."""

import signal
import stat

import pytest
import xarray as xr
from result_examples import get_result

import lab
from lab.storage import write_atomically


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_failed_save_preserves_the_old_file(tmp_path, monkeypatch):
    path = get_result("run").save(tmp_path / "run.nc")
    expected = path.read_bytes()

    def fail_with_full_disk(self, file, **_):
        file.write_bytes(b"partial")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(xr.DataTree, "to_netcdf", fail_with_full_disk)
    with pytest.raises(lab.InputError, match="No space left"):
        get_result("race").save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], expected)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664], ids=oct)
@pytest.mark.parametrize("method", ["save", "export"])
def test_replacing_a_file_preserves_its_mode(method, mode, tmp_path):
    path = tmp_path / "run.csv"
    path.write_text("old")
    path.chmod(mode)
    getattr(get_result("run"), method)(path)
    assert get_mode(path) == mode and path.read_bytes() != b"old"


def test_replacement_is_private_until_it_is_complete(tmp_path):
    path, modes = tmp_path / "run.nc", []
    path.touch(0o600)
    write_atomically(path, lambda file: modes.append(get_mode(file)))
    assert modes == [0o600]


def test_new_file_has_the_default_mode(tmp_path):
    (tmp_path / "other").touch()
    path = get_result("run").save(tmp_path / "run.nc")
    assert path.stat().st_mode == (tmp_path / "other").stat().st_mode


class InterruptedFinalizer:
    """Raises SIGINT in `__del__`, where Python discards exceptions. h5py has such finalizers."""

    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(("owner", "name"), [(xr.DataTree, "to_netcdf"), (lab.Race, "serialize")])
def test_interrupted_save_raises_and_preserves_the_old_file(owner, name, tmp_path, monkeypatch):
    path, race = get_result("run").save(tmp_path / "run.nc"), get_result("race")
    expected, original = path.read_bytes(), getattr(owner, name)

    def interrupt_and_call(*args, **kwargs):
        InterruptedFinalizer()
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, interrupt_and_call)
    with pytest.raises(KeyboardInterrupt):
        race.save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], expected)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
