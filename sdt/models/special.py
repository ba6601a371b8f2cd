"""Special functions, in forms that stay accurate where SciPy's overflow, cancel or are slow."""

from functools import lru_cache

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike
from scipy.special import gammainc, gammaincc, gammaln, ndtr, xlogy

from sdt.arrays import Floats

_STRIDE = 16


def compute_finite_log(x: ArrayLike) -> Floats:
    """ln x, held finite at 0 so that 0·ln 0 comes out as 0."""
    return np.log(np.maximum(x, 5e-324))


def _compute_deviance(n: Floats, mean: Floats) -> Floats:
    """mean − n − n·ln(mean/n), whose terms nearly cancel where the two are close."""
    excess = (mean - n) / n
    with np.errstate(divide="ignore"):
        return n * (excess - np.where(excess < -0.5, np.log(mean / n), np.log1p(excess)))


def compute_log_poisson(n: ArrayLike, mean: ArrayLike) -> Floats:
    """ln(meanⁿ e^−mean / n!), for any real n > −1."""
    n, mean = np.asarray(n, dtype=float), np.clip(mean, 0, 1e300)
    small_n = np.minimum(n, 100)
    direct = xlogy(small_n, mean) - mean - gammaln(small_n + 1)
    if (n < 100).all():
        return direct
    large_n = np.clip(n, 100, 1e150)
    stirling = (
        np.log(2 * np.pi * large_n) / 2 + (1 / 12 - (1 / 360 - large_n**-2 / 1260) * large_n**-2) / large_n
    )
    return np.where(n < 100, direct, -_compute_deviance(large_n, mean) - stirling)


def compute_gamma_tail(shape: ArrayLike, x: ArrayLike, *, upper: bool) -> Floats:
    """The mass of Gamma(shape) above x, or else below it."""
    shape, x = np.broadcast_arrays(shape, np.clip(x, 0, 1e300))
    exact, large = gammaincc if upper else gammainc, shape > 1e5
    if not large.any():
        return exact(shape, x)
    # SciPy's series stops too early here, and Temme's uniform expansion needs only two terms.
    tail, sign = np.empty(x.shape), 1 if upper else -1
    tail[~large] = exact(shape[~large], x[~large])
    shape, x = shape[large], x[large]
    z = np.sign(x - shape) * np.sqrt(2 * np.clip(_compute_deviance(shape, x), 0, 800))
    eta = z / np.sqrt(shape)
    terms = polyval(eta, [-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835]) - (1 / 540 + eta / 288) / shape
    tail[large] = ndtr(-sign * z) + sign * np.exp(-z * z / 2) / np.sqrt(2 * np.pi * shape) * terms
    return np.maximum(tail, 0)


def compute_gamma_tails(shape: ArrayLike, x: ArrayLike) -> tuple[Floats, Floats]:
    """The mass above, and the mass below."""
    return compute_gamma_tail(shape, x, upper=True), compute_gamma_tail(shape, x, upper=False)


