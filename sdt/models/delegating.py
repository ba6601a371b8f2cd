"""Models whose keys select among several theories."""

from abc import abstractmethod
from typing import Protocol

from numpy.typing import ArrayLike

from sdt.arrays import Floats, reject_masked_values
from sdt.models.base import Model, Rates


class Theory(Protocol):
    """The methods of `Model` that describe its distributions, for evidence that is its own statistic."""

    @property
    def has_monotonic_ratio(self) -> bool: ...

    def log_noise_density(self, evidence: ArrayLike) -> Floats: ...

    def log_likelihood_ratio(self, evidence: ArrayLike) -> Floats: ...

    def threshold(self, log_beta: Floats) -> Floats: ...

    def rates(self, threshold: Floats) -> Rates: ...

    def noise_quantile(self, tail: Floats, *, upper: bool) -> Floats: ...


class DelegatingModel(Model):
    """A model that forwards those methods to `_theory`."""

    @property
    @abstractmethod
    def _theory(self) -> Theory: ...

    @property
    def has_monotonic_ratio(self) -> bool:
        return self._theory.has_monotonic_ratio

    def log_noise_density(self, evidence: ArrayLike) -> Floats:
        reject_masked_values("evidence", evidence)
        return self._theory.log_noise_density(evidence)

    def log_likelihood_ratio(self, evidence: ArrayLike) -> Floats:
        reject_masked_values("evidence", evidence)
        return self._theory.log_likelihood_ratio(evidence)

    def threshold(self, log_beta: Floats) -> Floats:
        return self._theory.threshold(log_beta)

    def rates(self, threshold: Floats) -> Rates:
        return self._theory.rates(threshold)

    def noise_quantile(self, tail: Floats, *, upper: bool) -> Floats:
        return self._theory.noise_quantile(tail, upper=upper)
