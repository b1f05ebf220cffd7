"""Maximum-likelihood fits of a distribution to a sample."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import special, stats
from numpy.typing import ArrayLike

from lab import InputError
from lab.errors import validate_integer
from lab.problem import Dataset, HostArray, PyTree
from objectives.learning import inputs
from objectives.learning.model import DataModel

if TYPE_CHECKING:
    from lab.plots.chart import Panel

_CURVE_POINT_COUNT = 400


class DistributionFamily(NamedTuple):
    """A parametric family of distributions.

    Attributes:
        is_positive: whether each parameter, by name, must be positive.
        log_density: takes the values, then `trials` if the family has it, then the parameters.
        cdf: takes the same arguments as `log_density`.
        compute_start: maps a sample to initial parameters. They have the sample's scale but are
            not the optimum, so that optimizers can be compared on the problem.
        support: a description of the valid values, for error messages.
        is_in_support: takes the values, then `trials` if the family has it.
    """

    name: str
    is_positive: dict[str, bool]
    log_density: Callable[..., jax.Array]
    cdf: Callable[..., jax.Array]
    compute_start: Callable[[HostArray], list[float]]
    support: str = "finite"
    is_in_support: Callable[..., HostArray] = np.isfinite
    is_discrete: bool = False


def _compute_beta_log_density(values: jax.Array, a: jax.Array, b: jax.Array) -> jax.Array:
    """Equivalent to `jax.scipy.stats.beta.logpdf`, which takes much longer to compile."""
    log_normalizer = special.gammaln(a + b) - special.gammaln(a) - special.gammaln(b)
    log_density = log_normalizer + special.xlogy(a - 1, values) + special.xlog1py(b - 1, -values)
    return jnp.where((values >= 0) & (values <= 1), log_density, -jnp.inf)


def _compute_binomial_cdf(values: jax.Array, trials: int, p: jax.Array) -> jax.Array:
    k = jnp.floor(values)
    return jnp.where(k >= trials, 1, jnp.where(k < 0, 0, special.betainc(trials - k, k + 1, 1 - p)))


FAMILIES = {
    "normal": DistributionFamily(
        name="normal",
        is_positive={"mean": False, "standard deviation": True},
        log_density=stats.norm.logpdf,
        cdf=stats.norm.cdf,
        compute_start=lambda sample: [sample.mean() + sample.std() / 2, 1.5 * sample.std()],
    ),
    "binomial": DistributionFamily(
        name="binomial",
        is_positive={"p": True},
        log_density=stats.binom.logpmf,
        cdf=_compute_binomial_cdf,
        compute_start=lambda sample: [0.5],
        support="an integer from 0 to trials",
        is_in_support=lambda k, trials: (k >= 0) & (k <= trials) & (k % 1 == 0),
        is_discrete=True,
    ),
    "poisson": DistributionFamily(
        name="Poisson",
        is_positive={"rate": True},
        log_density=stats.poisson.logpmf,
        cdf=stats.poisson.cdf,
        compute_start=lambda sample: [2 * sample.mean()],
        support="a nonnegative integer",
        is_in_support=lambda k: (k >= 0) & (k % 1 == 0),
        is_discrete=True,
    ),
    "chi_squared": DistributionFamily(
        name="chi-squared",
        is_positive={"degrees of freedom": True},
        log_density=stats.chi2.logpdf,
        cdf=stats.chi2.cdf,
        compute_start=lambda sample: [2 * sample.mean()],
        support="positive",
        is_in_support=lambda values: values > 0,
    ),
    "beta": DistributionFamily(
        name="beta",
        is_positive={"a": True, "b": True},
        log_density=_compute_beta_log_density,
        cdf=stats.beta.cdf,
        compute_start=lambda sample: [1, 1],
        support="strictly between 0 and 1",
        is_in_support=lambda values: (values > 0) & (values < 1),
    ),
}


class Likelihood(DataModel):
    """The mean negative log-likelihood of a sample, as a function of a distribution's parameters.

    The objective is NaN outside the parameters' domain.

    Args:
        sample: one column of numbers.
        distribution: "normal" (mean, standard deviation), "binomial" (p), "poisson" (rate),
            "chi_squared" (degrees of freedom) or "beta" (a, b).
        trials: the number of trials. Required for "binomial", and invalid otherwise.
        held_out: another sample, on which runs report the loss.

    Raises:
        InputError: if a value is outside the distribution's support, or the sample is constant
            and the likelihood therefore has no maximum in the domain's interior.

    Example:
        >>> import lab, objectives
        >>> f = objectives.likelihood([1, 5], "normal")
        >>> lab.minimize(f).x.round(6).tolist()
        [3.0, 2.0]
    """

    def __init__(
        self,
        sample: ArrayLike,
        distribution: str,
        *,
        trials: int | None = None,
        held_out: ArrayLike | None = None,
    ) -> None:
        self._family = family = inputs.get_choice("distribution", distribution, FAMILIES)
        if (trials is None) == (family is FAMILIES["binomial"]):
            raise InputError("The binomial distribution needs trials=, and no other accepts it.")
        self._fixed_parameters = (
            () if trials is None else (validate_integer("trials", trials, minimum=1),)
        )
        self._sample = values = self._validate_sample("sample", sample)
        self._sample_name = inputs.get_series_name(sample, "value")
        is_on_boundary = family.is_discrete and values[0] in (0, trials)
        if np.ptp(values) == 0 and (is_on_boundary or len(family.is_positive) == 2):
            raise InputError(
                f"Every value of sample is {values[0]:g}, so the {family.name} likelihood has no "
                "interior maximum."
            )
        held_out = None if held_out is None else self._validate_sample("held_out", held_out)
        dataset = Dataset(self.loss, values, held_out)
        super().__init__(
            dataset,
            family.compute_start(values),
            data=dataset,
            name=f"a {family.name} likelihood",
            parameter_names=list(family.is_positive),
        )

    def _validate_sample(self, name: str, sample: ArrayLike) -> HostArray:
        values = inputs.validate_vector(name, sample)
        if not (is_valid := self._family.is_in_support(values, *self._fixed_parameters)).all():
            index = is_valid.argmin()
            raise InputError(
                f"{name}[{index}] is {values[index]:g}, but a {self._family.name} value must be "
                f"{self._family.support}."
            )
        return values

    def loss(self, x: jax.Array, batch: jax.Array) -> jax.Array:
        is_in_domain = jnp.all((x > 0) | ~np.array(list(self._family.is_positive.values())))
        log_densities = self._family.log_density(batch, *self._fixed_parameters, *x)
        return jnp.where(is_in_domain, -jnp.mean(log_densities), jnp.nan)

    def coefficients(self, x: PyTree) -> dict[str, float]:
        """Return the distribution's parameters by name.

        Args:
            x: the parameters.

        Example:
            >>> import objectives
            >>> objectives.likelihood([1, 5], "normal").coefficients([3, 2])
            {'mean': 3.0, 'standard deviation': 2.0}
        """
        return dict(zip(self.parameter_names, self._validate_parameters(x).tolist(), strict=True))

    def predict(self, x: PyTree, values: ArrayLike | None = None) -> HostArray:
        """Evaluate the density, or for a discrete distribution the probability mass.

        Args:
            x: the parameters.
            values: the evaluation points; by default the sample.

        Returns:
            An array with the shape of `values`.

        Example:
            >>> import objectives
            >>> f = objectives.likelihood([0, 1], "binomial", trials=2)
            >>> f.predict([0.5], [0, 1, 2]).round(6).tolist()
            [0.25, 0.5, 0.25]
        """
        values = self._sample if values is None else values
        return np.exp(self._evaluate_function(self._family.log_density, x, values))

    def cdf(self, x: PyTree, values: ArrayLike) -> HostArray:
        """Evaluate the cumulative distribution function.

        Args:
            x: the parameters.
            values: the evaluation points.

        Returns:
            P(X ≤ value), with the shape of `values`.

        Example:
            >>> import objectives
            >>> objectives.likelihood([1, 5], "normal").cdf([3, 2], 3).item()
            0.5
        """
        return self._evaluate_function(self._family.cdf, x, values)

    def _evaluate_function(
        self, function: Callable[..., jax.Array], x: PyTree, values: ArrayLike
    ) -> HostArray:
        parameters = *self._fixed_parameters, *np.asarray(self._validate_parameters(x))
        return np.asarray(jax.jit(function)(np.asarray(values, float), *parameters))

    def panel(self, x: PyTree) -> "Panel":
        from lab.plots.fits import DensityPlot

        grid = np.linspace(self._sample.min(), self._sample.max(), _CURVE_POINT_COUNT)
        if self._family.is_discrete:
            grid = np.unique(grid.round())
        label = ", ".join(f"{name} = {value:.4g}" for name, value in self.coefficients(x).items())
        curve = np.column_stack([grid, self.predict(x, grid)])
        plot = DensityPlot(self._sample, self._sample_name, curve, label, self._family.is_discrete)
        return cast("Panel", plot)
