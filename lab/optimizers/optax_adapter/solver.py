"""The adapter that turns a first-order rule, or any optax transformation, into a solver."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax

from lab.errors import InputError
from lab.optimizers.base import EvaluationCounts, Optimizer, Solver, StepResult
from lab.optimizers.optax_adapter.counting import count_evaluations
from lab.optimizers.optax_adapter.extra_args import ScalarFunction, make_extra_args
from lab.optimizers.optax_adapter.iterates import compute_iterate, init_params
from lab.problem import Point, PyTree, TracedObjective


class TransformationOptimizer(Optimizer):
    """An optimizer with optax's `init` and `update`.

    Attributes:
        is_opaque: Whether the solver must trace the transformation to find the form of its
            parameters, the types of its state and its evaluation counts. If False, `init` takes
            plain parameters, and `update` preserves the types of the state and never calls f.
    """

    is_opaque: ClassVar[bool] = True

    @abstractmethod
    def init(self, params: PyTree) -> PyTree: ...

    @abstractmethod
    def update(
        self, updates: PyTree, state: PyTree, params: PyTree = None, **extra_args: object
    ) -> tuple[PyTree, PyTree]: ...

    def as_solver(self) -> Solver:
        return TransformationSolver(self)


class TransformationState(NamedTuple):
    inner_state: PyTree
    params: PyTree  # The parameters that the transformation updates, or None if those are x.


class TransformationSolver(Solver):
    """Applies one update of `transformation` in each step."""

    transformation: TransformationOptimizer

    def init(self, start: Point, seed: jax.Array) -> TransformationState:
        is_opaque = self.transformation.is_opaque
        params = init_params(self.transformation, start.x) if is_opaque else start.x
        state = self.transformation.init(params)
        if is_opaque:
            state = self._conform_state(start, state, params)
        is_iterate = compute_iterate(state, params) is params
        return TransformationState(state, None if is_iterate else params)

    def step(self, f: TracedObjective, current: Point, state: TransformationState) -> StepResult:
        params = current.x
        if state.params is not None:
            params = state.params
            is_lookahead = isinstance(params, optax.LookaheadParams)
            current = f.evaluate_point(params.fast if is_lookahead else params)
        updates, inner_state, counts = self._update(f, current, state.inner_state, params)
        x = params = optax.apply_updates(params, updates)
        if state.params is not None:
            x, state = compute_iterate(inner_state, params), state._replace(params=params)
        return StepResult(f.evaluate_point(x), state._replace(inner_state=inner_state), counts)

    def _update(
        self, f: ScalarFunction, point: Point, state: PyTree, params: PyTree
    ) -> tuple[PyTree, PyTree, EvaluationCounts]:
        """Return the updates, the new state, and the counts including the new iterate's."""
        update, one_point = self.transformation.update, EvaluationCounts.from_point_count(1)
        if not self.transformation.is_opaque:
            updates, state = update(point.grad, state, params, value=point.value)
            return updates, state, one_point
        (updates, new_state), counts = count_evaluations(
            lambda f: update(point.grad, state, params, **make_extra_args(f, point)), f
        )
        update_shapes, params_shapes = jax.tree.map(jnp.shape, [updates, params])
        if update_shapes != params_shapes:
            raise InputError(
                f"{self.transformation.name} returns updates of shapes {update_shapes} for "
                f"parameters of shapes {params_shapes}. It may need per-example gradients, which a "
                "run does not compute."
            )
        if not optax.tree.get_all_with_path(new_state, "num_linesearch_steps"):
            return updates, new_state, counts.add(one_point)
        # The new iterate is the last trial of the line search, so it is already counted.
        return updates, new_state, EvaluationCounts(*map(jnp.maximum, counts, one_point))

    def _conform_state(self, start: Point, state: PyTree, params: PyTree) -> PyTree:
        """Return `state` with the structure, shapes and dtypes that an update gives it.

        A Python loop lets those change, and a compiled loop does not: a sum may start as the
        integer 0, and `optax.monitor` starts with no measurements. New leaves start as zeros.
        """
        initial_leaves = dict(jax.tree.leaves_with_path(state))
        extra_args = make_extra_args(optax.tree.sum, start)
        _, expected_state = jax.eval_shape(
            lambda state: self.transformation.update(start.grad, state, params, **extra_args), state
        )

        def conform_leaf(path: tuple[object, ...], expected: jax.ShapeDtypeStruct) -> jax.Array:
            leaf = jnp.asarray(initial_leaves.get(path, 0))
            leaf = leaf if leaf.dtype == expected.dtype else leaf.astype(expected.dtype)
            return jnp.broadcast_to(leaf, expected.shape)

        return jax.tree.map_with_path(conform_leaf, expected_state)
