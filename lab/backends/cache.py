"""Compiles functions in the background, and caches the executables."""

import functools
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import jax
from jax.extend import backend, core

from lab.backends.plan import CORE_COUNT, FACTORIZATIONS
from lab.problem import PyTree, bind_jax_context, get_shape, iterate_equations
from lab.problem.layout import TreeDef

MAX_CACHED_EXECUTABLES = 256
# Each kernel of a CPU executable takes a few memory maps. Linux allows a process 65,530 by default,
# and XLA aborts when they run out.
_MAX_MEMORY_MAPS = 40_000
_COMPILER_POOL = ThreadPoolExecutor(CORE_COUNT, "lab-compiler")
# A batched LAPACK call blocks one thread of XLA's pool until the others have done its parts. If
# every thread is blocked in such a call, none returns.
_BATCHED_LAPACK_LIMIT = threading.Semaphore(max(1, CORE_COUNT - 1))


@dataclass(frozen=True)
class Signature:
    """A pytree without its values: all that an executable's inputs must match."""

    structure: TreeDef
    avals: tuple[jax.core.ShapedArray, ...]

    @classmethod
    def from_tree(cls, tree: PyTree) -> Self:
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure, tuple(map(jax.typeof, leaves)))

    def to_abstract_tree(self) -> PyTree:
        return self.structure.unflatten(
            jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)
            for aval in self.avals
        )


@dataclass(frozen=True)
class Executable:
    """A function that is compiled or still compiling. A call waits for the compiler."""

    compiled: Future[jax.stages.Compiled]
    abstract_inputs: PyTree
    has_batched_lapack: bool

    @property
    def has_failed(self) -> bool:
        return self.compiled.done() and self.compiled.exception() is not None

    def __call__(self, *inputs: PyTree) -> PyTree:
        function = self.compiled.result()
        if not self.has_batched_lapack:
            return function(*inputs)
        with _BATCHED_LAPACK_LIMIT:
            return jax.block_until_ready(function(*inputs))


type FunctionAndInputs = tuple[Callable[..., PyTree], tuple[PyTree, ...]]


@dataclass
class _CacheEntry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    executable: Executable | None = None


@functools.lru_cache(maxsize=MAX_CACHED_EXECUTABLES)
def _get_cache_entry(*key: Hashable) -> _CacheEntry:
    return _CacheEntry()


backend.register_backend_cache(_get_cache_entry, "lab executables")  # For `jax.clear_caches`.


def compile_cached(
    key: Hashable,
    build: Callable[[], FunctionAndInputs],
    device: jax.Device,
    donate_argnums: tuple[int, ...] = (),
) -> Executable:
    """Return the executable for `key`, which must identify the code and the input types.

    On a cache miss, `build()` returns the function and its abstract inputs. The function is traced
    on the calling thread, and compiled on another.
    """
    settings = (
        jax.enable_x64.value,
        jax.default_matmul_precision.value,
        jax.threefry_partitionable.value,
        jax.config.read("jax_disable_most_optimizations"),
    )
    entry = _get_cache_entry(key, device, settings)
    with entry.lock:
        if entry.executable is None or entry.executable.has_failed:
            _release_memory_maps()
            function, inputs = build()
            sharding = jax.sharding.make_single_device_sharding(device)
            traced = jax.jit(
                function,
                in_shardings=sharding,
                out_shardings=sharding,
                donate_argnums=donate_argnums,
            ).trace(*inputs)
            compiled = _COMPILER_POOL.submit(bind_jax_context(traced.lower().compile))
            uses_lapack = device.platform == "cpu" and _has_batched_factorization(traced.jaxpr)
            entry.executable = Executable(compiled, inputs, uses_lapack)
        return entry.executable


def _has_batched_factorization(jaxpr: core.Jaxpr) -> bool:
    return any(
        equation.primitive.name in FACTORIZATIONS and len(get_shape(equation.invars[0])) > 2
        for equation in iterate_equations(jaxpr)
    )


def _release_memory_maps() -> None:
    if sys.platform != "linux":
        return
    if Path("/proc/self/maps").read_bytes().count(b"\n") > _MAX_MEMORY_MAPS:
        jax.clear_caches()  # Executables that are in use stay valid.
