"""Compiles the core for a device, and executes it on chunks of runs."""

from lab.backends.cache import MAX_CACHED_EXECUTABLES, Signature, compile_cached
from lab.backends.plan import CORE_COUNT, BatchSpec, ChunkPlan
from lab.backends.xla import BatchInputs, XlaBackend
