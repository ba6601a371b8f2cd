"""Each row's optimal β: specified directly, or computed from the prior and the payoffs."""

import numpy as np

from sdt.arrays import Floats
from sdt.errors import InputError, format_message, format_parameter
from sdt.models.payoffs import Payoffs, optimal_beta
from sdt.parameters import ConfigKeyError
from sdt.tables.cells import format_list, normalize_label, quote_text, resolve_labels
from sdt.tables.columns import Labels, Rows
from sdt.tables.request import PAYOFFS, Request

_RANGES = {
    "prior": (0, 1, "a probability of a signal, above 0 and below 1"),
    "optimal_beta": (0, np.inf, "a β, which is finite and above 0"),
} | dict.fromkeys(PAYOFFS, (-np.inf, np.inf, "a finite payoff"))


def compute_optimal_betas(
    rows: Rows, request: Request, block: Labels | None, notes: list[str]
) -> Floats | None:
    values = {
        role: _resolve_values(role, rows, request, block, notes)
        for role in _RANGES
        if role in request.columns or role in request.values
    }
    if "prior" not in values:
        return values.get("optimal_beta")
    betas = _apply_payoffs(values, rows, request) if PAYOFFS[0] in values else optimal_beta(values["prior"])
    rows.reject_rows(~np.isfinite(betas) | (betas == 0), "its optimal β is too extreme to compute")
    # Rounding error must not separate blocks whose priors and payoffs imply the same β.
    distinct, first_indices, inverse = np.unique(betas, return_index=True, return_inverse=True)
    is_new_value = np.r_[True, np.diff(np.log(distinct)) > 1e-12]
    return betas[first_indices[is_new_value]][np.cumsum(is_new_value) - 1][inverse]


def _resolve_values(
    role: str, rows: Rows, request: Request, block: Labels | None, notes: list[str]
) -> Floats:
    """Return each row's validated value for `role`, from a column, a constant or a dict by block."""
    parameter = format_parameter("payoffs" if role in PAYOFFS else role)
    argument = request.values.get(role)
    if argument is None:
        values = rows.numbers[role]
    elif isinstance(argument, dict):
        assert block is not None
        values = _map_block_values(argument, block, parameter, request.columns["block"], notes)
    else:
        values = np.full(len(rows), argument)
    low, high, expected = _RANGES[role]
    if (is_invalid := ~((low < values) & (values < high))).any():
        index = is_invalid.argmax()
        location = rows.format_location(index, request.columns[role]) if argument is None else parameter
        raise InputError(t"{location}: {values[index]:g} is not {expected}")
    return values


def _map_block_values(
    value_by_label: dict[str, float], block: Labels, parameter: str, column: str, notes: list[str]
) -> Floats:
    # A label with no exact match must not take over a block that another label names exactly.
    exact_keys = set(map(normalize_label, value_by_label))
    texts = [text for text in block.texts if normalize_label(text) not in exact_keys]
    block_keys = list(map(normalize_label, block.texts))
    keys = [
        normalize_label(label)
        if normalize_label(label) in block_keys
        else resolve_labels([label], texts, column)[0]
        for label in value_by_label
    ]
    values = dict(zip(keys, value_by_label.values(), strict=True))
    if len(values) < len(keys):
        raise InputError(t"{parameter} names one block twice, among {format_list(value_by_label)}")
    if unnamed := [text for text in block.texts if normalize_label(text) not in values]:
        raise InputError(
            t"{parameter} has no value for {format_list(unnamed)} in {quote_text(column)}. "
            t"Name every block, or select some with {format_parameter('where')}."
        )
    if unused := [label for label, key in zip(value_by_label, keys, strict=True) if key not in block_keys]:
        notes.append(
            format_message(
                t"{parameter} names {format_list(unused)}, which no trial has in {quote_text(column)}."
            )
        )
    return np.array([values[key] for key in block_keys])[block.codes]


def _apply_payoffs(values: dict[str, Floats], rows: Rows, request: Request) -> Floats:
    matrices, inverse = np.unique(np.array([values[role] for role in PAYOFFS]).T, axis=0, return_inverse=True)
    betas = np.empty(len(rows))
    for index, gains in enumerate(matrices.tolist()):
        mask = inverse.ravel() == index
        try:
            payoffs = Payoffs(**dict(zip(Payoffs.model_fields, gains, strict=True)))
        except ConfigKeyError as error:
            is_from_file = request.columns.keys() & set(PAYOFFS)
            location = rows.format_location(mask.argmax()) if is_from_file else format_parameter("payoffs")
            raise InputError(
                t"{location}: the payoff for {error.key} {error.problem}. "
                t"The order is hit, miss, false alarm, correct rejection."
            ) from None
        betas[mask] = optimal_beta(values["prior"][mask], payoffs)
    return betas
