"""Level sets of the likelihood ratio of two arbitrary distributions, and their probabilities."""

import numpy as np
from scipy.special import ndtr, ndtri

from sdt.arrays import Floats
from sdt.errors import InputError
from sdt.models.base import Rates
from sdt.models.roots import invert_monotonic
from sdt.models.scipy_distribution import Distribution

LOG_RATIO_STEP = 1e-11
"""ln Λ is rounded to this, so that rounding error cannot break the ties on a constant interval."""

_MIN_LOG_DENSITY = -740
_MAX_EXTREMUM_COUNT = 200
_MAX_SUPPORT_SIZE = 2**21


def round_log_ratio(log_ratio: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.round(log_ratio / LOG_RATIO_STEP) * LOG_RATIO_STEP + 0.0


def compute_log_ratio(noise: Distribution, signal: Distribution, x: Floats) -> Floats:
    """Return ln Λ, or −inf outside both supports."""
    with np.errstate(invalid="ignore"):
        return np.fmax(signal.log_density(x) - noise.log_density(x), -np.inf)


class ContinuousRegions:
    """Continuous evidence, partitioned at the extrema of ln Λ into intervals on which it is monotonic."""

    def __init__(self, noise: Distribution, signal: Distribution) -> None:
        self._noise, self._signal = noise, signal
        x = np.unique(np.r_[_build_probe_grid(noise), _build_probe_grid(signal)])
        max_log_density = np.maximum(noise.log_density(x), signal.log_density(x))
        # Keep gaps between the supports. Drop poles and the far tails, where the ratio is 0/0.
        supported = np.flatnonzero(max_log_density > _MIN_LOG_DENSITY)
        inside = (x >= x[supported[0]]) & (x <= x[supported[-1]])
        self.x = x = x[inside & (max_log_density < np.inf)]
        self.levels = y = self._compute_log_ratio(x)
        with np.errstate(invalid="ignore"):
            change = np.diff(y)
        changing = np.flatnonzero(np.abs(change) > LOG_RATIO_STEP / 10)
        signs = np.sign(change[changing])
        extrema = np.flatnonzero(np.diff(signs))
        if extrema.size > _MAX_EXTREMUM_COUNT:
            raise InputError(
                f"the likelihood ratio of signal to noise has over {_MAX_EXTREMUM_COUNT} extrema"
            )
        peaks = self._refine_extrema(x[changing[extrema]], x[changing[extrema + 1] + 1], signs[extrema])
        self._ends = np.r_[x[0], np.sort(peaks), x[-1]]
        self._signs = np.r_[signs[extrema], signs[-1:]] if changing.size else np.ones(1)
        # Two points may be too close for a change to show, so flatness is judged by the mass between them.
        constant = np.delete(np.arange(x.size - 1), changing)
        flat = any(
            _compute_mass(each, x[constant], x[constant + 1]).max(initial=0) > 1e-6
            for each in (noise, signal)
        )
        self.is_increasing = bool(
            self._signs.tolist() == [1] and not flat and noise.support == signal.support
        )

    def _compute_log_ratio(self, x: Floats) -> Floats:
        return compute_log_ratio(self._noise, self._signal, x)

    def _refine_extrema(self, low: Floats, high: Floats, signs: Floats) -> Floats:
        best, columns = low, np.arange(low.size)
        for _ in range(12 if low.size else 0):
            x = np.linspace(low, high, 33)
            index = np.argmax(signs * self._compute_log_ratio(x), axis=0)
            low, best, high = (x[np.clip(index + shift, 0, 32), columns] for shift in (-1, 0, 1))
        return best

    def _find_crossings(self, level: Floats) -> list[tuple[float, Floats, float, float]]:
        """For each interval, return its start, its crossing of `level`, its end and its slope sign."""
        crossings, limits = [], np.r_[-np.inf, self._ends[1:-1], np.inf]
        for index, sign in enumerate(self._signs):
            crossing = invert_monotonic(
                lambda x, sign=sign: sign * self._compute_log_ratio(x),  # type: ignore[misc]
                sign * np.maximum(level + LOG_RATIO_STEP / 2, -1e308),
                *self._ends[index : index + 2],
                start=self.x,
            )
            start, end = limits[index : index + 2]
            crossings.append((start, np.clip(crossing, start, end), end, sign))
        return crossings

    def compute_rates(self, level: Floats) -> Rates:
        false_alarm, hit, miss = np.zeros((3, *np.shape(level)))
        for start, crossing, end, sign in self._find_crossings(level):
            yes, no = (
                ((crossing, end), (start, crossing)) if sign > 0 else ((start, crossing), (crossing, end))
            )
            false_alarm = false_alarm + _compute_mass(self._noise, *yes)
            hit, miss = hit + _compute_mass(self._signal, *yes), miss + _compute_mass(self._signal, *no)
        return np.minimum(false_alarm, 1), np.minimum(hit, 1), np.minimum(miss, 1)

    def find_yes_region(self, level: float) -> list[tuple[float, float]]:
        region: list[tuple[float, float]] = []
        for start, crossing, end, sign in self._find_crossings(np.asarray(level)):
            low, high = (float(crossing), float(end)) if sign > 0 else (float(start), float(crossing))
            if low < high:
                region.append((region.pop()[0] if region and region[-1][1] == low else low, high))
        return region

    def find_level(self, false_alarm_rate: Floats) -> Floats:
        levels = np.unique(round_log_ratio(self.levels[np.isfinite(self.levels)]))
        start = np.r_[-1e300, levels[:: max(levels.size // 200, 1)], levels[-1:], levels[:1] - 1, 1e300]
        target_deviate = np.nextafter(-ndtri(false_alarm_rate), -np.inf)
        # The last step at which the rate is still too high. An integer search needs fewer iterations.
        last_step = invert_monotonic(
            lambda steps: -ndtri(self.compute_rates(steps * LOG_RATIO_STEP)[0]),
            target_deviate,
            integer=True,
            start=np.clip(start, -1e290, 1e290) / LOG_RATIO_STEP,
        )
        return (last_step + 1) * LOG_RATIO_STEP

    def compute_quantile(self, tail: Floats, *, upper: bool, signal: bool) -> Floats:
        """Invert the tail function, which SciPy often computes further out than the quantile."""
        sign = -1 if upper else 1
        source, method = self._signal if signal else self._noise, "sf" if upper else "cdf"
        quantile = invert_monotonic(
            lambda x: sign * ndtri(source.at(method, x)), sign * ndtri(tail), start=self.x
        )
        ends = np.copysign(np.inf, sign * (tail - 0.5))
        return np.clip(
            np.where((tail > 0) & (tail < 1), np.clip(quantile, *self.x[[0, -1]]), ends), *source.support
        )


class DiscreteRegions:
    """Discrete evidence, as a list of every count that can occur, sorted by ln Λ."""

    def __init__(self, noise: Distribution, signal: Distribution) -> None:
        self.x = x = np.union1d(_enumerate_support(noise), _enumerate_support(signal))
        self._noise, self._signal = np.exp(noise.log_density(x)), np.exp(signal.log_density(x))
        self.levels = round_log_ratio(compute_log_ratio(noise, signal, x))
        self.is_increasing = bool(
            (self.levels[1:] > self.levels[:-1]).all() and noise.support == signal.support
        )
        order = np.argsort(self.levels, kind="stable")
        self._sorted, mass = self.levels[order], self._signal[order]
        self._tails = (
            _compute_upper_tails(self._noise[order]),
            _compute_upper_tails(mass),
            _compute_upper_tails(mass[::-1])[::-1],
        )

    def compute_rates(self, level: Floats) -> Rates:
        index = np.searchsorted(self._sorted, level + LOG_RATIO_STEP / 2)
        index = np.where(level == np.inf, self.x.size, np.maximum(index, np.sum(self._sorted == -np.inf)))
        false_alarm, hit, miss = (tail[index] for tail in self._tails)
        return false_alarm, hit, miss

    def find_yes_region(self, level: float) -> list[tuple[float, float]]:
        changes = np.flatnonzero(np.diff(np.r_[False, self.levels > level, False]))
        lows, highs = np.r_[-np.inf, self.x[1:] - 1, np.inf], np.r_[-np.inf, self.x[:-1] + 1, np.inf]
        return list(zip(lows[changes[::2]].tolist(), highs[changes[1::2]].tolist(), strict=True))

    def find_level(self, false_alarm_rate: Floats) -> Floats:
        return self._sorted[np.searchsorted(-self._tails[0][1:], -false_alarm_rate)]

    def compute_quantile(self, tail: Floats, *, upper: bool, signal: bool) -> Floats:
        mass = self._signal if signal else self._noise
        x, mass = self.x[mass > 0], mass[mass > 0]
        if upper:
            return x[np.searchsorted(-_compute_upper_tails(mass)[1:], -tail)]
        return x[np.searchsorted(_compute_upper_tails(mass[::-1])[-2::-1], tail)]


def _compute_upper_tails(mass: Floats) -> Floats:
    """Return the normalized mass at each index and above, followed by 0."""
    total = np.cumsum(mass[::-1])[::-1]
    return np.r_[total / total[0], 0]


def _compute_mass(distribution: Distribution, low: Floats | float, high: Floats | float) -> Floats:
    """A difference of the two smaller tails."""
    below = distribution.at("cdf", low)
    left, right = (
        distribution.at("cdf", high) - below,
        distribution.at("sf", low) - distribution.at("sf", high),
    )
    return np.maximum(np.where(below < 0.5, left, right), 0)


def _build_probe_grid(distribution: Distribution) -> Floats:
    """Return central quantiles, and geometrically spaced points to both ends of the support."""
    tails = ndtr(np.r_[-7:-3:0.25, -3:0.01:0.02])
    body = np.r_[distribution.at("ppf", tails), distribution.at("isf", tails)]
    body = np.unique(body[np.isfinite(body)])
    points, factors = [body], 2.0 ** np.r_[0.25:12:0.25, 12:1000:4]
    median = body[body.size // 2]
    with np.errstate(over="ignore"):
        for last, end in zip(body[[0, -1]], distribution.support, strict=True):
            if np.isinf(end):
                tail = median + (last - median) * factors
                # Stop at the first negligible density, before its formula can overflow.
                points.append(
                    tail[: np.argmin(np.r_[distribution.log_density(tail) > _MIN_LOG_DENSITY, False]) + 1]
                )
                points.append(np.linspace(last, points[-1][-1], 64) if np.isfinite(points[-1][-1]) else body)
            else:
                points.append(np.r_[end + (last - end) / factors, np.nextafter(end, 2 * end - median)])
    x = np.concatenate(points)
    return x[np.isfinite(x) & ((np.abs(x) > 1e-305) | (x == 0) | (np.abs(x) == 5e-324))]


def _enumerate_support(distribution: Distribution) -> Floats:
    median, (minimum, maximum) = float(distribution.at("ppf", 0.5)), distribution.support
    for half_width in 2 ** np.arange(6, np.log2(_MAX_SUPPORT_SIZE)):
        x = np.arange(max(median - half_width, minimum), min(median + half_width, maximum) + 1)
        log_mass = distribution.log_density(x)
        is_complete = np.exp(log_mass).sum() > 1 - 1e-7
        if is_complete and all(
            x[end] in (minimum, maximum) or log_mass[end] < _MIN_LOG_DENSITY for end in (0, -1)
        ):
            break
    if not is_complete or median % 1:
        raise InputError(
            f"a discrete distribution should span at most {_MAX_SUPPORT_SIZE:,} consecutive integers"
        )
    return x[log_mass > _MIN_LOG_DENSITY]
