"""Signal waveforms, and the config fields that select one."""

from functools import lru_cache
from numbers import Complex, Real
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from sdt.parameters import ConfigKeyError, suggest_choice

Samples = NDArray[Any]
"""Real or complex samples."""

MAX_SAMPLE_COUNT = 1_000_000

_WAVEFORM_NAMES = ["tone", "chirp", "barker"]
_BARKER_CODES = ["+++++--++-+-+", "+++---+--+-", "+++--+-", "+++-+", "++-+", "++-", "+-"]


def _validate_waveform(value: Any) -> Any:
    """A name, or samples as tuples that JSON can hold: numbers, or pairs of real and imaginary parts."""
    if isinstance(value, str) and value not in _WAVEFORM_NAMES:
        raise ValueError(f"unknown waveform {value!r:.60}. {suggest_choice(value, _WAVEFORM_NAMES)}")
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) == 0:
        raise ValueError(f"should be {', '.join(_WAVEFORM_NAMES)} or a list of samples, not {value!r:.60}")
    if not 1 <= len(value) <= MAX_SAMPLE_COUNT:
        raise ValueError(f"should hold from 1 to {MAX_SAMPLE_COUNT:,} samples, not {len(value):,}")
    samples = np.array([_parse_sample(sample) for sample in value])
    if not np.isfinite(samples).all() or not samples.any():
        raise ValueError("the samples should be finite, and not all zero")
    real, imaginary = samples.real.tolist(), samples.imag.tolist()
    return tuple(zip(real, imaginary, strict=True) if any(imaginary) else real)


def _parse_sample(value: Any) -> complex:
    if isinstance(value, Complex) and not isinstance(value, bool):
        return complex(value)
    if isinstance(value, list | tuple) and len(value) == 2 and all(isinstance(part, Real) for part in value):
        return complex(*value)
    raise ValueError(f"each sample should be a number or a [real, imaginary] pair, not {value!r:.60}")


Waveform = Annotated[
    Literal["tone", "chirp", "barker"] | tuple[float, ...] | tuple[tuple[float, float], ...] | None,
    BeforeValidator(_validate_waveform),
    Field(
        description="Draws each trial as samples in noise, and passes them through the receiver: a name, or "
        "your own samples as numbers or [real, imaginary] pairs. By default the output is drawn directly."
    ),
]
WAVEFORM_LENGTH_FIELD: Any = Field(
    default=52, ge=1, le=MAX_SAMPLE_COUNT, description="The samples in a named waveform."
)
"""The default gives each chip of the longest Barker code four samples."""


@lru_cache(maxsize=8)
def build_template(waveform: Waveform, length: int, *, real: bool) -> Samples:
    """The waveform's samples, scaled to unit energy. `length` is for the named ones."""
    if waveform is None:
        raise ConfigKeyError("waveform", 'this key is needed to draw samples, for example waveform = "chirp"')
    if isinstance(waveform, str):
        samples = _build_named_waveform(waveform, length)
    else:
        samples = np.array(waveform)
        if samples.ndim == 2:
            if real:
                raise ConfigKeyError("waveform", "this receiver takes real samples, not complex ones")
            samples = samples[:, 0] + 1j * samples[:, 1]
    samples = samples.real if real else samples.astype(complex)
    samples = samples / np.abs(samples).max()
    return samples / np.linalg.norm(samples)


def _build_named_waveform(name: str, length: int) -> Samples:
    time = np.arange(length)
    if name == "tone":
        return np.exp(2j * np.pi * time / 8)
    if name == "chirp":
        return np.exp(2j * np.pi * time * time / (8 * length))
    code = next((code for code in _BARKER_CODES if length % len(code) == 0), None)
    if code is None:
        raise ConfigKeyError(
            "waveform", f"a Barker code has 2, 3, 4, 5, 7, 11 or 13 chips: none fits {length} samples"
        )
    return np.repeat([1.0 if chip == "+" else -1.0 for chip in code], length // len(code))
