"""Runs batches on the host: chunks, threads, devices, processes, checkpoints and progress."""

from lab.backends import BatchInputs, BatchSpec
from lab.execution.chunks import collect_trajectories, run_in_chunks
from lab.execution.executor import BatchExecutor
from lab.execution.history import Log, Logs, Record
from lab.execution.outcome import Outcome
from lab.execution.progress import show_progress
from lab.execution.static_settings import StaticSettingsExecutor
from lab.execution.threads import map_in_threads
