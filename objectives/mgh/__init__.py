"""The 35 problems of Moré, Garbow and Hillstrom (1981), in the paper's order.

"Testing unconstrained optimization software", ACM Transactions on Mathematical Software 7(1).
`MGH` maps each name to a factory, which returns the objective f = Σr² with the paper's start.
"""

from objectives.mgh import fixed, scalable
from objectives.mgh.registry import MGH

__all__ = ["MGH", "fixed", "scalable"]
