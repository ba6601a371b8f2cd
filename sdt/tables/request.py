"""The validated options of an analysis: the role of each column, and the meaning of its labels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, product
from math import inf
from numbers import Integral, Real
from typing import Any

from sdt.errors import InputError, format_parameter, join_messages
from sdt.models.payoffs import Payoffs
from sdt.results.records import freeze_data
from sdt.tables.cells import quote_text
from sdt.tables.outcome_names import order_by_outcome

CELLS = ("hits", "misses", "false_alarms", "correct_rejections")
LABEL_ROLES = ("truth", "response", "yes_column", "correct")
SCALE_ROLES = ("score", "rating", "confidence")
PAYOFFS = ("hit_payoff", "miss_payoff", "false_alarm_payoff", "correct_rejection_payoff")
VALUE_ROLES = ("prior", "optimal_beta", *PAYOFFS)
"""These accept numbers as well as column names."""
COUNT_ROLES = ("count", *CELLS)
NUMBER_ROLES = (*SCALE_ROLES, "level", "count", *VALUE_ROLES, *CELLS)
CLAIM_ROLES = ("log_likelihood_ratio", "probability")
"""These columns are read as the score, and get the slope check too."""
TIME_BIN_COLUMN = "time_bin"
MAX_TIME_BIN_COUNT = 1000

_RESPONSE_ROLES = ("response", "correct")
_MEASUREMENT_ROLES = ("score", "rating", *_RESPONSE_ROLES, *CLAIM_ROLES)
_SETTING_NAMES = (
    "log_base",
    "task",
    "strategy",
    "alternatives",
    "function",
    "guess_rate",
    "lapse_rate",
    "time_bins",
)
_REQUIREMENTS = {
    "signal": ("truth",),
    "noise": ("truth",),
    "yes": ("response",),
    "no": ("response",),
    "yes_column": ("response",),
    "confidence": _RESPONSE_ROLES,
    "unanswered": _RESPONSE_ROLES,
    "missing": _MEASUREMENT_ROLES,
    "order": SCALE_ROLES,
    "prior": (*_RESPONSE_ROLES, "counts", "probability"),
    "optimal_beta": (*_RESPONSE_ROLES, "counts"),
    "payoffs": ("prior",),
    "block": ("prior", "optimal_beta"),
    "log_base": ("log_likelihood_ratio",),
    "task": (*_RESPONSE_ROLES, "counts"),
    "strategy": ("task",),
    "alternatives": ("task", "level"),
    "level": _RESPONSE_ROLES,
    **dict.fromkeys(("function", "guess_rate", "lapse_rate"), ("level",)),
}
"""Each option requires at least one of the listed options."""
_CONFLICTS = [
    *(pair for pair in combinations(_MEASUREMENT_ROLES, 2) if pair != _RESPONSE_ROLES),
    *product(("task", "level"), ("confidence", "prior", "optimal_beta", "models")),
    *product(("level",), ("task", "truth", "yes_column", "counts")),
    *product(("probability",), ("payoffs", "block")),
    *product(("previous", "time_bins"), ("count", "counts")),
    ("alternatives", "guess_rate"),
    *(("counts", other) for other in ("truth", "count", *_MEASUREMENT_ROLES)),
    *(("correct", other) for other in ("yes", "no", "yes_column")),
    ("yes", "yes_column"),
    ("no", "yes_column"),
    ("prior", "optimal_beta"),
    ("payoffs", "optimal_beta"),
]
_CHOICES = {
    "unanswered": ("omit", "no"),
    "summary_rows": ("omit", "keep"),
    "task": ("forced_choice", "same_different", "abx", "oddity"),
    "strategy": ("independent", "differencing"),
    "function": ("normal", "logistic", "weibull"),
}
_SETTING_RANGES: dict[str, tuple[type, Callable[[Any], bool], str]] = {
    "log_base": (Real, lambda value: 1 < value < inf, "a number above 1"),
    "prior": (Real, lambda value: 0 < value < 1, "one number, above 0 and below 1"),
    "alternatives": (Integral, lambda value: 2 <= value <= 10**9, "an integer from 2 to 10⁹"),
    "time_bins": (
        Integral,
        lambda value: 2 <= value <= MAX_TIME_BIN_COUNT,
        f"an integer from 2 to {MAX_TIME_BIN_COUNT:,}",
    ),
    **dict.fromkeys(("guess_rate", "lapse_rate"), (Real, lambda value: 0 <= value < 1, "from 0 to below 1")),
}


@dataclass(frozen=True)
class Filter:
    column: str
    values: list[str]
    keep: bool


@dataclass(frozen=True)
class Request:
    columns: dict[str, str]
    """The column name of each role."""
    labels: dict[str, list[str]]
    """The labels specified for "signal", "noise", "yes" and "no"."""
    by: list[str] = field(default_factory=list)
    by_file: bool = False
    filters: list[Filter] = field(default_factory=list)
    unanswered: str | None = None
    values: dict[str, float | dict[str, float]] = field(default_factory=dict)
    """For a role with no column: one number, or one for each block label."""
    missing: list[str] = field(default_factory=list)
    """Further missing-value marks, for the response and scale columns."""
    order: list[str] = field(default_factory=list)
    """The labels of the scale column, lowest first."""
    summary_rows: str | None = None
    score_kind: str = "score"
    """The parameter that named the score column: "score", or one of `CLAIM_ROLES`."""
    previous: list[str] = field(default_factory=list)
    """The columns whose value on the previous trial groups the rows."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The scalar options that were specified, such as `task` and `log_base`."""

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            object.__setattr__(self, name, freeze_data(value))

    @property
    def column_names(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*self.columns.values(), *self.by, *self.previous, *(rule.column for rule in self.filters)]
            )
        )

    @property
    def declared_columns(self) -> Mapping[str, str]:
        """`columns`, with the score under the parameter that named it."""
        return frozendict(
            (self.score_kind if role == "score" else role, name) for role, name in self.columns.items()
        )

    @property
    def order_columns(self) -> list[str]:
        """The grouping columns that are derived from the order of the rows."""
        return [
            *map(format_previous_column, self.previous),
            *[TIME_BIN_COLUMN] * ("time_bins" in self.settings),
        ]

    @property
    def counts_successes(self) -> bool:
        """Whether each trial is a success or a failure, rather than a response to signal or noise."""
        if self.settings.get("task") == "same_different":
            return not self.columns.keys() & {"truth", CELLS[0]}
        return "task" in self.settings or "level" in self.columns

    @property
    def alternative_count(self) -> int:
        return int(self.settings.get("alternatives", 3 if self.settings.get("task") == "oddity" else 2))

    @property
    def has_side_bias(self) -> bool:
        """Whether the task is a two-alternative forced choice in which the correct side is known."""
        is_two_afc = self.settings.get("task") == "forced_choice" and self.alternative_count == 2
        return is_two_afc and "truth" in self.columns

    @property
    def selection_columns(self) -> set[str]:
        """The columns that group or filter the rows."""
        blocks = [self.columns["block"]] if "block" in self.columns else []
        return {*self.by, *blocks, *(rule.column for rule in self.filters)}


