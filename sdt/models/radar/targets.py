"""Swerling targets: the distribution of their summed pulses, and their complex echoes."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from sdt.arrays import Floats
from sdt.models.receiver import draw_random_phases
from sdt.models.square_law import STEADY, SumOfSquares, draw_fluctuation
from sdt.models.waveforms import Samples
from sdt.parameters import ConfigKeyError, Integer

MAX_PULSE_COUNT = 100_000

POWER_SHAPES = (STEADY, 1, 1, 2, 2)
"""The gamma shape of one pulse's power in each Swerling case."""


def normalize_swerling(case: Any) -> Any:
    """Swerling 5 is another name for Swerling 0."""
    return 0 if isinstance(case, int | float | np.number) and case == 5 else case


Swerling = Annotated[Integer, BeforeValidator(normalize_swerling)]


def define_swerling_field(default: int) -> Any:
    return Field(
        default=default,
        ge=0,
        le=5,
        description="0 and 5 are a steady target. Power is exponential in 1 and 2, and gamma of shape 2 in "
        "3 and 4. It is drawn once a trial in 1 and 3, and once a pulse in 2 and 4.",
    )


def is_pulse_to_pulse(swerling: int) -> bool:
    return swerling in (2, 4)


def build_pulse_sum(pulses: int, swerling: int, *, coherent: bool = False) -> SumOfSquares:
    """Return the distribution of the integrated pulses, whose mean signal energy is pulses × SNR."""
    if coherent and is_pulse_to_pulse(swerling) and pulses > 1:
        problem = f"a Swerling {swerling} echo changes from pulse to pulse, so it cannot be added coherently"
        raise ConfigKeyError(
            "integration", f"{problem}. Use swerling = {swerling - 1}, or noncoherent integration"
        )
    energy_shape = POWER_SHAPES[swerling] * (pulses if is_pulse_to_pulse(swerling) else 1)
    return SumOfSquares(1 if coherent else pulses, energy_shape)


def draw_amplitudes(
    rng: np.random.Generator, size: int, snr: float, pulses: int, swerling: int
) -> Floats | float:
    """Draw echo magnitudes that broadcast to shape (size, pulses)."""
    shape = size, pulses if is_pulse_to_pulse(swerling) else 1
    return np.sqrt(snr * draw_fluctuation(rng, POWER_SHAPES[swerling], shape))


def draw_echoes(
    rng: np.random.Generator, size: int, snr: float, pulses: int, swerling: int, *, coherent: bool = False
) -> Samples:
    """Draw complex echoes of shape (size, pulses). If `coherent`, the pulses of a trial share a phase."""
    amplitudes = draw_amplitudes(rng, size, snr, pulses, swerling)
    return np.broadcast_to(
        amplitudes * draw_random_phases(rng, (size, 1 if coherent else pulses)), (size, pulses)
    )
