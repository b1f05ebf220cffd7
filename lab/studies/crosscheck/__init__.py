"""`crosscheck`: tests whether two optimizers compute the same updates from the same gradients."""

from lab.studies.crosscheck.check import crosscheck, crosscheck_all
from lab.studies.crosscheck.references import NAMES_WITH_REFERENCE