def format_previous_column(name: str) -> str:
    return f"previous_{name}"


def convert_to_strings(values: Any) -> list[str]:
    """Convert None, one value or an iterable of values to a list of strings."""
    if values is None:
        return []
    return list(map(str, [values] if isinstance(values, str) or not isinstance(values, Iterable) else values))


def build_request(arguments: Mapping[str, Any]) -> Request:
    """Validate the keyword arguments of `analyze`."""
    options = {
        name: value for name, value in arguments.items() if name != "data" and convert_to_strings(value)
    }
    if not options.keys() & {"truth", "level", *_MEASUREMENT_ROLES}:
        options.setdefault("counts", CELLS)
    _validate_combination(options)
    if "payoffs" in options:
        options |= _expand_payoffs(options["payoffs"])
    score_kind = next((role for role in CLAIM_ROLES if role in options), "score")
    settings = _extract_settings(options)
    if score_kind in options:
        options["score"] = options[score_kind]
    values = _extract_values(options)
    request = Request(
        columns=_extract_columns({name: value for name, value in options.items() if name not in values}),
        values=values,
        labels={name: convert_to_strings(options.get(name)) for name in ("signal", "noise", "yes", "no")},
        by=list(dict.fromkeys(convert_to_strings(options.get("by")))),
        by_file=bool(options.get("by_file")),
        filters=[
            Filter(str(column), freeze_data(convert_to_strings(labels)), keep)
            for name, keep in (("where", True), ("exclude", False))
            for column, labels in _validate_mapping(name, options.get(name, {})).items()
        ],
        unanswered=options.get("unanswered"),
        missing=convert_to_strings(options.get("missing")),
        order=convert_to_strings(options.get("order")),
        summary_rows=options.get("summary_rows"),
        score_kind=score_kind,
        previous=list(dict.fromkeys(convert_to_strings(options.get("previous")))),
        settings=settings,
    )
    _validate_task(request, options)
    if names := set(request.order_columns) & set(request.column_names):
        raise InputError(
            f"column {quote_text(min(names))} has the name of a derived grouping column: rename it"
        )
    if request.columns.get("score") in request.previous:
        raise InputError(t"{format_parameter('previous')} takes a column of labels, not the score column")
    return request


