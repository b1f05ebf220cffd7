"""The public calls, and the results that they return."""

from lab.results import Comparison, CrossCheck, Explanation, Race, Result, Run, Sweep, load
from lab.studies.comparison import SEARCH_SPACE, Task, compare
from lab.studies.crosscheck import crosscheck
from lab.studies.drawing import Lines, draw
from lab.studies.explanation import explain, stability_map
from lab.studies.single_runs import find_root, minimize, race
from lab.studies.sweeps import sweep
