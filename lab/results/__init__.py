"""The result types of the studies, and `load`, which reads any of them from a file."""

import os
from typing import Any

from lab import storage
from lab.results.comparison import Comparison
from lab.results.context import Context, OptimizerInfo
from lab.results.crosscheck import CrossCheck, PairCheck
from lab.results.explanation import Explanation
from lab.results.race import Race
from lab.results.result import Result
from lab.results.run import Run
from lab.results.sweep import Sweep
from lab.results.trajectory import Trajectory

_RESULT_TYPES: dict[str, type[Result]] = {
    cls.kind: cls for cls in (Run, Race, Sweep, CrossCheck, Comparison, Explanation)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a result that `save` wrote. Loading executes no code from the file.

    Args:
        path: the path of the result file.

    Returns:
        A result of the type that was saved.

    Raises:
        InputError: if the file is unreadable, is not a result file, fails its checksum, or has a
            newer format version.

    Example:
        >>> path = lab.minimize(lambda x: x**2, lab.GD(0.5), 1.0).save("run.nc")
        >>> lab.load(path).status
        'minimum'
    """
    contents = storage.read_netcdf(path)
    return _RESULT_TYPES[contents.metadata["kind"]].deserialize(contents)
