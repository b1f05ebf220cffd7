"""The result file format: groups of labelled arrays, JSON metadata, and a SHA-256 trailer.

HDF5 ignores the trailer. It is verified first, because HDF5 can hang on a corrupt file.
"""

import hashlib
import json
import math
import mmap
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lab.errors import InputError
from lab.storage.atomic import defer_interrupt, write_atomically

FORMAT_VERSION = 1
_FLOAT_TAG = "$float"
_TRAILER_PREFIX = b"optimizer-lab sha256 "
_TRAILER_SIZE = len(_TRAILER_PREFIX) + 64  # The digest has 64 hexadecimal digits.


class Variable(NamedTuple):
    """An array and the names of its dimensions."""

    dims: tuple[str, ...]
    values: NDArray[Any]


type Group = dict[str, Variable]


class Contents(NamedTuple):
    """The contents of a result file. `metadata` must be JSON-serializable."""

    metadata: dict[str, Any]
    groups: dict[str, Group]


def write_netcdf(path: str | os.PathLike[str], contents: Contents) -> Path:
    def write_tree(file: Path) -> None:
        import xarray as xr

        metadata = convert_to_json_types(contents.metadata, lambda value: {_FLOAT_TAG: str(value)})
        attributes = {"format_version": FORMAT_VERSION, "metadata": json.dumps(metadata)}
        groups = {
            name: xr.Dataset({key: tuple(variable) for key, variable in group.items()})
            for name, group in contents.groups.items()
        }
        tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attributes), **groups})
        tree.to_netcdf(file, engine="h5netcdf")
        with file.open("r+b") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
            stream.write(_TRAILER_PREFIX + digest.encode())

    return write_atomically(path, write_tree)


def convert_to_json_types(value: object, replace_nonfinite: Callable[[float], object]) -> object:
    """Convert NumPy values to built-in types, and replace NaN and infinity, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: convert_to_json_types(item, replace_nonfinite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json_types(item, replace_nonfinite) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return replace_nonfinite(value)
    return value


def _untag_nonfinite(mapping: dict[str, Any]) -> object:
    return float(mapping[_FLOAT_TAG]) if mapping.keys() == {_FLOAT_TAG} else mapping


@defer_interrupt()
def read_netcdf(path: str | os.PathLike[str]) -> Contents:
    import xarray as xr

    file = Path(path).expanduser()
    try:
        _verify_checksum(file)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    with xr.open_datatree(file, engine="h5netcdf", decode_cf=False) as tree:
        if (version := tree.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, but the newest supported version is "
                f"{FORMAT_VERSION}. Upgrade optimizer-lab."
            )
        groups = {
            name: {
                str(key): Variable(tuple(map(str, variable.dims)), variable.to_numpy())
                for key, variable in child.variables.items()
            }
            for name, child in tree.children.items()
        }
        return Contents(json.loads(tree.attrs["metadata"], object_hook=_untag_nonfinite), groups)


def _verify_checksum(path: Path) -> None:
    data_size = path.stat().st_size - _TRAILER_SIZE
    with path.open("rb") as file:
        file.seek(max(data_size, 0))
        trailer = file.read()
        if data_size <= 0 or not trailer.startswith(_TRAILER_PREFIX):
            raise InputError(f"{path} is not a result file, or its checksum trailer is damaged.")
        with mmap.mmap(file.fileno(), data_size, access=mmap.ACCESS_READ) as data:
            if trailer != _TRAILER_PREFIX + hashlib.sha256(data).hexdigest().encode():
                raise InputError(f"{path} is damaged: its contents do not match its checksum.")
