"""What is minimized: the objective, its parameter layout, its data and its traced form."""

from lab.problem.arguments import Arguments, convert_args, convert_batched_args
from lab.problem.curvature import compute_hvp, equilibrate_hessian, generate_probe_vector
from lab.problem.dataset import Dataset
from lab.problem.jax_context import bind_jax_context, is_transforming, use_standard_semantics
from lab.problem.jaxprs import compute_fingerprint, get_max_array_size, get_shape, iterate_equations
from lab.problem.layout import HostArray, Layout, PyTree, as_parameters, flatten_parameters
from lab.problem.minibatches import Minibatches
from lab.problem.objective import Objective, StationaryPoint
from lab.problem.traced_objective import Point, TracedObjective, evaluate_points, linearize_gradient
from lab.problem.tracing import trace_objective
