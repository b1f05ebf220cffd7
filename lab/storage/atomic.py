"""Atomic file replacement: a crash, a full disk or Ctrl-C never leaves a partial file."""

import contextlib
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from lab.errors import InputError


def write_atomically(path: str | os.PathLike[str], write: Callable[[Path], object]) -> Path:
    """Call `write` on a temporary file, and then rename that file to `path`.

    The new file has the owner and the permissions of the one that it replaces.
    """
    target = Path(path).expanduser().resolve()
    temporary = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with defer_interrupt():
                is_replacement = target.exists()
                temporary.touch(0o600 if is_replacement else 0o666)
                write(temporary)
                with temporary.open("r+b") as file:
                    os.fsync(file.fileno())
                if is_replacement:
                    _copy_permissions(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    return Path(path)


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode and the access control list, and the group and owner where that is allowed."""
    if os.name == "posix":
        status = source.stat()
        with contextlib.suppress(OSError):
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
    shutil.copystat(source, destination)
    os.utime(destination)  # `copystat` also copied the old timestamps.


@contextlib.contextmanager
def defer_interrupt() -> Iterator[None]:
    """Deliver a SIGINT that arrives inside the block at its end. A second one is not deferred.

    Python discards a `KeyboardInterrupt` that is raised in a finalizer, a weak reference's callback
    or a garbage collection callback, and h5py and JAX run many of those.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # Python runs signal handlers only in the main thread.
        return
    is_pending = False

    def record_signal(signal_number: int, frame: object) -> None:
        nonlocal is_pending
        is_pending = True
        signal.signal(signal.SIGINT, handler)

    signal.signal(signal.SIGINT, record_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if is_pending:
            handler(signal.SIGINT, None)
