"""A model as a function of one of its parameters, the stimulus level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sdt.models.base import Model
from sdt.parameters import ConfigKeyError, suggest_choice


@dataclass(frozen=True)
class ModelFamily:
    """`parameter` is a numeric key of `model`. A key of a nested table is dotted, as in "signal.loc"."""

    model: Model
    parameter: str

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self.model.model_dump(warnings=False)

    @cached_property
    def initial_level(self) -> float:
        """The value that `model` has. It raises ConfigKeyError unless `parameter` names a number."""
        values = dict(self._settings)
        for table_name, table in self._settings.items():
            if isinstance(table, dict):
                values |= {f"{table_name}.{key}": value for key, value in table.items()}
        numbers: dict[str, float] = {
            key: value for key, value in values.items() if type(value) in (int, float)
        }
        if self.parameter not in numbers:
            hint = suggest_choice(self.parameter.removeprefix("model."), list(numbers))
            raise ConfigKeyError(
                "parameter", f"{self.parameter!r:.60} is not a numeric key of [model]. {hint}"
            )
        return numbers[self.parameter]

    @property
    def is_integer(self) -> bool:
        return isinstance(self.initial_level, int) and "." not in self.parameter

    def build_model(self, level: float) -> Model:
        """Return the model at `level`. It raises InputError if that is outside the parameter's range."""
        key, _, nested_key = self.parameter.partition(".")
        value = self._settings[key] | {nested_key: float(level)} if nested_key else float(level)
        given = {name: getattr(self.model, name) for name in self.model.model_fields_set}
        return type(self.model)(**given | {key: value})
