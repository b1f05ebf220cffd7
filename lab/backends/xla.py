"""The XLA backend: `jax.jit` and `jax.vmap` around the core, for one chunk of runs at a time.

There are two executables. One initializes and advances runs. The other classifies their final
points, and does not depend on the optimizer.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import backend

from lab import core
from lab.backends.batch_axes import get_state_axes
from lab.backends.cache import FunctionAndInputs, Signature, compile_cached
from lab.backends.plan import BatchSpec, plan_chunks
from lab.core import HistoryBuffers, HistoryShapes, RunEnd, RunSpec, RunState, Segment
from lab.problem import HostArray, PyTree, TracedObjective

_AXIS_NAME = "lab_run"


class BatchInputs(NamedTuple):
    """What differs between runs. Each array has one row per run."""

    starts: HostArray
    seeds: HostArray
    swept: Mapping[str, HostArray]  # Hyperparameters.
    args: Sequence[HostArray] = ()  # The last leaves of the objective's `args`.

    def select(self, rows: slice) -> "BatchInputs":
        return BatchInputs(*jax.tree.map(lambda array: array[rows], self))


class XlaBackend:
    """One `RunSpec`, compiled for one device. Construction returns before compilation ends.

    `get_history_shapes` takes the bytes that one run may use in each history buffer.
    """

    def __init__(
        self,
        spec: RunSpec,
        batch: BatchSpec,
        device: jax.Device,
        get_history_shapes: Callable[[int], HistoryShapes],
    ) -> None:
        signature = Signature.from_tree(spec)
        has_user_code = spec.optimizer.has_user_code
        trace = core.trace_step(spec) if has_user_code else _trace_step_cached(signature)
        self.plan = plan = plan_chunks(spec, trace, batch, device.platform)
        self.history_shapes = shapes = get_history_shapes(plan.history_bytes // plan.chunk_size)
        # Normalize `batch`, so that batches with the same chunks share an executable.
        is_single = plan.chunk_size == 1
        self._batch = batch = batch._replace(
            run_count=plan.chunk_size, has_multiple_seeds=batch.has_multiple_seeds or is_single
        )
        self._advance = compile_cached(
            (signature, trace, batch, shapes),
            lambda: _build_advance(signature.to_abstract_tree(), trace, batch, shapes),
            device,
            donate_argnums=(3,),
        )
        options = batch.batched_arg_count, plan.classification_size, plan.vectorizes_classification
        self._classify = compile_cached(
            (Signature.from_tree(_get_objectives(spec)), spec.is_root_search, options),
            lambda: _build_classify(spec, *options),
            device,
        )
        # Transfer the data once, and not in every call.
        f, source = jax.device_put((spec.objective, spec.data_source), device)
        self._spec = replace(spec, objective=f, data_source=source)

    def advance(
        self, inputs: BatchInputs, state: RunState | None, segment: Segment
    ) -> tuple[RunState, HistoryBuffers]:
        """Advance at most `plan.chunk_size` runs. `state` is None at first, and is consumed."""
        size, dtype = self.plan.chunk_size, self._spec.objective.layout.dtype
        swept = {name: np.asarray(values, dtype) for name, values in inputs.swept.items()}
        chunk = BatchInputs(inputs.starts, inputs.seeds.astype(np.uint32), swept, list(inputs.args))
        chunk = jax.tree.map(lambda array: array[0] if size == 1 else _pad_rows(array, size), chunk)
        if not self._batch.has_multiple_seeds:
            chunk = chunk._replace(seeds=chunk.seeds[0])
        is_padding = np.False_ if size == 1 else np.arange(size) >= len(inputs.starts)
        if state is None:  # The executable ignores this, and calls `init_run`.
            state = jax.tree.map(_make_placeholder, self._advance.abstract_inputs[3])
        segment = Segment(*np.array(segment, np.int32))
        state, history = self._advance(self._spec, chunk, is_padding, state, segment)
        return state, history

    def to_host[T](self, tree: T, run_count: int) -> T:
        """Return outputs of `advance` as NumPy arrays, with one row per run."""
        rows = None if self.plan.chunk_size == 1 else slice(run_count)
        copied: T = jax.tree.map(lambda array: np.asarray(array)[rows], tree)
        return copied

    def classify(self, inputs: BatchInputs, state: RunState) -> tuple[RunEnd, core.Classification]:
        """Classify the final points of a chunk whose runs have all terminated."""
        run_count, size = len(inputs.starts), self.plan.classification_size
        initial, result = self.to_host((state.initial, state.termination.result), run_count)
        end = core.get_run_end(self._spec, initial, result)
        end = end._replace(is_global_search=np.full(run_count, end.is_global_search))

        def classify_rows(first: int) -> PyTree:
            count = min(size, run_count - first)
            rows = jax.tree.map(
                lambda array: _pad_rows(array[first : first + count], size),
                (end, list(inputs.args)),
            )
            outputs = self._classify(_get_objectives(self._spec), rows, np.int32(count))
            return jax.tree.map(lambda array: np.asarray(array)[:count], outputs)

        parts = map(classify_rows, range(0, run_count, size))
        return end, jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)


@functools.lru_cache(maxsize=256)
def _trace_step_cached(signature: Signature) -> core.SolverJaxprs:
    """The structure of one of the lab's own optimizers determines its code."""
    return core.trace_step(signature.to_abstract_tree())


backend.register_backend_cache(_trace_step_cached, "lab step traces")


