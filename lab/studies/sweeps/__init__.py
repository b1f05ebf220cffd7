"""`sweep`: a run for every combination of problems, hyperparameters, starts and seeds."""

from lab.studies.sweeps.axes import make_sweepable
from lab.studies.sweeps.sweep import sweep
