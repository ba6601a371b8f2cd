"""The reference window of a CFAR detector, and the level that each method estimates from it."""

from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Literal

import numpy as np
from scipy.special import gammaincinv

from sdt.arrays import Floats
from sdt.models.radar.binary import select_order_statistic
from sdt.models.radar.clutter import Cell, tabulate_cell
from sdt.models.receiver import draw_in_blocks
from sdt.models.tabulated import (
    TabulatedDistribution,
    tabulate_gamma,
    tabulate_order_statistic,
    tabulate_product,
    tabulate_repeated_sum,
    tabulate_sum,
)

Method = Literal["cell_averaging", "greatest_of", "smallest_of", "ordered_statistic"]

_MAX_SORTED_CELL_COUNT = 256
"""Above this count, the order statistic of a uniform window is drawn from its beta distribution."""


@dataclass(frozen=True)
class CellGroup:
    """`count` independent cells, each multiplied by `gain`."""

    cell: Cell
    count: int
    gain: float = 1.0

    @property
    def is_gamma(self) -> bool:
        return self.cell.family == "gaussian" and not self.cell.energy

    def draw_cells(self, rng: np.random.Generator, size: int) -> Floats:
        powers = self.cell.draw(rng, size * self.count).reshape(size, self.count)
        if self.gain != 1:
            powers *= self.gain
        return powers

    def draw_sum(self, rng: np.random.Generator, size: int) -> Floats:
        if self.is_gamma:
            return self.gain * rng.standard_gamma(self.count * self.cell.pulse_sum.shape, size)
        return draw_in_blocks(lambda count: np.einsum("ij->i", self.draw_cells(rng, count)), size, self.count)


@dataclass(frozen=True)
class Window:
    """The reference cells as one or two `groups`, in order from the leading end."""

    groups: tuple[CellGroup, ...]
    method: Method
    rank: int

    @property
    def cell_count(self) -> int:
        return sum(group.count for group in self.groups)

    def split_groups(self) -> list[list[CellGroup]]:
        """Return the groups of each part that is averaged: the whole window, or its two halves."""
        if self.method == "cell_averaging":
            return [list(self.groups)]
        halves = []
        for groups in (self.groups, self.groups[::-1]):
            first_count = min(groups[0].count, self.cell_count // 2)
            counts = first_count, self.cell_count // 2 - first_count
            halves.append([replace(group, count=n) for group, n in zip(groups, counts, strict=False) if n])
        return halves

    def select_level(self, sums: list[Floats]) -> Floats:
        """Return the level of an averaging method, from the summed power in each part."""
        selected = reduce(np.maximum if self.method == "greatest_of" else np.minimum, sums)
        return selected / (self.cell_count // len(sums))

    def compute_level(self, powers: Floats) -> Floats:
        """Return the level of each row of cell `powers`, which may be reordered in place."""
        if self.method == "ordered_statistic":
            return select_order_statistic(powers, self.rank)
        return self.select_level([part.sum(axis=1) for part in np.hsplit(powers, len(self.split_groups()))])

    def draw_level(self, rng: np.random.Generator, size: int) -> Floats:
        if self.method != "ordered_statistic":
            parts = self.split_groups()
            return self.select_level(
                [reduce(np.add, (g.draw_sum(rng, size) for g in part)) for part in parts]
            )
        first = self.groups[0]
        if first.is_gamma and first.count == self.cell_count > _MAX_SORTED_CELL_COUNT:
            fractions = rng.beta(self.rank, first.count - self.rank + 1, size)
            return first.gain * gammaincinv(first.cell.pulse_sum.shape, fractions)
        return draw_in_blocks(
            lambda count: self.compute_level(
                np.hstack([group.draw_cells(rng, count) for group in self.groups])
            ),
            size,
            self.cell_count,
        )


@lru_cache(maxsize=256)
def _tabulate_group_sum(group: CellGroup) -> TabulatedDistribution:
    if group.is_gamma:
        return tabulate_gamma(group.count * group.cell.pulse_sum.shape).multiply(group.gain)
    return tabulate_repeated_sum(tabulate_cell(group.cell), group.count).multiply(group.gain)


@lru_cache(maxsize=256)
def tabulate_level(window: Window) -> TabulatedDistribution:
    if window.method == "ordered_statistic":
        cells = [(tabulate_cell(group.cell).multiply(group.gain), group.count) for group in window.groups]
        return tabulate_order_statistic(cells, window.rank)
    sums = [reduce(tabulate_sum, map(_tabulate_group_sum, part)) for part in window.split_groups()]
    rank = 2 if window.method == "greatest_of" else 1
    selected = sums[0] if len(sums) == 1 else tabulate_order_statistic([(each, 1) for each in sums], rank)
    return selected.multiply(len(sums) / window.cell_count)


@lru_cache(maxsize=256)
def tabulate_ratio(cell: Cell, window: Window) -> TabulatedDistribution:
    """Return the distribution of the power in `cell` over the level of `window`."""
    return tabulate_product(tabulate_cell(cell), tabulate_level(window), exponent=-1)
