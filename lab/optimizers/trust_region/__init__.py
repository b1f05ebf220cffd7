"""Trust-region methods, which minimize a quadratic model of f within a radius."""

from lab.optimizers.trust_region.hybrid_newton import HybridNewton
from lab.optimizers.trust_region.levenberg_marquardt import LevenbergMarquardt
from lab.optimizers.trust_region.newton import TrustRegion
