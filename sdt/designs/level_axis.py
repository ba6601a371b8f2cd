"""The range of levels over which a model's forced-choice accuracy is monotonic, and its inverse there."""

from bisect import bisect_left
from functools import cached_property
from math import ceil, floor, isnan, log10, nan

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import brentq

from sdt.arrays import Floats
from sdt.designs.forced_choice import compute_choice_accuracy
from sdt.errors import InputError
from sdt.models.levels import ModelFamily
from sdt.parameters import ConfigKeyError

_MAX_DOUBLING_COUNT = 24
_ACCURACY_TOLERANCE = 1e-10
_ASYMPTOTE_DISTANCE = 1e-5
"""The search for a limit stops when the accuracy is this close to chance or to 1."""


class LevelAxis:
    """The monotonic range around the level `reference`, resolved to a power of ten below `scale` / 10."""

    def __init__(self, family: ModelFamily, alternatives: int, reference: float, scale: float) -> None:
        self.family, self.alternatives = family, alternatives
        self._digits = 0 if family.is_integer else 1 - floor(log10(scale))
        self.resolution: float = 10.0**-self._digits
        self._reference = reference
        self._accuracies: dict[float, float] = {}

    def compute_accuracy(self, level: float) -> float:
        """Return the ideal observer's proportion correct, or NaN outside the parameter's range."""
        if level not in self._accuracies:
            try:
                model = self.family.build_model(level)
            except InputError:
                return nan
            self._accuracies[level] = compute_choice_accuracy(model, self.alternatives)
        return self._accuracies[level]

    def _offset_level(self, count: int) -> float:
        """Return the multiple of `resolution` that is `count` multiples from the reference."""
        return round(self._reference + count * self.resolution, self._digits) if count else self._reference

    @cached_property
    def direction(self) -> int:
        """1 if the accuracy rises with the level, and −1 if it falls."""
        for exponent in range(_MAX_DOUBLING_COUNT):
            for side in (1, -1):
                level = self._offset_level(side * 2**exponent)
                change = self.compute_accuracy(level) - self.compute_accuracy(self._reference)
                if abs(change) > 100 * _ACCURACY_TOLERANCE:
                    return side if change > 0 else -side
        raise ConfigKeyError("design.parameter", f"the accuracy does not vary with {self.family.parameter}")

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The levels with the lowest and the highest accuracy."""
        return self._find_limit(-1, 1 / self.alternatives), self._find_limit(1, 1)

    def clip_levels(self, levels: Floats) -> Floats:
        return np.minimum(np.maximum(levels, min(self.limits)), max(self.limits))

    def _find_limit(self, sign: int, asymptote: float) -> float:
        """Return the farthest level up to which sign · accuracy rises from the reference."""
        side = sign * self.direction

        def is_rising(near: int, far: int) -> bool:
            first, second = (self.compute_accuracy(self._offset_level(side * count)) for count in (near, far))
            return sign * (second - first) > -_ACCURACY_TOLERANCE

        previous, current, following = 0, 0, 1
        while is_rising(current, following):
            level = self._offset_level(side * following)
            is_saturated = abs(self.compute_accuracy(level) - asymptote) < _ASYMPTOTE_DISTANCE
            if following >= 2**_MAX_DOUBLING_COUNT or (is_saturated and is_rising(following - 1, following)):
                return level
            previous, current, following = current, following, 2 * following
        count = previous + bisect_left(
            range(previous + 1, following + 1),
            True,
            key=lambda count: not (is_rising(count - 1, count) and is_rising(previous, count)),
        )
        return self._offset_level(side * count)

    def solve_level(self, accuracy: float) -> float:
        """Return the level with this `accuracy`, or NaN. An integer parameter is interpolated linearly."""

        def compute_error(level: float) -> float:
            if not self.family.is_integer:
                return self.compute_accuracy(level) - accuracy
            low, high = self.compute_accuracy(floor(level)), self.compute_accuracy(ceil(level))
            return low + (level - floor(level)) * (high - low) - accuracy

        hardest, easiest = self.limits
        if isnan(accuracy) or not compute_error(hardest) < 0 < compute_error(easiest):
            return nan
        return float(brentq(compute_error, hardest, easiest, xtol=1e-7 * self.resolution))

    @property
    def _origin(self) -> float:
        return self.limits[0] - self.direction * self.family.is_integer

    @property
    def is_decibel(self) -> bool:
        return self.family.parameter.endswith("_db")

    def convert_to_intensity(self, levels: ArrayLike) -> Floats:
        """Return the Weibull function's argument: an amplitude for dB, or else the distance from chance."""
        values = np.asarray(levels, dtype=float)
        if self.is_decibel:
            return np.power(10, self.direction * values / 20)
        return np.maximum(self.direction * (values - self._origin), 0)

    @np.errstate(divide="ignore")
    def convert_to_level(self, intensities: Floats) -> Floats:
        if self.is_decibel:
            return self.direction * 20 * np.log10(intensities)
        return self._origin + self.direction * intensities
