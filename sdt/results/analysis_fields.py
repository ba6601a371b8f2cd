"""The fields of analysis.json. A number that is undefined or infinite is None."""

from collections.abc import Mapping, Sequence
from typing import Any

from sdt.analysis.verdicts import Verdict
from sdt.results.fields import Interval, Point
from sdt.results.records import Record


class YesNoMeasures(Record):
    hits: int | None
    misses: int | None
    false_alarms: int | None
    correct_rejections: int | None
    correction: str | None
    hit_rate: float | None
    hit_rate_interval: Interval | None
    false_alarm_rate: float | None
    false_alarm_rate_interval: Interval | None
    d_prime: float | None
    d_prime_interval: Interval | None
    criterion: float | None
    criterion_interval: Interval | None
    beta: float | None
    beta_interval: Interval | None


class Block(YesNoMeasures):
    """The trials of one group that share an optimal β and a block label."""

    block: str | None
    optimal_beta: float
    obtained_beta: float | None
    obtained_beta_interval: Interval | None
    verdict: Verdict
    reason: str | None


class SlopeCheck(Record):
    """The fields of `check_slope`."""

    verdict: Verdict
    reason: str | None
    p_value: float | None
    points: Sequence[Point]
    beta_factor: float | None
    beta_factor_interval: Interval | None
    beta_exponent: float | None
    beta_exponent_interval: Interval | None
    cllr: float | None
    min_cllr: float
    equal_error_rate: float
    prior: float | None
    """The prior with which probabilities were converted to likelihood ratios."""


class Group(YesNoMeasures):
    """The measures of one group. With blocks, the yes/no measures are those of the pooled counts."""

    group: str | None
    """The labels, joined by slashes. None if the rows are not grouped."""
    by: Mapping[str, str]
    signal_trials: int
    noise_trials: int
    reason: str | None
    """Why every measure is None."""
    fitted_d_prime: float | None
    """From the ROC that is fitted to the blocks."""
    fitted_d_prime_interval: Interval | None
    auc: float | None
    auc_interval: Interval | None
    auc_standard_error: float | None
    average_precision: float | None
    ratings: Sequence[float] | None
    noise_counts: Sequence[int] | None
    signal_counts: Sequence[int] | None
    fits: Mapping[str, Mapping[str, Any]] | None
    blocks: Sequence[Block] | None
    obtained_beta: Mapping[str, Any] | None
    slope_check: SlopeCheck | None
    metacognition: Mapping[str, Any] | None
    """The fields of `fit_meta_d_prime`."""
    psychometric: Mapping[str, Any] | None
    """The fields of `fit_psychometric`, with the `levels`, `successes` and `trials` that were fitted."""
    correct: int | None
    trials: int | None
    proportion_correct: float | None
    proportion_correct_interval: Interval | None


class MeanEstimate(Record):
    mean: float | None
    interval: Interval | None
    n: int
    geometric: bool
    bias_corrected: bool
    """Whether it is a group estimate corrected for small-sample bias, rather than a mean of estimates."""


class BlockMean(Record):
    optimal_beta: float
    measures: Mapping[str, MeanEstimate]


class CellMean(Record):
    """The means over the column `over`, for one combination of the other grouping columns."""

    over: str
    group: str | None
    by: Mapping[str, str]
    measures: Mapping[str, MeanEstimate]
    blocks: Sequence[BlockMean] | None


class RowCounts(Record):
    read: int
    used: int
    left_out: Mapping[str, int]
    """By reason."""


class Coding(Record):
    """The meaning assigned to one raw value of a column, and its number of rows."""

    column: str
    value: str
    meaning: str
    rows: int


class BlockModel(Record):
    model: str
    is_default: bool