def _build_advance(
    spec: RunSpec, trace: core.SolverJaxprs, batch: BatchSpec, shapes: HistoryShapes
) -> FunctionAndInputs:
    layout, size = spec.objective.layout, batch.run_count
    any_over_runs = jnp.asarray if size == 1 else functools.partial(lax.pmax, axis_name=_AXIS_NAME)

    def specialize(spec: RunSpec, run: BatchInputs) -> RunSpec:
        optimizer = spec.optimizer.with_swept_values(**run.swept)
        return replace(_bind_args(spec, run.args), optimizer=optimizer, seed=run.seeds)

    @functools.partial(jax.jit, inline=True)  # It is traced once, for the shapes and for the call.
    def initialize(spec: RunSpec, run: BatchInputs, is_padding: Array) -> RunState:
        return core.init_run(specialize(spec, run), jnp.asarray(run.starts), is_padding)

    def advance(
        spec: RunSpec, run: BatchInputs, is_padding: Array, state: RunState, segment: Segment
    ) -> tuple[RunState, HistoryBuffers]:
        is_first = segment.first_step == 0
        state = lax.cond(is_first, lambda: initialize(spec, run, is_padding), lambda: state)
        history = core.allocate_history(shapes, layout.dtype)
        return core.advance_run(specialize(spec, run), state, segment, history, any_over_runs)

    swept = dict.fromkeys(batch.swept_names, np.zeros((), layout.dtype))
    args = _get_batched_args(spec, batch.batched_arg_count)
    run = BatchInputs(np.zeros(layout.size, layout.dtype), np.zeros((), np.uint32), swept, args)
    state = jax.eval_shape(initialize, spec, run, np.False_)
    segment = Segment(*np.zeros(len(Segment._fields), np.int32))
    inputs = spec, *_make_abstract((run, np.False_, state, segment))
    if size == 1:
        return advance, inputs

    state_axes = get_state_axes(state, trace)
    run_axes = jax.tree.map(lambda _: 0, run)._replace(
        seeds=0 if batch.has_multiple_seeds else None
    )
    in_axes = None, run_axes, 0, state_axes, None
    batched_inputs = jax.tree.map(
        lambda axis, tree: tree if axis is None else _make_abstract(tree, (size,)),
        in_axes,
        inputs,
        is_leaf=lambda node: node is None,
    )
    return jax.vmap(advance, in_axes, (state_axes, 0), axis_name=_AXIS_NAME), batched_inputs


def _build_classify(
    spec: RunSpec, batched_arg_count: int, size: int, is_vectorized: bool
) -> FunctionAndInputs:
    @functools.partial(jax.jit, inline=True)  # It is traced once, for the shapes and for the call.
    def classify_row(objectives: PyTree, end: RunEnd, args: list[Array]) -> core.Classification:
        f, held_out = _bind_args(objectives, args)
        return core.classify_point(f, end, spec.is_root_search, held_out)

    def classify(objectives: PyTree, rows: PyTree, count: Array) -> PyTree:
        def classify_index(index: Array, outputs: PyTree) -> PyTree:
            row = jax.tree.map(lambda array: _get_row(array, index, keepdims=False), rows)
            output = classify_row(objectives, *row)
            return jax.tree.map(lambda array, new: _set_row(array, new, index), outputs, output)

        if is_vectorized:
            return jax.vmap(classify_row, (None, 0, 0))(objectives, *rows)
        output = jax.eval_shape(classify_row, objectives, *row)
        empty = jax.tree.map(lambda leaf: jnp.zeros(size, leaf.dtype), output)
        return lax.fori_loop(0, count, classify_index, empty)

    def get_initial_end(start: Array) -> RunEnd:
        state = core.init_run(spec, start)
        return core.get_run_end(spec, state.initial, state.termination.result)

    layout = spec.objective.layout
    end = jax.eval_shape(get_initial_end, np.zeros(layout.size, layout.dtype))
    row = _make_abstract((end, _get_batched_args(spec, batched_arg_count)))
    objectives = Signature.from_tree(_get_objectives(spec)).to_abstract_tree()
    return classify, (objectives, _make_abstract(row, (size,)), _make_abstract(np.int32(0)))


_get_row = functools.partial(lax.dynamic_index_in_dim, allow_negative_indices=False)
_set_row = functools.partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)


def _get_objectives(spec: RunSpec) -> tuple[TracedObjective, TracedObjective | None]:
    return spec.objective, spec.data_source.held_out


def _get_batched_args(spec: RunSpec, count: int) -> list[PyTree]:
    return list(spec.objective.args[len(spec.objective.args) - count :])


def _bind_args[T](tree: T, args: Sequence[PyTree]) -> T:
    """Replace the last leaves of `args` in every objective in `tree`."""

    def bind(node: PyTree) -> PyTree:
        if not isinstance(node, TracedObjective):
            return node
        return replace(node, args=[*node.args[: len(node.args) - len(args)], *args])

    bound: T = jax.tree.map(bind, tree, is_leaf=lambda node: isinstance(node, TracedObjective))
    return bound


def _make_abstract(tree: PyTree, batch_shape: tuple[int, ...] = ()) -> PyTree:
    return jax.tree.map(lambda a: jax.ShapeDtypeStruct((*batch_shape, *a.shape), a.dtype), tree)


def _pad_rows(array: HostArray, size: int) -> HostArray:
    """Repeat the last row, so that padding runs do the same arithmetic as a real one."""
    return array if len(array) == size else array[np.minimum(np.arange(size), len(array) - 1)]


def _make_placeholder(leaf: jax.ShapeDtypeStruct) -> HostArray | Array:
    is_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return jnp.zeros(leaf.shape, leaf.dtype) if is_key else np.zeros(leaf.shape, leaf.dtype)