def sum_power_series(log_coefficients: Floats, values: Floats, log_x: Floats, log_scale: Floats) -> Floats:
    """Σₖ values[i, k]·exp(log_scale + log_coefficients[k])·xᵏ, with a row for each i and a column for each x.

    Only every 16th term costs an exponential; a matrix product supplies those between. x is below 1e20.
    """
    groups = -(-log_coefficients.size // _STRIDE)
    padded = np.full(groups * _STRIDE, -np.inf)
    padded[: log_coefficients.size] = log_coefficients
    leading_terms = padded[::_STRIDE, None]
    table = np.zeros((len(values), padded.size))
    table[:, : log_coefficients.size] = values
    table *= np.exp(padded.reshape(groups, _STRIDE) - leading_terms).ravel()
    inner_exponents, outer_exponents = (
        np.arange(_STRIDE)[:, None],
        np.arange(0, padded.size, _STRIDE)[:, None],
    )

    sums = np.empty((len(values), log_x.size))
    width = max(8192 // groups, 8)
    for start in range(0, log_x.size, width):
        block = slice(start, start + width)
        inner = table.reshape(-1, _STRIDE) @ _exponentiate_in_place(inner_exponents * log_x[block])
        outer = _exponentiate_in_place(outer_exponents * log_x[block] + leading_terms + log_scale[block])
        sums[:, block] = np.einsum("igx,gx->ix", inner.reshape(len(values), groups, -1), outer)
    return sums


def _exponentiate_in_place(x: Floats) -> Floats:
    """In place, and without the slow path that the processor takes for results near underflow."""
    is_normal = x > -705
    np.exp(np.maximum(x, -705, out=x), out=x)
    x *= is_normal
    return x


def _compute_log_series(ratios: Floats, x: Floats) -> Floats:
    """ln(1 + r₀x + r₀r₁x² + …) for decreasing ratios."""
    if not x.size:
        return x
    log_ratios, log_x = np.log(ratios), np.minimum(compute_finite_log(x), 46)
    log_coefficients = np.cumsum(log_ratios)
    terms = log_coefficients + np.arange(ratios.size) * log_x.max()
    log_coefficients = log_coefficients[: np.flatnonzero(terms > terms.max() - 42)[-1] + 1]
    peak = np.searchsorted(-log_ratios[1 : log_coefficients.size], log_x)
    largest = log_coefficients[peak] + peak * log_x
    remainder = sum_power_series(log_coefficients, np.ones((1, log_coefficients.size)), log_x, -largest)[0]
    log_remainder = np.log(remainder) + largest + log_x
    return np.where(x > 0, np.maximum(log_remainder, 0) + np.log1p(np.exp(-np.abs(log_remainder))), 0)


def compute_log_hyp0f1(b: float, y: Floats, *, scaled: bool = False) -> Floats:
    """ln ₀F₁(; b; y) for y ≥ 0, less 2√y if `scaled`: by its series, or by Debye's Bessel expansion."""
    result, order = np.empty(y.shape), b - 1
    small = y <= max(b, 400)
    k = np.arange(80)
    result[small] = _compute_log_series(1 / ((b + k) * (k + 1)), y[small]) - scaled * 2 * np.sqrt(y[small])
    if small.all():
        return result
    y = y[~small]
    radius = np.sqrt(order * order + 4 * y)
    excess = 4 * y / (radius + order)
    exponent = order * order / (radius + 2 * np.sqrt(y)) - order if scaled else excess
    leading = exponent - order * np.log1p((excess / 2 - 1) / b) - np.log(2 * np.pi * radius) / 2
    constant, series = _compute_debye_series(b)
    result[~small] = leading + constant + np.log(polyval(1 / radius, series))
    return result


@lru_cache(maxsize=256)
def _compute_debye_series(b: float) -> tuple[float, Floats]:
    """The constant term, and Σ uₖ(ν/s)/νᵏ as a polynomial in 1/s, where ν = b − 1 and s² = ν² + 4y."""
    series = np.zeros(28)
    for k, u in enumerate(_build_debye_polynomials()):
        series[k : 3 * k + 1] += u.coef[k:].astype(float) * (b - 1.0) ** np.arange(2 * k + 1)
    return -float(compute_log_poisson(b, b)) - 1, np.trim_zeros(series, "b")


@lru_cache
def _build_debye_polynomials() -> list[Polynomial]:
    u = [Polynomial([1])]
    for _ in range(9):
        u.append(
            Polynomial([0, 0, 0.5, 0, -0.5]) * u[-1].deriv() + (Polynomial([1, 0, -5]) * u[-1]).integ() / 8
        )
    return u


def compute_log_hyp1f1(a: float, b: float, z: Floats, *, scaled: bool = False) -> Floats:
    """ln ₁F₁(a; b; z) for z ≥ 0, less z if `scaled`, where a is b or 2b, or else 1 or 2."""
    exponent = np.zeros(z.shape) if scaled else z
    if a == b:
        return exponent
    if a == 2 * b:
        # Kummer's transformation leaves a polynomial.
        k = np.arange(b)
        return exponent + _compute_log_series((b - k) / ((b + k) * (k + 1)), z.ravel()).reshape(z.shape)
    result = np.empty(z.shape)
    small = z <= max(b / 2, b - 3 * np.sqrt(b))
    k = np.arange(80 + 8 * np.sqrt(b))
    result[small] = _compute_log_series((a + k) / ((b + k) * (k + 1)), z[small]) - scaled * z[small]
    z = z[~small]
    log_lower_tail = np.log(gammainc(b - 1, z))
    first = log_lower_tail - compute_log_poisson(b - 1, z)
    result[~small] = log_lower_tail - (b - 1) * np.log(z) + gammaln(b) if scaled else first
    if a == 2:
        result[~small] += np.log(z - b + 2 + (b - 1) * np.exp(-first))
    return result
