"""Tests a model's noise sampler against its noise density.

Importance sampling draws rare trials from a proposal and weights them by the density, so it would
report the density's rates even if `draw` disagreed with it.
"""

import numpy as np
from scipy.special import bdtr, bdtrc

from sdt.arrays import Floats
from sdt.errors import InputError
from sdt.models.base import Model
from sdt.simulation.streams import Stream
from sdt.simulation.trials import BLOCK_SIZE

_MIN_DRAW_COUNT, _MAX_DRAW_COUNT = 50_000, 2_000_000
_SIGNIFICANCE = 1e-10
"""For each tail probability. A correct model fails less than once in 10⁷ conditions."""
_TAILS = np.exp(-np.arange(0.7, 26))
_NODE_COUNTS = 32, 128
_RELATIVE_TOLERANCE = 5e-3


def check_noise_sampler(model: Model, noise_count: int, stream: Stream) -> None:
    """Raise InputError if the tails of `model.draw` differ from the integrals of `log_noise_density`."""
    draw_count = int(np.clip(noise_count // 10, _MIN_DRAW_COUNT, _MAX_DRAW_COUNT))
    edges = np.concatenate([model.noise_quantile(_TAILS, upper=upper) for upper in (False, True)])
    edges = np.unique(edges[np.isfinite(edges)])
    if model.discrete:
        edges = np.append(edges, edges[-1] + 1)
    mass, error = _integrate_cells(model, edges)
    rng, below = stream.create_generator(), np.zeros(len(edges), dtype=np.int64)
    for start in range(0, draw_count, BLOCK_SIZE):
        below += np.sort(model.draw(rng, min(BLOCK_SIZE, draw_count - start), signal=False)).searchsorted(
            edges
        )

    def accumulate_tails(cells: Floats) -> Floats:
        """Return the sums below each edge, followed by the sums at or above it."""
        return np.concatenate([[0], cells.cumsum(), cells[::-1].cumsum()[::-1], [0]])

    counts, expected = np.concatenate([below, draw_count - below]), accumulate_tails(mass)
    margin = accumulate_tails(error) + 10 * _TAILS[-1]
    p_values = np.minimum(
        bdtr(counts, draw_count, (expected - margin).clip(0, 1)),
        bdtrc(counts - 1, draw_count, (expected + margin).clip(0, 1)),
    )
    if not p_values.min() >= _SIGNIFICANCE:
        index = int(np.lexsort([-np.abs(counts / draw_count - expected), p_values])[0])
        name, side = type(model).__name__, "below" if index < len(edges) else "at or above"
        raise InputError(
            f"{name}.draw disagrees with {name}.log_noise_density, by which importance sampling weights "
            f"the trials: {counts[index] / draw_count:.3g} of {draw_count:,} noise draws are {side} "
            f"{edges[index % len(edges)]:.4g}, but the density gives {expected[index]:.3g}. "
            'Correct the model, or set sampling = "plain".'
        )


def _integrate_cells(model: Model, edges: Floats) -> tuple[Floats, Floats]:
    """Return the density's mass between neighbouring `edges`, and a bound on its numerical error."""
    widths = np.diff(edges)
    if model.discrete and widths.sum() <= widths.size * _NODE_COUNTS[1]:
        density = np.exp(model.log_noise_density(np.arange(edges[0], edges[-1])))
        mass = np.add.reduceat(density, (edges[:-1] - edges[0]).astype(np.intp))
        return mass, 1e-6 * mass

    def apply_midpoint_rule(node_count: int) -> Floats:
        nodes = edges[:-1, None] + widths[:, None] * (np.arange(node_count) + 0.5) / node_count
        density = np.exp(model.log_noise_density((np.floor(nodes) if model.discrete else nodes).ravel()))
        return np.where(np.isfinite(density), density, 0).reshape(nodes.shape).mean(axis=1) * widths

    coarse, mass = map(apply_midpoint_rule, _NODE_COUNTS)
    return mass, _RELATIVE_TOLERANCE * mass + 4 * np.abs(mass - coarse)
