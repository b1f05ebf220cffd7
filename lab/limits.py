"""Size limits that are checked before anything of that size is allocated."""

import itertools
import os
from collections.abc import Iterable, Iterator

from lab.errors import InputError

MAX_LAZY_LENGTH = 10**7  # Of a range or an iterator, whose items are not in memory yet.


def get_memory_limit() -> float:
    """Return the bytes that one array or result may take: a third of the physical memory.

    The rest is for the copies that factorizing, joining or saving it makes.
    """
    if os.name != "posix":
        return 8e9
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 3


def require_memory(byte_count: float, subject: str, remedy: str) -> None:
    if byte_count > (limit := get_memory_limit()):
        raise InputError(
            f"{subject} would need {byte_count / 1e9:,.0f} GB, and the limit on this machine is "
            f"{limit / 1e9:,.0f} GB. {remedy}"
        )


def expand_lazy[T](name: str, values: T) -> T | Iterable[object]:
    """Return the items of a range or an iterator as a list, and anything else unchanged."""
    if not isinstance(values, range | Iterator):
        return values
    is_too_long = isinstance(values, range) and bool(values[MAX_LAZY_LENGTH:])
    items = [] if is_too_long else list(itertools.islice(values, MAX_LAZY_LENGTH + 1))
    if is_too_long or len(items) > MAX_LAZY_LENGTH:
        raise InputError(f"{name} has more than {MAX_LAZY_LENGTH:,} values.")
    return items
