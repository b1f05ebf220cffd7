"""The base classes of first-order rules, which lift an update for one array to pytrees."""

import functools
import inspect
import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from lab.errors import InputError
from lab.optimizers.hyperparameters import Rate
from lab.optimizers.optax_adapter.solver import TransformationOptimizer
from lab.problem.layout import PyTree, TreeDef


class RuleState(NamedTuple):
    """The state in optax's layout, which training libraries such as Flax NNX rely on.

    `memory[i]` has the structure of the parameters, and holds the i-th array of each parameter's
    memory. For Adam it is `(m, v)`. A parameter with fewer arrays than another is padded with 0.
    """

    count: jax.Array  # type: ignore[assignment]  # optax's name, which hides `tuple.count`.
    memory: tuple[PyTree, ...]


class Rule(TransformationOptimizer, optax.GradientTransformationExtraArgs):  # type: ignore[misc]
    """The base class of optimizers that map each gradient to an update.

    A subclass defines `rule` for one array, and `memory` if it has state. Its annotated class
    attributes become hyperparameters.

    A rule is an optax transformation, so it works in `optax.chain`, and in Flax and Equinox loops.
    For float16 and bfloat16 parameters it computes and stores its memory in float32.

    Attributes:
        learning_rate: A number, or a schedule from the update count to a number. Inside `rule` it
            is always the number for the current step.

    Example:
        >>> import lab
        >>> class ClippedGD(lab.Rule):
        ...     limit: lab.NonNegative = 1.0
        ...
        ...     def rule(self, g, memory, x, t):
        ...         return -self.learning_rate * g.clip(-self.limit, self.limit), memory
        >>> float(lab.minimize(lambda x: x**2, ClippedGD(0.25), 3.0, steps=2).x)
        2.5
    """

    learning_rate: Rate = 1e-3

    is_opaque: ClassVar[bool] = False

    def memory(self, x: jax.Array) -> PyTree:
        """Return the rule's initial state for one array.

        Args:
            x: The initial value of one array of parameters.

        Returns:
            A pytree of arrays or numbers. The default is the empty tuple.
        """
        return ()

    @abstractmethod
    def rule(
        self, g: jax.Array, memory: PyTree, x: jax.Array, t: jax.Array, /
    ) -> tuple[jax.Array, PyTree]:
        """Compute one update for one array.

        Args:
            g: The gradient with respect to `x`.
            memory: The state for this array, from the `memory` method or from the previous step.
            x: The array of parameters.
            t: The step, as a float: 1, 2, …

        Returns:
            The update to add to `x`, and the new memory, with the structure of the old one.
        """

    def init(self, params: PyTree) -> RuleState:
        """Return the initial state, as optax's `init` does.

        Args:
            params: A pytree of real arrays.

        Returns:
            The state for the first call of `update`.

        Raises:
            InputError: A parameter is complex, or `rule` does not return (change, memory).
        """
        structure: TreeDef
        leaves, structure = jax.tree.flatten(params)
        memories = [self._init_memory(self._promote_array(x)) for x in leaves]
        slots = (
            structure.unflatten(jnp.zeros((), jnp.float32) if a is None else a for a in slot)
            for slot in itertools.zip_longest(*memories)
        )
        return RuleState(jnp.zeros((), jnp.int32), tuple(slots))

    def update(
        self, updates: PyTree, state: RuleState, params: PyTree = None, **extra_args: object
    ) -> tuple[PyTree, RuleState]:
        """Transform gradients into updates, as optax's `update` does.

        Args:
            updates: The gradients, with the structure of the parameters.
            state: The state from `init` or from the previous call.
            params: The parameters. They may be omitted if `rule` does not read `x`.
            **extra_args: optax's extra arguments. Only `Polyak` reads one, `value`.

        Returns:
            The updates to add to the parameters, and the new state.

        Raises:
            InputError: The rule needs `params` or `value`, and it is missing.

        Example:
            >>> import lab, numpy as np, optax
            >>> rule, params = lab.Momentum(0.25), np.array([1.0, 2.0])
            >>> updates, state = rule.update(2 * params, rule.init(params), params)
            >>> print(optax.apply_updates(params, updates))
            [0.5 1. ]
        """
        with jax.named_scope(self.name):  # `identify_transformation` reads the scope.
            return self._update_tree(updates, state, params)

    def _update_tree(
        self, updates: PyTree, state: RuleState, params: PyTree
    ) -> tuple[PyTree, RuleState]:
        structure: TreeDef
        # Equinox gives None as the gradient of a leaf that is not a float array.
        grads, structure = jax.tree.flatten(updates, is_leaf=lambda leaf: leaf is None)
        xs = [None] * len(grads) if params is None else structure.flatten_up_to(params)
        slots = [structure.flatten_up_to(slot) for slot in state.memory]
        changes, trace_memory = list(grads), functools.cache(self._trace_memory_structure)
        for index, (g, x) in enumerate(zip(grads, xs, strict=True)):
            if g is not None:
                promoted = self._promote_array(g)
                change, memory = self._update_array(
                    trace_memory(jax.ShapeDtypeStruct(promoted.shape, promoted.dtype)),
                    state.count,
                    promoted,
                    [slot[index] for slot in slots],
                    None if x is None else self._promote_array(x),
                )
                changes[index] = change.astype(jnp.result_type(g))
                for slot, array in zip(slots, memory, strict=False):
                    slot[index] = array
        new_memory = tuple(map(structure.unflatten, slots))
        state = state._replace(count=state.count + 1, memory=new_memory)
        return structure.unflatten(changes), state

    def _promote_array(self, array: jax.Array) -> jax.Array:
        """Convert to at least float32. In float16, eps and g² underflow to zero."""
        array = jnp.asarray(array)
        if jnp.iscomplexobj(array):
            raise InputError(
                f"{self.name} takes real parameters, not {array.dtype}. "
                "Wrap it in optax.contrib.split_real_and_imaginary."
            )
        return array if array.dtype in (np.float32, np.float64) else array.astype(np.float32)

    def _init_memory(self, x: jax.Array) -> list[jax.Array]:
        """Return the leaves of `memory(x)`, with the shapes and dtypes that `rule` gives them."""
        leaves, structure = jax.tree.flatten(self.memory(x))
        # Copies, so that a caller can donate the parameters and the state to one jitted call.
        memory = [jnp.array(leaf, jnp.result_type(leaf)) for leaf in leaves]
        update = functools.partial(self._update_array, structure, jnp.zeros((), jnp.int32))
        for _ in range(max(1, len(memory))):  # A shape may propagate by one leaf per step.
            _, updated = jax.eval_shape(update, x, memory, x)
            if [(a.shape, a.dtype) for a in updated] == [(a.shape, a.dtype) for a in memory]:
                break
            memory = [jnp.full(b.shape, a, b.dtype) for a, b in zip(memory, updated, strict=True)]
        return memory

    def _trace_memory_structure(self, array: jax.ShapeDtypeStruct) -> TreeDef:
        return jax.tree.structure(jax.eval_shape(lambda x: self.memory(x), array))

    def _update_array(
        self, structure: TreeDef, count: jax.Array, g: jax.Array, memory: list[jax.Array], x: PyTree
    ) -> tuple[jax.Array, list[jax.Array]]:
        """Return the change and the new memory's leaves for one array. `x` may be None."""
        current = self
        if callable(self.learning_rate):  # Cast it, since some of optax's schedules return float32.
            rate = _cast_floats(self.learning_rate(count), g)
            current = self.replace_unchecked(learning_rate=rate)
        t = count + 1.0  # Weakly typed, so it takes the precision of the other operand.
        try:
            result = current.rule(g, structure.unflatten(memory[: structure.num_leaves]), x, t)
        except (TypeError, AttributeError) as error:
            if x is None and "NoneType" in str(error):
                raise InputError(
                    f"{self.name} needs the parameters: call update(grads, state, params)."
                ) from error
            raise
        is_pair = isinstance(result, tuple) and len(result) == 2
        if not is_pair or len(jax.tree.leaves(result[1])) != structure.num_leaves:
            raise InputError(
                f"{self.name}.rule must return (change, memory), where memory has the structure "
                "that its `memory` method returns: () by default."
            )
        change, new_memory = result
        change = jnp.broadcast_to(jnp.asarray(change, g.dtype), g.shape)
        return change, [_cast_floats(array, g) for array in jax.tree.leaves(new_memory)]

    # optax's base class is the named tuple (init, update), which `optax.chain` unpacks. A rule
    # stores no items, so the tuple methods below return its two bound methods.

    @classmethod
    def _allocate(cls) -> Self:
        if inspect.isabstract(cls):  # Only `object.__new__` checks this.
            raise TypeError(f"{cls.__name__} must define rule(self, g, memory, x, t).")
        return tuple.__new__(cls)

    def __iter__(self) -> Iterator[Callable[..., PyTree]]:
        return iter((self.init, self.update))

    def __getitem__(self, index: int) -> Callable[..., PyTree]:
        return (self.init, self.update)[index]

    def __len__(self) -> int:
        return 2

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getnewargs__(self) -> tuple[()]:
        return ()

    _make = optax.GradientTransformationExtraArgs._make


