"""The power in one range cell: a background of mean power 1 per pulse, with or without a target."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import gammaln, i0e

from sdt.arrays import Floats
from sdt.models.quadrature import integrate_log
from sdt.models.square_law import SumOfSquares
from sdt.models.tabulated import (
    TabulatedDistribution,
    compute_gamma_log_density,
    join_knots,
    tabulate_gamma,
    tabulate_normal,
    tabulate_product,
)
from sdt.parameters import ConfigKeyError, Number

ClutterFamily = Literal["k", "weibull", "log_normal", "gaussian"]
ClutterField = Annotated[
    ClutterFamily,
    Field(description="The family that `clutter_shape` refers to. `gaussian` disregards that key."),
]
ClutterShape = Annotated[
    Number | None,
    Field(
        ge=0.05,
        le=1e9,
        description="Makes the background spiky clutter. For `k`, the gamma shape of the texture; for "
        "`weibull`, the shape of the amplitude; for `log_normal`, the SD of the amplitude's natural log.",
    ),
]

MAX_CLUTTER_PULSE_COUNT = 1000
_SHAPE_RANGES = {"weibull": (0.3, 10), "log_normal": (0.05, 2)}


@dataclass(frozen=True)
class Cell:
    """`pulse_sum` describes the integration and the target, whose mean `energy` is 0 in an empty cell."""

    pulse_sum: SumOfSquares
    energy: float
    family: ClutterFamily = "gaussian"
    shape: float = np.inf

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        if self.family == "gaussian":
            return self.pulse_sum.draw(rng, size, self.energy)
        if self.family == "k":
            texture = np.maximum(rng.standard_gamma(self.shape, size) / self.shape, 1e-200)
            return texture * self.pulse_sum.draw(rng, size, self.energy / texture if self.energy else 0)
        location, scale = self.log_power_parameters
        is_weibull = self.family == "weibull"
        variates = np.log(rng.standard_exponential(size)) if is_weibull else rng.standard_normal(size)
        power = np.exp(location + scale * variates)
        if not self.energy:
            return power
        in_phase, quadrature = np.sqrt(self.energy / 2) * rng.standard_normal((2, size))
        return (np.sqrt(power) + in_phase) ** 2 + quadrature**2

    @property
    def log_power_parameters(self) -> tuple[float, float]:
        """The location and scale of ln(power) in Weibull or log-normal clutter of mean power 1."""
        if self.family == "weibull":
            return -gammaln(1 + 2 / self.shape), 2 / self.shape
        return -2 * self.shape**2, 2 * self.shape


def build_cell(pulse_sum: SumOfSquares, energy: float, family: ClutterFamily, shape: float | None) -> Cell:
    """Return a cell from the keys `clutter` and `clutter_shape`. Equal empty cells compare equal."""
    if not energy:
        pulse_sum = SumOfSquares(pulse_sum.shape, pulse_sum.shape)
    return (
        Cell(pulse_sum, energy)
        if shape is None or family == "gaussian"
        else Cell(pulse_sum, energy, family, shape)
    )


def validate_clutter(family: ClutterFamily, shape: float | None, pulses: int, swerling: int) -> None:
    if family == "k" and shape is not None and pulses > MAX_CLUTTER_PULSE_COUNT:
        raise ConfigKeyError(
            "pulses", f"should be at most {MAX_CLUTTER_PULSE_COUNT} in K clutter, not {pulses}"
        )
    if family not in _SHAPE_RANGES:
        return
    low, high = _SHAPE_RANGES[family]
    if shape is None or not low <= shape <= high:
        raise ConfigKeyError(
            "clutter_shape", f"should be from {low} to {high} for {family} clutter, not {shape}"
        )
    if pulses != 1 or swerling not in (1, 2):
        raise ConfigKeyError(
            "clutter",
            f"{family} clutter needs pulses = 1 and swerling = 1, not {pulses} and {swerling}. "
            "K clutter takes any target and several pulses",
        )


@lru_cache(maxsize=256)
def tabulate_cell(cell: Cell) -> TabulatedDistribution:
    pulse_sum, energy = cell.pulse_sum, cell.energy
    if cell.family in _SHAPE_RANGES:
        return _tabulate_target_in_clutter(cell) if energy else _tabulate_amplitude_clutter(cell)
    speckle = tabulate_gamma(pulse_sum.shape)
    center = float(np.log(pulse_sum.shape + energy))
    if cell.family == "gaussian":
        if not energy or pulse_sum.energy_shape == pulse_sum.shape:
            return speckle.multiply(1 + energy / pulse_sum.shape)
        return TabulatedDistribution(
            lambda log_x: pulse_sum.compute_log_density(log_x, np.log(energy) - log_x), center, speckle.scale
        )
    texture = tabulate_gamma(cell.shape).multiply(1 / cell.shape)
    if not energy:
        return tabulate_product(speckle, texture)

    def compute_log_density(log_x: Floats) -> Floats:
        def compute_log_integrand(row: np.ndarray, log_texture: Floats) -> Floats:
            # A floor of 1e-16·x under the texture bounds the density's pole at a steady target's energy.
            log_total = -np.logaddexp(log_texture - log_x[row], np.log(1e-16))
            log_density = pulse_sum.compute_log_density(log_total, np.log(energy) - log_x[row])
            return texture.compute_log_density(log_texture) + log_density

        offsets = np.array([-40, -20, -8, -2, 0, 2, 8]) - np.log(pulse_sum.shape)
        return integrate_log(compute_log_integrand, join_knots(texture.knots, log_x[:, None] + offsets))

    return TabulatedDistribution(compute_log_density, center, 1)


def _tabulate_amplitude_clutter(cell: Cell) -> TabulatedDistribution:
    location, scale = cell.log_power_parameters
    if cell.family == "log_normal":
        return tabulate_normal(location, scale)
    return TabulatedDistribution(
        lambda log_x: compute_gamma_log_density(1, (log_x - location) / scale) - np.log(scale),
        location,
        scale,
    )


def _tabulate_target_in_clutter(cell: Cell) -> TabulatedDistribution:
    """Given the clutter's power, a Swerling 1 echo plus the clutter has a Rice distribution."""
    clutter = tabulate_cell(Cell(cell.pulse_sum, 0, cell.family, cell.shape))

    def compute_log_density(log_x: Floats) -> Floats:
        log_scaled = np.minimum(log_x - np.log(cell.energy), 600)

        # The variable of integration is ln(clutter power / x), which resolves a narrow peak at 0.
        def compute_log_integrand(row: np.ndarray, offset: Floats) -> Floats:
            log_gap = 2 * np.log(np.abs(np.expm1(np.minimum(offset, 1400) / 2)))
            bessel = i0e(2 * np.exp(log_scaled[row] + offset / 2))
            log_rice = log_scaled[row] - np.exp(log_scaled[row] + log_gap) + np.log(bessel)
            return log_rice + clutter.compute_log_density(log_x[row] + offset)

        width = np.exp(-np.maximum(log_scaled, 0) / 2)[:, None]
        knots = np.hstack([clutter.knots - log_x[:, None], width * np.array([-15, -4, 0, 4, 15])])
        return integrate_log(compute_log_integrand, knots)

    return TabulatedDistribution(compute_log_density, float(np.log1p(cell.energy)), 1)
