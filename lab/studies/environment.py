"""The environment that a study runs in: the host, the devices and the library versions."""

import functools
import importlib.metadata
import platform
from collections.abc import Callable, Sequence

import jax
import numpy as np
from jax.typing import DTypeLike

from lab.errors import InputError
from lab.problem import is_transforming, use_standard_semantics

type DeviceLike = str | jax.Device | Sequence[jax.Device] | None


def find_devices(device: DeviceLike) -> Sequence[jax.Device]:
    """Return the devices for the `device` option. A platform name selects all local devices."""
    if device is None:
        device = jax.default_device.value
    candidates = device if isinstance(device, list | tuple) else [device]
    if candidates and all(isinstance(each, jax.Device) for each in candidates):
        return candidates
    name = None if device is None else str(device).lower()
    try:
        return list(jax.local_devices(backend=name))
    except RuntimeError:
        available = ", ".join(sorted({"cpu", jax.default_backend()}))
        hint = ' For an NVIDIA card, install the extra: pip install ".[cuda]".'
        message = f"JAX finds no device {device!r} here, only: {available}."
        raise InputError(message + hint * (name in ("gpu", "cuda"))) from None


def find_device(device: DeviceLike) -> jax.Device:
    return find_devices(device)[0]


def describe_environment(dtype: DTypeLike, device: jax.Device) -> dict[str, object]:
    """Return the dtype, device and library versions that a result records."""
    model = "" if device.device_kind == device.platform else f" ({device.device_kind})"
    return {
        "dtype": np.dtype(dtype).name,
        "device": device.platform + model,
        "versions": _get_versions(),
    }


@functools.cache
def _get_versions() -> dict[str, str]:
    versions = {}
    for name in ("optimizer-lab", "jax", "jaxlib", "optax", "numpy"):
        try:
            versions[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            versions[name] = "not installed"  # Imported from a source tree.
    return versions | {"python": platform.python_version()}


def run_on_host[**P, R](study: Callable[P, R]) -> Callable[P, R]:
    """Run `study` under JAX's standard semantics, and refuse a call inside a transformation."""

    @functools.wraps(study)
    def run_study(*args: P.args, **kwargs: P.kwargs) -> R:
        if is_transforming():
            raise InputError(
                f"lab.{study.__name__} cannot run inside jax.jit, jax.vmap or jax.grad. "
                "Call it outside, or use lab.minimize or lab.find_root, which can."
            )
        with use_standard_semantics():
            return study(*args, **kwargs)

    return run_study
