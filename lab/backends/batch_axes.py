"""Finds the parts of a run's state that all runs of a chunk share, such as step counters.

If these had a batch axis, every run would compute its own βᵗ, and index its own ring buffer.
"""

from collections.abc import Sequence

import jax
from jax.extend import core

from lab.core import RunState, SolverJaxprs


def get_state_axes(state: RunState, trace: SolverJaxprs) -> RunState:
    """Return the `jax.vmap` axis of each leaf of `state`: 0, or None if it is shared."""
    leaves, structure = jax.tree.flatten(state.iteration.solver_state)
    count = len(leaves)
    is_shared = _find_constant_outputs(trace.init, [])
    is_shared = [shared and not leaf.shape for shared, leaf in zip(is_shared, leaves, strict=True)]
    for _ in range(count):  # Each iteration that changes anything removes a leaf.
        stays_shared = _find_constant_outputs(trace.step, is_shared)[:count]
        if (
            updated := [a and b for a, b in zip(is_shared, stays_shared, strict=True)]
        ) == is_shared:
            break
        is_shared = updated

    axes = jax.tree.map(lambda _: 0, state)
    solver_axes = jax.tree.unflatten(structure, [None if shared else 0 for shared in is_shared])
    return RunState(
        axes.initial,
        axes.iteration._replace(step=None, solver_state=solver_axes),
        axes.termination._replace(next_snapshot_step=None),
    )


def _find_constant_outputs(jaxpr: core.Jaxpr, is_constant: Sequence[bool]) -> list[bool]:
    """Return which outputs depend only on those leading inputs that are marked `is_constant`."""
    constants = {var for var, flag in zip(jaxpr.invars, is_constant, strict=False) if flag}
    constants.update(jaxpr.constvars)

    def is_known(atom: core.Var | core.Literal) -> bool:
        return isinstance(atom, core.Literal) or atom in constants

    for equation in jaxpr.eqns:
        if all(map(is_known, equation.invars)):
            constants.update(equation.outvars)
    return list(map(is_known, jaxpr.outvars))
