"""A progress bar for long work, on a terminal or in a notebook."""

import contextlib
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator

DELAY_SECONDS = 1.0  # Shorter work shows no bar, and does not import tqdm.
_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"


@contextlib.contextmanager
def show_progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that any thread calls with each amount of completed work."""
    is_interactive = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    if not is_interactive or threading.current_thread() is not threading.main_thread():
        yield lambda amount: None
        return
    lock, start_time, completed, bar = threading.Lock(), time.monotonic(), 0.0, None

    def add_progress(amount: float) -> None:
        nonlocal bar, completed
        with lock:
            completed = min(total, completed + amount)
            if bar is not None:
                bar.update(completed - bar.n)
            elif time.monotonic() - start_time >= DELAY_SECONDS and completed < total:
                with warnings.catch_warnings(action="ignore"):  # About missing notebook widgets.
                    from tqdm.auto import tqdm
                bar = tqdm(
                    desc=title, total=total, initial=completed, leave=False, bar_format=_FORMAT
                )

    try:
        yield add_progress
    finally:
        if bar is not None:
            bar.close()
