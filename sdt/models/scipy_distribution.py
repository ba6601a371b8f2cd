"""A common interface to SciPy's frozen distributions and random variables, and their config tables."""

import pickle
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
lazy from scipy import stats
lazy from scipy.stats._distribution_infrastructure import TransformedDistribution

from sdt.arrays import Floats
from sdt.parameters import ConfigKeyError, suggest_choice
lazy from sdt.models.pickling import pickle_object

_RANDOM_VARIABLE_METHODS = {"sf": "ccdf", "ppf": "icdf", "isf": "iccdf"}


class Distribution:
    """Wraps a SciPy distribution, or a table such as {"name": "gamma", "a": 2, "scale": 3}."""

    def __init__(self, source: Any) -> None:
        families = stats.rv_continuous | stats.rv_discrete
        if isinstance(source, Mapping):
            source = _create_from_table(dict(source))
        elif isinstance(source, families) and not source.shapes:
            source = source()
        self._source, self._is_frozen = source, isinstance(getattr(source, "dist", None), families)
        if not self._is_frozen and not hasattr(source, "iccdf"):
            example = 'a SciPy distribution with its parameters, or a table such as {name = "gamma", a = 2}'
            raise ValueError(f"should be {example}, not {source!r:.60}")
        low, high = source.support()
        if np.ndim(low) or not low <= high:
            raise ValueError(f"these are not the parameters of one distribution: {self!r:.100}")
        self.support = float(low), float(high)
        if self._is_frozen:
            self.discrete = isinstance(source.dist, stats.rv_discrete)
        elif isinstance(source, TransformedDistribution | stats.Mixture):
            # These are always continuous, and their `pmf` can recurse without end.
            self.discrete = False
        else:
            self.discrete = bool(hasattr(source, "pmf") and source.pmf(source.median()) > 0)

    def table(self) -> dict[str, Any]:
        """Return the config table. A distribution outside `scipy.stats` gets a descriptive name."""
        if not self._is_frozen:
            return {"name": str(self._source)}
        family = self._source.dist
        is_builtin = type(getattr(stats, family.name, None)) is type(family)
        values = dict(zip(_list_parameter_names(family), self._source.args, strict=False)) | self._source.kwds
        name = family.name if is_builtin else f"custom {type(family).__name__}"
        return {"name": name} | {key: np.asarray(value).tolist() for key, value in sorted(values.items())}

    def __reduce__(self) -> tuple[Any, ...]:
        """The standard pickler rejects SciPy's transformed distributions, and corrupts `stats.Normal`."""
        return _restore_distribution, (pickle_object(self._source),)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return repr(self.table())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution) or self.table() != other.table():
            return False
        return self._source is other._source or not self.table()["name"].startswith("custom")

    def __hash__(self) -> int:
        return hash(self.table()["name"])

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        source = self._source
        samples = source.rvs(size=size, random_state=rng) if self._is_frozen else source.sample(size, rng=rng)
        return np.asarray(samples, dtype=float)

    def log_density(self, x: Floats) -> Floats:
        return self.at("logpmf" if self.discrete else "logpdf", x)

    def at(self, method: str, x: Floats | float) -> Floats:
        """Evaluate `method` at `x`. It has the frozen interface's name, such as "sf" or "ppf"."""
        with np.errstate(all="ignore"):
            return getattr(
                self._source, method if self._is_frozen else _RANDOM_VARIABLE_METHODS.get(method, method)
            )(x)


def _restore_distribution(pickled_source: bytes) -> Distribution:
    return Distribution(pickle.loads(pickled_source))


def _list_parameter_names(family: Any) -> list[str]:
    return [*(family.shapes or "").replace(",", " ").split(), "loc", *["scale"] * hasattr(family, "pdf")]


def _create_from_table(table: dict[str, Any]) -> Any:
    families = {
        name: family
        for name, family in vars(stats).items()
        if isinstance(family, stats.rv_continuous | stats.rv_discrete)
    }
    name = table.pop("name", None)
    if not isinstance(name, str) or name not in families:
        hint = suggest_choice(str(name), list(families))
        hint = hint if hint.startswith("Did") else "Others can be given from Python only."
        raise ConfigKeyError("name", f"should name a distribution of scipy.stats, not {name!r:.60}. {hint}")
    parameter_names = _list_parameter_names(families[name])
    for key, value in table.items():
        if key not in parameter_names:
            raise ConfigKeyError(key, f"unknown key. {suggest_choice(str(key), parameter_names)}")
        if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(float(value)):
            raise ConfigKeyError(key, f"should be a finite number, not {value!r:.60}")
    for key in parameter_names[: parameter_names.index("loc")]:
        if key not in table:
            raise ConfigKeyError(key, "this key is required")
    return families[name](**table)
