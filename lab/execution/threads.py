"""A thread pool with cancellation. JAX releases the GIL while an executable runs."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

from lab.backends import CORE_COUNT
from lab.problem import bind_jax_context

_worker = threading.local()


def map_in_threads[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], core_count: int = CORE_COUNT
) -> list[Result]:
    """Return `task` of each item, in order. An error or Ctrl-C cancels the remaining tasks."""
    if len(items) <= 1 or hasattr(_worker, "cancelled"):  # A nested call stays on its thread.
        return [task(item) for item in items]
    cancelled = threading.Event()
    # One extra thread keeps the cores busy while another waits for the GIL.
    pool = ThreadPoolExecutor(
        core_count + 1, initializer=setattr, initargs=(_worker, "cancelled", cancelled)
    )
    try:
        return list(pool.map(bind_jax_context(task), items))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def raise_if_cancelled() -> None:
    """Long tasks call this between their units of work."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError
