"""Modules that load on first attribute access, so that `import lab` does not load them.

An annotation that uses one of them must be a string, because Python 3.12 evaluates annotations.
"""

import importlib
from typing import TYPE_CHECKING


class _LazyModule:
    def __init__(self, module_name: str) -> None:
        self._module_name = module_name

    def __getattr__(self, name: str) -> object:
        return getattr(importlib.import_module(self._module_name), name)


if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib import pyplot
    from scipy import stats

    from lab import plots
else:
    pd, xr, pyplot = _LazyModule("pandas"), _LazyModule("xarray"), _LazyModule("matplotlib.pyplot")
    stats, plots = _LazyModule("scipy.stats"), _LazyModule("lab.plots")

__all__ = ["pd", "plots", "pyplot", "stats", "xr"]
