"""Classifies a run's final point by the first- and second-order optimality conditions."""

from lab.core.classification.classify import Classification, RunEnd, classify_point
from lab.core.classification.conjugate_gradient import solve_conjugate_gradient
from lab.core.classification.dense import should_form_hessian