class FlatRule(Rule):
    """A rule that receives all the parameters as one vector, for global norms and inner products.

    Example:
        >>> import jax.numpy as jnp, lab
        >>> class NormalizedGD(lab.FlatRule):
        ...     def rule(self, g, memory, x, t):
        ...         return -self.learning_rate * g / jnp.linalg.norm(g), memory
        >>> rule, grads = NormalizedGD(1.0), {"a": 3.0, "b": 4.0}
        >>> updates, state = rule.update(grads, rule.init(grads))
        >>> print(f"{updates['a']:.1f}")
        -0.6
    """

    def init(self, params: PyTree) -> RuleState:
        # `equinox.is_array` keeps integer arrays too, which get no gradient.
        leaves = jax.tree.leaves(params)
        floats = [x for x in leaves if jnp.issubdtype(jnp.result_type(x), jnp.inexact)]
        return super().init(ravel_pytree(floats)[0])

    def _update_tree(
        self, updates: PyTree, state: RuleState, params: PyTree
    ) -> tuple[PyTree, RuleState]:
        g, unravel = ravel_pytree(updates)
        if params is not None:  # Only the leaves that have a gradient.
            params = jax.tree.map(
                lambda g, x: None if g is None else x, updates, params, is_leaf=lambda g: g is None
            )
            params = ravel_pytree(params)[0]
        change, state = super()._update_tree(g, state, params)
        return unravel(change), state


def _cast_floats(array: jax.typing.ArrayLike, like: jax.Array) -> jax.Array:
    """Cast a floating-point `array` to the dtype of `like`, and keep any other dtype."""
    is_float = jnp.issubdtype(jnp.result_type(array), jnp.floating)
    return jnp.asarray(array, like.dtype if is_float else None)
