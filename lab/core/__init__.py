"""One run as pure JAX functions: `init_run`, `advance_run` and `classify_point`.

Everything here is written for one run, and works under `jax.jit` and `jax.vmap`.
"""

from lab.core.classification import Classification, RunEnd, classify_point
from lab.core.data_source import DataSource
from lab.core.history import HistoryBuffers, HistoryShapes, Segment, allocate_history
from lab.core.loop import RunSpec, RunState, advance_run, get_run_end, init_run
from lab.core.solve import RunOutput, solve_run
from lab.core.status import STATUSES, Status, TerminationReason
from lab.core.step_trace import SolverJaxprs, trace_step
from lab.core.termination import InitialIterate, TerminationCriteria