def _extract_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the scalar options from `options`, and return them validated."""
    names = (*_SETTING_NAMES, "prior") if "probability" in options else _SETTING_NAMES
    settings = {name: options.pop(name) for name in names if name in options}
    for name, (number_type, is_valid, expected) in _SETTING_RANGES.items():
        if name in settings:
            value = settings[name]
            if not isinstance(value, number_type) or not is_valid(value):
                raise InputError(t"{format_parameter(name)} must be {expected}, not {value!r:.60}")
            settings[name] = (int if number_type is Integral else float)(settings[name])
    return settings


def _validate_task(request: Request, options: Mapping[str, Any]) -> None:
    if task := request.settings.get("task"):
        parameter = format_parameter("task", task)
        required, unused = ("alternatives", "strategy")[:: 1 if task == "forced_choice" else -1]
        if required not in request.settings:
            choices = f", {' or '.join(_CHOICES[required])}" if required in _CHOICES else ""
            raise InputError(t"{parameter} requires {format_parameter(required)}{choices}")
        excluded = [unused] * (unused in request.settings)
        if request.counts_successes:
            excluded += [
                name for name in ("signal", "noise", "yes", "no", "yes_column", "counts") if name in options
            ]
        if excluded:
            raise InputError(t"{format_parameter(excluded[0])} does not apply to {parameter}")
    if request.counts_successes and request.unanswered == "no" and (task or "correct" in options):
        raise InputError(t"{format_parameter('unanswered', 'no')} applies to yes/no responses only")


def _format_alternatives(names: Iterable[str]) -> str:
    return join_messages(
        " or ", (format_parameter(name, flag="--model" if name == "models" else None) for name in names)
    )


def _validate_combination(options: Mapping[str, Any]) -> None:
    for conflict in _CONFLICTS:
        if options.keys() >= set(conflict):
            raise InputError(t"specify {_format_alternatives(conflict)}, not both")
    if "counts" not in options and not options.keys() & set(_MEASUREMENT_ROLES):
        raise InputError(t"specify the column of responses, with {_format_alternatives(_MEASUREMENT_ROLES)}")
    if "task" in options and not options.keys() & {"counts", "truth", "correct"}:
        raise InputError(
            t"{format_parameter('task')} requires {format_parameter('correct')}, or the column of correct "
            t"responses in {format_parameter('truth')}"
        )
    if not options.keys() & {"counts", "truth", "task", "level"}:
        raise InputError(t"specify the column of signal and noise labels, with {format_parameter('truth')}")
    for name, required in _REQUIREMENTS.items():
        if name in options and not options.keys() & set(required):
            example = t", the probability of a signal, as in {format_parameter('prior', 0.5)}"
            hint = example if name == "payoffs" else ""
            raise InputError(t"{format_parameter(name)} requires {_format_alternatives(required)}{hint}")
    for name, choices in _CHOICES.items():
        if name in options and options[name] not in choices:
            raise InputError(
                t"{format_parameter(name)} must be {' or '.join(choices)}, "
                t"not {quote_text(str(options[name]))}"
            )
    if options.get("unanswered") == "no" and "confidence" in options:
        raise InputError(
            t"{format_parameter('unanswered', 'no')} conflicts with {format_parameter('confidence')}: "
            t"a trial with no response has no confidence"
        )


def _validate_mapping(name: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name}= must be a dict such as {{'phase': 'test'}}, not {value!r:.60}")
    return value


def _expand_payoffs(payoffs: Any) -> dict[str, Any]:
    if isinstance(payoffs, Payoffs):
        payoffs = list(payoffs.model_dump().values())
    if isinstance(payoffs, Mapping) or len(convert_to_strings(payoffs)) != len(PAYOFFS):
        raise InputError(
            t"{format_parameter('payoffs')} takes four columns or numbers: "
            t"hit, miss, false alarm, correct rejection"
        )
    return dict(zip(PAYOFFS, order_by_outcome("payoffs", list(payoffs)), strict=True))


def _extract_values(options: Mapping[str, Any]) -> dict[str, float | dict[str, float]]:
    values: dict[str, float | dict[str, float]] = {}
    for role in VALUE_ROLES:
        value = options.get(role)
        if isinstance(value, Real):
            values[role] = float(value)
        elif isinstance(value, Mapping):
            if "block" not in options:
                raise InputError(
                    t"{format_parameter(role)} by label requires {format_parameter('block')}, "
                    t"the column that contains those labels"
                )
            if not all(isinstance(number, Real) for number in value.values()):
                raise InputError(f"{role}= must map each block to a number, not {value!r:.60}")
            values[role] = {str(label): float(number) for label, number in value.items()}
    return values


def _extract_columns(options: Mapping[str, Any]) -> dict[str, str]:
    columns = {role: options[role] for role in (*LABEL_ROLES, *NUMBER_ROLES, "block") if role in options}
    if "counts" in options:
        names = convert_to_strings(options["counts"])
        if len(names) != len(CELLS):
            raise InputError(
                t"{format_parameter('counts')} takes four columns: "
                t"hits, misses, false alarms and correct rejections"
            )
        columns |= dict(zip(CELLS, order_by_outcome("counts", names), strict=True))
    role_by_column: dict[str, str] = {}
    for role, name in columns.items():
        if not isinstance(name, str):
            raise InputError(f"{role}= must be the name of a column. To pass values, use a dict of columns.")
        merged_role = "payoffs" if role in PAYOFFS else role
        if role != "block" and role_by_column.setdefault(name, merged_role) != merged_role:
            raise InputError(
                f"column {quote_text(name)} cannot be both {role_by_column[name]} and {merged_role}"
            )
    return columns
