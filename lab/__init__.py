"""Race hand-written optimizers on JAX, check them against optax, and plot their paths.

Importing the lab turns on JAX's 64-bit mode, unless JAX_ENABLE_X64 is set. A switch scoped to
the lab's own calls would leave the caller's data already rounded to float32.
"""

import inspect
import os
import typing

import jax

from lab.core import Status as Status
from lab.errors import InputError as InputError
from lab.execution import Record as Record
from lab.optimizers.public import *  # noqa: F403
from lab.problem import Objective as Objective
from lab.problem import StationaryPoint as StationaryPoint
from lab.results.traced_run import TracedRun as TracedRun
from lab.studies import SEARCH_SPACE as SEARCH_SPACE
from lab.studies import Comparison as Comparison
from lab.studies import CrossCheck as CrossCheck
from lab.studies import Explanation as Explanation
from lab.studies import Lines as Lines
from lab.studies import Race as Race
from lab.studies import Run as Run
from lab.studies import Sweep as Sweep
from lab.studies import Task as Task
from lab.studies import compare as compare
from lab.studies import crosscheck as crosscheck
from lab.studies import draw as draw
from lab.studies import explain as explain
from lab.studies import find_root as find_root
from lab.studies import load as load
from lab.studies import minimize as minimize
from lab.studies import race as race
from lab.studies import stability_map as stability_map
from lab.studies import sweep as sweep

if "JAX_ENABLE_X64" not in os.environ:
    jax.config.update("jax_enable_x64", True)

if not typing.TYPE_CHECKING:  # A type checker reads the re-exports above, and no computed list.
    __all__ = [name for name in dir() if name[0] != "_" and not inspect.ismodule(globals()[name])]
