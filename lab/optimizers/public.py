"""The names that `lab` exports from this package. An import here registers an optimizer.

`OPTIMIZERS` has the order of the imports. The form `X as X` marks a re-export for type checkers.
"""

# isort: skip_file
from lab.optimizers.first_order.gradient_descent import GD as GD
from lab.optimizers.first_order.gradient_descent import Momentum as Momentum
from lab.optimizers.first_order.gradient_descent import Nesterov as Nesterov
from lab.optimizers.first_order.adaptive import Adagrad as Adagrad
from lab.optimizers.first_order.adaptive import AdaDelta as AdaDelta
from lab.optimizers.first_order.adaptive import RMSProp as RMSProp
from lab.optimizers.first_order.adam import Adam as Adam
from lab.optimizers.first_order.adam_variants import AdamW as AdamW
from lab.optimizers.first_order.adam_variants import Nadam as Nadam
from lab.optimizers.first_order.adam_variants import AMSGrad as AMSGrad
from lab.optimizers.first_order.adam_variants import Adamax as Adamax
from lab.optimizers.first_order.adam_variants import RAdam as RAdam
from lab.optimizers.first_order.adam_variants import AdaBelief as AdaBelief
from lab.optimizers.first_order.adam_variants import LAMB as LAMB
from lab.optimizers.first_order.signs import Lion as Lion
from lab.optimizers.first_order.signs import SignGD as SignGD
from lab.optimizers.first_order.signs import Rprop as Rprop
from lab.optimizers.first_order.tuning_free import Polyak as Polyak
from lab.optimizers.first_order.tuning_free import Prodigy as Prodigy
from lab.optimizers.first_order.schedule_free import ScheduleFreeAdamW as ScheduleFreeAdamW
from lab.optimizers.first_order.muon import Muon as Muon
from lab.optimizers.first_order.shampoo import Shampoo as Shampoo
from lab.optimizers.first_order.shampoo import SOAP as SOAP
from lab.optimizers.newton import Newton as Newton
from lab.optimizers.trust_region import TrustRegion as TrustRegion
from lab.optimizers.line_search import NewtonCG as NewtonCG
from lab.optimizers.line_search import BFGS as BFGS
from lab.optimizers.line_search import LBFGS as LBFGS
from lab.optimizers.line_search import ConjugateGradient as ConjugateGradient
from lab.optimizers.line_search import GaussNewton as GaussNewton
from lab.optimizers.trust_region import LevenbergMarquardt as LevenbergMarquardt
from lab.optimizers.newton import NewtonRaphson as NewtonRaphson
from lab.optimizers.global_search import BasinHopping as BasinHopping
from lab.optimizers.global_search import ParticleSwarm as ParticleSwarm
from lab.optimizers.global_search import Genetic as Genetic

# Base classes, the optax wrapper, annotations and settings, which are not registered.
from lab.optimizers.base import Optimizer as Optimizer
from lab.optimizers.first_order.rule import Rule as Rule
from lab.optimizers.first_order.rule import FlatRule as FlatRule
from lab.optimizers.optax_adapter import Optax as Optax
from lab.optimizers.hyperparameters import Decay as Decay
from lab.optimizers.hyperparameters import NonNegative as NonNegative
from lab.optimizers.hyperparameters import Rate as Rate
from lab.optimizers.line_search import Backtracking as Backtracking
from lab.optimizers.line_search import StrongWolfe as StrongWolfe
from lab.optimizers.schedules import CosineDecay as CosineDecay
from lab.optimizers.schedules import ExponentialDecay as ExponentialDecay
from lab.optimizers.schedules import InverseTimeDecay as InverseTimeDecay
from lab.optimizers.schedules import StepDecay as StepDecay
