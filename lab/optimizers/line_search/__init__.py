"""Line-search methods. Any search direction combines with any line search."""

from lab.optimizers.line_search.conjugate_gradient import ConjugateGradient
from lab.optimizers.line_search.newton import GaussNewton, NewtonCG
from lab.optimizers.line_search.quasi_newton import BFGS, LBFGS
from lab.optimizers.line_search.searches import Backtracking, StrongWolfe
