"""`compare`: tunes optimizers on equal budgets, and scores them on seeds that tuning never used."""

from lab.studies.comparison.compare import compare
from lab.studies.comparison.problems import Task
from lab.studies.comparison.search_space import SEARCH_SPACE
